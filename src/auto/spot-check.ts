import { Attempt } from '../engine/attempt.js';
import { describeCause } from '../engine/retry-policy.js';
import { BrowserLost, NoBrowser, PageRefused, Requeue } from '../fetch/errors.js';
import type { Fetcher } from '../fetch/fetcher.js';
import type { AttemptResult } from '../frontier/frontier.js';
import { readBatch, type WaitingGuess } from '../frontier/guesses.js';
import { hashOfResult } from '../frontier/output-comparison.js';
import { readRouteName } from '../frontier/queue-names.js';
import { abortable } from '../util/async.js';
import { countDownloads, decide, openAutoPage } from './auto-page.js';
import { loadAfresh } from './fresh-load.js';
import type { GuessFacts } from './guess.js';
import { giveUpAsWrong } from './judge.js';
import type { ModeDecisions } from './mode-decisions.js';
import { fastestWay } from './ways.js';

/** A check that still fails after these shows nothing, so its pages are loaded afresh, and may fail as any page does. */
const RETRIES = { count: 2, afterMs: 1000 };
/** A page may have changed since an older guess, as in a run that was paused. That is no fault of the way. */
const RECENT_MS = 60_000;

/** The system request that loads the last page of a batch afresh, and then releases or withdraws the batch. */
export async function checkBatch(check: Attempt, fetcher: Fetcher, decisions: ModeDecisions): Promise<AttemptResult> {
  const { task, lease } = check;
  const batch = readBatch(lease);
  const last = await task.frontier.guesses.last(batch);
  if (!last) return { result: 'done' };
  let isRight = false;
  try {
    isRight = await confirm(check, last, fetcher, decisions);
  } catch (error) {
    if (check.signal.aborted || [Requeue, BrowserLost, NoBrowser].some((kind) => error instanceof kind)) throw error;
    task.log.debug(`a spot check on ${lease.host} failed: ${describeCause(error)}`);
    if (lease.attempts < RETRIES.count && !(error instanceof PageRefused))
      return { result: 'retry', afterMs: RETRIES.afterMs };
  }
  const decided = await task.frontier.guesses.decide(isRight ? 'release' : 'withdraw', batch, last.place);
  if (!isRight) check.count('auto/redone', decided);
  return { result: 'done' };
}

/** Whether a guess is what a fresh load gives, and no other page has discredited its way. */
async function confirm(
  check: Attempt,
  guess: WaitingGuess,
  fetcher: Fetcher,
  decisions: ModeDecisions,
): Promise<boolean> {
  const { task, lease } = check;
  const { id, queue, depth, data, about } = guess;
  const { way, version, hash, at }: GuessFacts = JSON.parse(about);
  if (version !== task.version) return false;
  const attempt = new Attempt(task, { ...lease, id, queue, depth, data, attempts: 0 });
  Object.assign(attempt, { isComparison: true, repeat: true });
  const page = await openAutoPage({ attempt, route: task.spider.route(readRouteName(guess)), fetcher, decisions });
  if (page.decision.wasWrong) return false;

  const fresh = await abortable([check.signal], loadAfresh(page))
    // Inside an app the server is never asked, so a page that it refuses was a wrong guess.
    .catch((error) => (way === 'app' && error instanceof PageRefused ? undefined : attempt.abort(error)))
    .finally(() => countDownloads(check, attempt));
  check.count('auto/checked');
  if (fresh && hashOfResult(fresh) === hash) return !(await decisions.get(page.subject)).wasWrong;
  if (Date.now() - at > RECENT_MS) return false;
  await decide({ ...page, attempt: check }, (now) => {
    const inUse = fastestWay(now, page.route);
    return inUse && now.way === way ? giveUpAsWrong(now, inUse) : now;
  });
  return false;
}
