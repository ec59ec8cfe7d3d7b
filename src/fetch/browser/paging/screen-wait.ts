import type { Tab } from '../tab.js';
import type { PageCall } from '../work/call-log.js';
import { unlessNavigated } from '../work/page-work.js';
import { type ScreenState, screenState } from './in-page.js';
import type { ScreenCalls } from './screen-calls.js';

/** A page with a clock or a poller never stands still. After this long only its rows and open calls count. */
const RESTLESS_MS = 4000;
/** The first screen has matched `waitFor`, so a call that is open for this long is taken for a long poll. */
const FIRST_CALLS_MS = 10_000;

export interface ScreenWait {
  /** The selector of the rows. */
  rows: string | null;
  deadline: number;
  isFirst?: boolean;
  hasNewRows(state: ScreenState): boolean;
  quietMs(state: ScreenState): number;
}

/** Waits until a screen's calls and timers have ended and it stands still. It throws before the request times out. */
export async function awaitScreen(tab: Tab, calls: ScreenCalls, wait: ScreenWait): Promise<ScreenState> {
  const start = Date.now();
  const left = wait.deadline - start;
  let state: ScreenState | undefined;
  let [rowsAt, activeAt] = [start, start];
  const hasNewRows = (): boolean => state !== undefined && wait.hasNewRows(state);
  const hasGivenUp = (): boolean => !!wait.isFirst && Date.now() - start > Math.min(FIRST_CALLS_MS, left / 2);
  const isAwaited = (call: PageCall): boolean => !hasGivenUp() && calls.awaits(call, hasNewRows());
  const standsStill = async (): Promise<boolean> => {
    const [last, looked] = [state, await unlessNavigated(tab.work.withTracker(screenState, wait.rows))];
    const now = Date.now();
    state = tab.navigation?.leaving ? undefined : looked;
    if (!state || state.rows !== last?.rows) rowsAt = now;
    if (!state || state.working || state.changes !== last?.changes) activeAt = now;
    if (!state) return false;
    const quietMs = Math.min(wait.quietMs(state), left / 3);
    const stillFor = now - Math.max(rowsAt, activeAt, calls.activeAt);
    // Until the rows are known, a ticker can't be told from them.
    const restlessFor = now - Math.max(wait.rows === null ? start : rowsAt, calls.progressAt);
    return stillFor >= quietMs || restlessFor >= quietMs + Math.min(RESTLESS_MS, left / 3);
  };
  const isFinished = await tab.work.wait({ until: start + 0.9 * left, calls: isAwaited, isReady: standsStill });
  if (isFinished && state) return state;
  const open = !hasGivenUp() && calls.awaited(hasNewRows());
  const seconds = Math.round((Date.now() - start) / 100) / 10;
  throw new Error(
    open
      ? `paginate: ${open} had not answered after ${seconds} s; raise timeoutMs, or add it to block.urls if the list does not need it`
      : `paginate: the screen was still changing after ${seconds} s; have waitFor name the rows alone, or raise timeoutMs`,
  );
}
