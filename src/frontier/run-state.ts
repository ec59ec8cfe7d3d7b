import { type Incident, type Incidents, sumIncidents } from '../store/incidents.js';
import type { FrontierRules, State, Status } from './frontier.js';
import { judgeRun, withGone } from './outcome.js';
import type { Verdict, Warning } from './review.js';

/** The state of a task's runs. Both frontiers store it in this shape, so the names of its fields are fixed. */
export interface RunState {
  phase: Exclude<State, 'paused'>;
  /** Why it is paused; absent when it is not. */
  paused?: string;
  reason?: string;
  run: number;
  /** Counts runs and `retry` commands. A request that failed in this pass is not queued again by a link. */
  pass: number;
  /** The filter's generation: the number of fresh starts. */
  era: number;
  /** The last run that began with a fresh start. It visits every category. */
  freshRun?: number;
  /** The last fresh run that has queued the earlier pages which it did not reach. */
  rechecked?: number;
  /** Orders requests of equal priority. */
  sequence: number;
  /** Requests that are queued, delayed or leased. */
  pending: number;
  leased: number;
  /** Pages that count against `maxPages`: those leased, done or failed in this run. */
  spent: number;
  /** How many of the pending requests wait for a later run, because a page budget is spent. */
  parked?: number;
  cutOffBy?: string[];
  progress: Status['progress'];
  /** What this run has put on the failed list, by kind. */
  failedBy?: Incidents;
  /** What else it has met, which no `retry` undoes. */
  incidents?: Incidents;
  /** See `FrontierRules.mustGive`. */
  gave?: true;
  gaveNothing?: true;
  sinks: Status['sinks'];
  /** A pushed list page is waiting for the next run. */
  followUp?: boolean;
  /** Start URLs are still to be read. The run's filter gets every page meanwhile, since one of them may name it. */
  starting?: true;
  /** How many requests are pending in RUN_HOOK_QUEUE and in EVENT_HOOK_QUEUE with SPOT_CHECK_QUEUE. */
  runHooks?: number;
  eventHooks?: number;
  /** The last pass whose pages are all done, so that only its review and `runFinished` are left. */
  closedPass?: number;
  /** This run has a tally. */
  tallied?: boolean;
  /** The review was queued, and `runFinished` has not been yet. */
  reviewing?: boolean;
  verdict?: Verdict;
  /** The pass that `release` began. */
  releasedPass?: number;
  /** How many items are held. It is 0, and not absent, if only notes of pages are. */
  held?: number;
  /** The run's own group has something. */
  holding?: true;
  /** These two say that the command of that name came in this run. */
  released?: true;
  discarded?: true;
  decided?: number;
  changes?: Status['changes'];
  reparse?: true;
  /** No page is fetched. A reparse or `cutOff` sets this, and `retry` clears it. */
  offline?: true;
  /** How many requests are pending in REPARSE_QUEUE. */
  reparsing?: number;
  /** The greatest idempotency key that a command has carried. */
  tick?: number;
  startedAt?: number;
  /** When the run was due to start. Periods count from it, so a late start or a long crawl does not stretch them. */
  dueAt?: number;
  /** This run treats a period that ends by this time as over. `startedAt` is the default for this and for `dueAt`. */
  horizon?: number;
  /** When the run first ended. A later command, such as `retry`, moves only `stoppedAt`. */
  finishedAt?: number;
  stoppedAt?: number;
  errorStreak?: Status['errorStreak'];
}

/**
 * Runs never start exactly a period apart, so a run looks ahead by this share of the time since the previous run. A
 * daily page is then fetched an hour early, and not a day late.
 */
export const LOOK_AHEAD = 1 / 4;

export function initialState(rules: FrontierRules): RunState {
  const sinks = Object.fromEntries((rules.sinks ?? []).map((name) => [name, { backlog: 0, bytes: 0 }]));
  const progress = { pages: 0, items: 0, failures: 0 };
  return { phase: 'waiting', run: 0, pass: 0, era: 0, sequence: 0, pending: 0, leased: 0, spent: 0, progress, sinks };
}

/** Each of `earlyWarnings` is the JSON of a `Warning`. */
export function parseWarnings(verdict: Verdict | undefined, earlyWarnings: string[]): Warning[] {
  return [...JSON.parse(verdict?.warnings ?? '[]'), ...earlyWarnings.toSorted().map((json) => JSON.parse(json))];
}

export function toStatus(
  state: RunState,
  counts: { failed: number; gone: number; tooDeep: number; refusals?: Incident },
  earlyWarnings: string[],
  { maxPages = Number.POSITIVE_INFINITY, maxFailedShare }: FrontierRules,
): Status {
  const { parked = 0 } = state;
  const running = state.phase === 'running';
  const { phase, progress, failedBy, gaveNothing } = state;
  const incidents = sumIncidents([state.incidents, counts.refusals && { refusedItems: counts.refusals }]);
  const sinks = running ? undefined : state.sinks;
  return {
    state: state.paused === undefined ? state.phase : 'paused',
    reason: state.paused ?? state.reason,
    ended: !running && state.phase !== 'waiting',
    run: state.run,
    pass: state.pass,
    outOfPages: state.spent >= maxPages || state.offline,
    freshRun: state.freshRun,
    parked: state.parked,
    warnings: parseWarnings(state.verdict, earlyWarnings),
    held: state.held,
    released: state.released,
    decided: state.decided,
    changes: state.changes && { ...state.changes },
    reparse: state.reparse,
    queued: running ? Math.max(0, state.pending - state.leased - parked) : 0,
    inFlight: running ? state.leased : 0,
    failed: counts.failed - counts.gone,
    gone: counts.gone || undefined,
    cutOff: counts.tooDeep + (running ? parked : state.pending),
    cutOffBy: state.cutOffBy?.toSorted(),
    progress: withGone(progress, failedBy),
    ...judgeRun({ phase, progress, failedBy, incidents, gaveNothing, maxFailedShare, sinks }),
    sinks: structuredClone(state.sinks),
    startedAt: state.startedAt,
    finishedAt: running ? undefined : state.finishedAt,
    stoppedAt: running ? undefined : (state.stoppedAt ?? state.finishedAt),
    errorStreak: running ? state.errorStreak : undefined,
  };
}
