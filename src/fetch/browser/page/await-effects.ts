import { isFetch, isSameSite, type PageCall } from '../work/call-log.js';
import { describeFailure, failureKind, listFailedCalls } from '../work/failed-calls.js';
import type { Navigation } from './navigation.js';

const LIMIT_MS = 10_000;

/**
 * Waits for the calls and timers that a spider's actions have begun from the time `since`, and throws if such a call
 * failed. What changed nothing while the page loaded may well do so after a click, so only endless work is passed over.
 */
export async function awaitEffects({ work, finishing, context }: Navigation, since: number): Promise<void> {
  const { attempt } = context;
  const { known } = work.lessons;
  const isCaused = (call: PageCall): boolean =>
    call.startedAt >= since &&
    isFetch(call) &&
    !call.subframe &&
    !work.isLongPoll(call) &&
    (work.lessons.isNeeded(call.kind) || isSameSite(call.request.url(), attempt.info.url));
  const until = Date.now() + Math.min(LIMIT_MS, (attempt.deadline - Date.now()) / 2);
  await work.wait({ until, calls: isCaused, idle: finishing && { ...known, harmless: [] } });
  work.addLongPolls(work.calls.open.filter(isCaused).map(({ kind }) => kind));
  const failed = listFailedCalls(work.calls, context).find(
    (call) => isCaused(call) && !work.lessons.isSkipped(failureKind(call)),
  );
  if (failed) throw new Error(describeFailure(failed));
}
