// How long a screen must stand still. That covers what can't be followed: long timers, sockets and workers.
import type { ScreenState } from './in-page.js';

const QUIET_MS = { drawn: 100, last: 750, doubtful: 3000, unexplained: 10_000 };

interface Move {
  before: ScreenState;
  /** Whether it should bring other rows. */
  changesRows: boolean;
  /** The click before it changed the page, but not its rows. */
  isSecondTry: boolean;
  /** Whether a call that may have held the rows has failed. */
  hasFailed: boolean;
}

/** Placeholders may give way to rows from a socket or a worker, with no sign that they are on their way. */
export function drawnQuietMs({ hasOtherSources }: ScreenState): number {
  return hasOtherSources ? QUIET_MS.last : QUIET_MS.drawn;
}

/** A screen that shows new rows and no sign of loading is believed at once. Any other gets time. */
export function quietMsAfterMove(state: ScreenState, { before, changesRows, isSecondTry, hasFailed }: Move): number {
  const isLoading = state.spinners > before.spinners || !state.rowCount;
  if (isLoading || hasFailed) return state.hasOtherSources ? QUIET_MS.unexplained : QUIET_MS.doubtful;
  if (state.rows !== before.rows || !changesRows) return drawnQuietMs(state);
  const expectsRows = state.page !== before.page && state.changes !== before.changes && state.rowCount > 1;
  return state.hasOtherSources || (expectsRows && !isSecondTry) ? QUIET_MS.unexplained : QUIET_MS.doubtful;
}

/** For a screen from which there seems to be no way on. */
export function lastQuietMs({ spinners, hasOtherSources }: ScreenState, changesRows: boolean): number {
  return spinners || (hasOtherSources && !changesRows) ? QUIET_MS.doubtful : QUIET_MS.last;
}
