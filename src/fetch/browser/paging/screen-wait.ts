import { setTimeout as sleep } from 'node:timers/promises';
import type { FetchContext } from '../../fetch-context.js';
import { unlessNavigated } from '../page/reader.js';
import { ACTIVITY_KEY } from '../page/settle.js';
import type { Tab } from '../tab.js';
import { type ScreenState, screenState } from './in-page.js';
import type { ScreenCalls } from './screen-calls.js';

const LOOK_EVERY_MS = 25;

/** How long a screen must stand still. That covers what can't be followed: long timers, sockets and workers. */
export const QUIET_MS = { drawn: 100, last: 750, doubtful: 3000, unexplained: 10_000 };
/** A page with a clock or a poller never stands still. After this long only its rows and open calls count. */
const RESTLESS_MS = 4000;
/** The first screen has matched `waitFor`, so a call that is open for this long is taken for a long poll. */
const FIRST_CALLS_MS = 10_000;

export interface ScreenWait {
  /** The selector of the rows. */
  rows: string | null;
  isFirst?: boolean;
  hasNewRows(state: ScreenState): boolean;
  quietMs(state: ScreenState): number;
}

/** Waits until a screen's calls and timers have ended and it stands still. It throws before the request times out. */
export async function awaitScreen(
  tab: Tab,
  calls: ScreenCalls,
  { attempt }: FetchContext,
  wait: ScreenWait,
): Promise<ScreenState> {
  const start = Date.now();
  const left = attempt.deadline - start;
  let last: ScreenState | undefined;
  let [rowsAt, activeAt] = [start, start];
  for (; ; await sleep(LOOK_EVERY_MS)) {
    attempt.signal.throwIfAborted();
    const looked = await unlessNavigated(tab.call(screenState, ACTIVITY_KEY, wait.rows));
    const state = tab.navigation?.leaving ? undefined : looked;
    const now = Date.now();
    if (!state || state.rows !== last?.rows) rowsAt = now;
    if (!state || state.working || state.changes !== last?.changes) activeAt = now;
    last = state;
    const givenUp = wait.isFirst && now - start > Math.min(FIRST_CALLS_MS, left / 2);
    const open = givenUp ? undefined : calls.awaited(state !== undefined && wait.hasNewRows(state));
    if (state && !open) {
      const quietMs = Math.min(wait.quietMs(state), left / 3);
      const stillFor = now - Math.max(rowsAt, activeAt, calls.activeAt);
      const restlessFor = now - Math.max(rowsAt, calls.progressAt);
      if (stillFor >= quietMs || restlessFor >= quietMs + Math.min(RESTLESS_MS, left / 3)) return state;
    }
    if (now - start < 0.9 * left) continue;
    const seconds = Math.round((now - start) / 100) / 10;
    throw new Error(
      open
        ? `paginate: ${open} had not answered after ${seconds} s; raise timeoutMs, or add it to block.urls if the list does not need it`
        : `paginate: the screen was still changing after ${seconds} s; have waitFor name the rows alone, or raise timeoutMs`,
    );
  }
}
