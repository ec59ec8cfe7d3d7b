import type { ChangeKind } from '../store/change.js';
import type { Entry } from '../store/entry.js';
import type { FAILURE_KIND, Incidents } from '../store/incidents.js';
import type { ItemOutbox, NewItem, SinkProgress, SinkStart } from '../store/item-outbox.js';
import type { HeldItems } from '../store/stage/held-items.js';
import type { KeyedItems } from '../store/stage/keyed-items.js';
import type { PageNote, Provenance } from '../store/stage/stage-input.js';
import type { TaskKv } from '../store/task-kv.js';
import type { BloomSize, FilterFill } from './bloom.js';
import type { Guess, Guesses } from './guesses.js';
import type { HistoryRow, Span } from './history.js';
import { REASON } from './messages.js';
import type { Outcome } from './outcome.js';
import type { ChangeLog, RunReview, Verdict, Warning } from './review.js';

export type { PageNote };

/** After this many crashes a request is quarantined: only a claim with `quarantined` gets it. */
export const QUARANTINE_CRASHES = 2;
/** After this many crashes a request fails. Crashes are counted apart from retries. */
export const MAX_CRASHES = 4;
/** The error of such a request. The cause of its last crash follows. */
export const TOO_MANY_CRASHES = `given up after ${MAX_CRASHES} crashes: `;
/** What one step of priority is worth in a request's rank. It is more than a run's sequence numbers reach. */
export const PRIORITY_WEIGHT = 2 ** 32;
/**
 * With page budgets, what a request of depth 0 gains in rank. Otherwise what earlier runs left of a trap would spend
 * every later budget. It outweighs any likely priority, and keeps a rank an exact integer.
 */
export const HEAD_START = 2 ** 52;
/** The longest that a later run's pages then wait for its start URLs. A source may be slow, or never end. */
export const AWAIT_START_MS = 5000;
/** A reparse spreads its requests over this many made-up hosts, so that the limit on a host does not slow it. */
export const REPARSE_HOSTS = 16;
/** `cutOffBy` names no further host once it has this many budgets. */
export const MAX_BUDGETS_NAMED = 5;

/** What a task's frontier enforces. Redis stores all but `blooms` and `shared` as they are, so only add to it. */
export interface FrontierRules {
  order: 'priority' | 'fifo' | 'lifo';
  /** Leases that one host may have at once. */
  hostConcurrency: number;
  /** Whether each run opens with a request in START_QUEUE. */
  seeded: boolean;
  /** The hooks whose system requests the frontier queues by itself. */
  hooks?: { runStarted?: boolean; runFinished?: boolean; requestFailed?: boolean };
  /** The names of the sinks that must have an item before it is forgotten. */
  sinks?: string[];
  /** Where each sink starts that was added after the task began. */
  sinkStarts?: Record<string, SinkStart>;
  /** Items stay in Redis after the sinks have them. */
  keepItems?: boolean;
  /** One failed request fails the whole run. A job sets this for its shards. */
  allOrNothing?: boolean;
  /** A first or fresh run fails unless one of its commits `gave` something. */
  mustGive?: boolean;
  /** The share of a run's pages that may fail, and leave it complete. */
  maxFailedShare?: number;
  maxBacklog?: number;
  maxDepth?: number;
  maxPages?: number;
  /** The pages that one run may fetch for a route, by its name, and from each host. Absent if there is no budget. */
  budgets?: { routes?: Record<string, number>; perHost?: number };
  /** The filters that Redis keeps as Bloom filters. */
  blooms?: { task?: BloomSize; run?: BloomSize };
  /** The task shares its filter with every task of its hash tag. All of them must have the same `settings`. */
  shared?: { name: string; settings: string };
  /** Some results carry `listedIds`. */
  stopEarly?: boolean;
  /** The bounds on the gap between two visits to a category's lists. */
  adaptive?: { maxRuns: number; minMs?: number; maxMs?: number };
  /** Every run is reviewed, and fails unless its review passes it. Otherwise only a run with a tally is reviewed. */
  checks?: boolean;
  /** A run's items and changes wait until its review accepts them. */
  hold?: boolean;
  /** Changes are kept this long. With `toSinks` they also go to the item outbox. */
  changes?: { keepMs: number; toSinks?: boolean };
}

/** A request that the engine makes for itself, and that fetches nothing. */
export function makeSystemRequest(queue: string, id: string, data: object = {}): Entry {
  return { id, queue, host: '', priority: 0, depth: 0, filter: 'none', origin: 'link', data: JSON.stringify(data) };
}

/** The right to work on an entry, for as long as it is renewed. */
export interface Lease extends Pick<Entry, 'id' | 'queue' | 'host' | 'depth' | 'data'> {
  token: string;
  run: number;
  /** Failed attempts so far. */
  attempts: number;
  crashes: number;
}

export interface Claim {
  queues: readonly string[];
  limit: number;
  leaseMs: number;
  /** Claims only quarantined requests. The caller runs each with nothing beside it, so a crash can be blamed on it. */
  quarantined?: boolean;
  /** The task's revision that the caller has loaded. A caller with an older revision gets no work. */
  revision?: number;
}

export interface Claimed {
  leases: Lease[];
  /** How long until a delayed request is ready. */
  readyInMs?: number;
  /** Whether these queues hold quarantined requests. */
  hasQuarantined?: boolean;
}

export type Stats = Record<string, number>;

/** Input that could not become a request or an item. It goes straight to the failed list. */
export interface InvalidInput {
  id: string;
  data: string;
  error: string;
  /**
   * What removes it from the failed list, besides the `retry` command:
   * - `run`: any new run, because the run reads the same source again;
   * - `fresh`: a fresh run;
   * - `retry`: only a retry, which a fresh run also makes.
   * If this is absent, it stays until the user dismisses it.
   */
  keptUntil?: 'run' | 'fresh' | 'retry';
  /** The request that retries it. If several inputs have one source, the first may carry this for all. */
  retry?: Entry;
  /** For the run's causes. Unless these are given, it is a URL, and its error is the example. */
  kind?: typeof FAILURE_KIND.item;
  example?: string;
}

/** What a page produced. Redis stores a deferred output as JSON, so the names of these fields are fixed. */
export interface PageOutput {
  entries?: Entry[];
  items?: NewItem[];
  /** The inputs that were invalid. */
  rejects?: InvalidInput[];
  page?: PageNote;
  /** Only the frontier sets this. */
  from?: Provenance;
}

/**
 * How many requests, and how many items, a commit applies at once. That takes Redis a few milliseconds. The remainder
 * is deferred, and `maintain` applies it.
 */
export const MAX_OUTPUT_SIZE = 500;

export function isLarge({ entries = [], items = [], rejects = [] }: PageOutput): boolean {
  return Math.max(entries.length, items.length, rejects.length) > MAX_OUTPUT_SIZE;
}

export interface Done extends PageOutput {
  result: 'done';
  /** The id of the page that a redirect led to. If that page is already done, the output is dropped. */
  landedOn?: string;
  /**
   * It redirected to a page that is not its route's. `landing` is kept for the run's review, which may doubt it. With
   * `mayReturn` it is remembered for this run only.
   */
  moved?: { landing: string; mayReturn?: boolean };
  /** The first run that starts this long after the current run was due fetches the page again. */
  revisitMs?: number;
  /**
   * For `stopEarly`: the ids of the links and items on a list page. The `paging` entries are dropped if earlier runs
   * saw all these ids, and the last visit to the category finished all its list pages. The output must not be large.
   */
  listedIds?: string[];
  guess?: Guess;
  /** From the review of a run. */
  verdict?: Verdict;
}

/** A result that has an `error` adds to the run's `errorStreak`, unless its page is gone or it crashed. */
export type AttemptResult =
  | Done
  /** Not fetched, and remembered for this run only. */
  | { result: 'skipped' }
  | { result: 'retry'; afterMs: number; error?: string }
  /** Like a retry, with no attempt spent. */
  | { result: 'postponed'; afterMs: number; error?: string }
  /** The next run does not retry a `permanent` failure: the page is gone. It may have redirected to `landing`. */
  | {
      result: 'failed';
      error: string;
      permanent?: boolean;
      landing?: string;
      detail?: string;
      page?: PageNote;
      example?: string;
    }
  /** Its browser or process died: no attempt is spent. */
  | { result: 'crashed'; error: string }
  /**
   * Requeued with no attempt spent, in another `queue` if one is given. Its host queue gives no work for `backoffMs`.
   */
  | { result: 'released'; backoffMs?: number; queue?: string; error?: string };

export type Failed = Extract<AttemptResult, { result: 'failed' }>;

/** `stats` are added to the task's, and `tally` to that of this run alone, for its review. */
export type CommitRequest = AttemptResult & {
  lease: Pick<Lease, 'id' | 'token'>;
  stats?: Stats;
  tally?: Stats;
  incidents?: Incidents;
  /** See `FrontierRules.mustGive`. */
  gave?: boolean;
};

export interface Failure {
  data: string;
  /** Absent for an `InvalidInput`. */
  queue?: string;
  error: string;
  detail?: string;
  attempts: number;
  run: number;
  /** It is listed, and does not count as failed. A start or pushed URL is gone only from the next run on. */
  gone?: true;
}

export type State = 'waiting' | 'running' | 'paused' | 'finished' | 'failed' | 'cancelled';

/** Whether the task failed for a reason other than its pages, such as a spider that would not load. */
export function isAborted({ state, reason }: Pick<Status, 'state' | 'reason'>): boolean {
  const byPages = reason === REASON.allPagesFailed || reason === REASON.jobFailed || reason === REASON.gaveNothing;
  const byReview = reason?.startsWith(REASON.checksFailed) || reason?.startsWith(REASON.broken);
  return state === 'failed' && !byPages && !byReview;
}

export interface Counts extends Outcome {
  run: number;
  queued: number;
  inFlight: number;
  /** The entries of the failed list, other than its `gone` pages. */
  failed: number;
  gone?: number;
  /** Requests that a limit left for a later run. */
  cutOff: number;
  /** The page budgets that have cut requests off in this run: those of routes, and of the first few hosts. */
  cutOffBy?: string[];
  /** What this run has done so far. */
  progress: { pages: number; items: number; failures: number; gone?: number };
  /**
   * The items of all runs that wait for a review, or for `release` or `discard`. It is 0 if all that waits is what pages
   * no longer give.
   */
  held?: number;
  /** `release` has accepted this run, so it holds nothing more. */
  released?: true;
  /** The changes that this run has found so far. */
  changes?: Record<ChangeKind, number>;
  /** While it runs: the attempts that have failed since a page last succeeded, and the error of the latest. */
  errorStreak?: { attempts: number; error: string };
  /** The run reads the archive in place of the site. */
  reparse?: true;
}

export interface Status extends Counts {
  state: State;
  /** Why it is paused, or why its last run ended. */
  reason?: string;
  /** Whether the last run is over. A paused task may be either. */
  ended: boolean;
  /** Counts runs, and the commands that make a run go on. */
  pass: number;
  /** This run starts no more pages: it has reached `maxPages`, has been cut off, or is a reparse. */
  outOfPages?: true;
  /** How many of `cutOff` are past a page budget. */
  parked?: number;
  /** The store is short of memory, and the queue is long enough: start and pushed URLs are to stay outside. */
  intakeClosed?: true;
  /** The last run that began with a fresh start. */
  freshRun?: number;
  /** How many items the last `release` or `discard` covered. */
  decided?: number;
  /** Of the latest run: those of its review, and then those that it was given while it went on. */
  warnings: Warning[];
  sinks: Record<string, SinkProgress>;
  /** Absent if every filter is exact. */
  filters?: FilterFill[];
  startedAt?: number;
  /** When the run first ended. */
  finishedAt?: number;
  /** When it last ended, which is later after a `retry`, `release` or `cancel`. */
  stoppedAt?: number;
}

export type Command =
  /**
   * An `idempotencyKey` is the time at which a start or abort was due. A command whose key is not greater than the last
   * key succeeds and does nothing. So if two workers fire the same schedule, only one run starts.
   */
  | { action: 'start'; fresh?: boolean; idempotencyKey?: number }
  /** After a `discard`, `retry` starts the next run, so that the discarded pages are fetched and are judged anew. */
  | { action: 'retry' }
  | { action: 'resume' | 'cancel' | 'reparse' }
  /**
   * These decide on all that is held, in any state, unless `run` is not the latest. `release` also accepts that run, and
   * has it reviewed again if its review failed it.
   */
  | { action: 'release' | 'discard'; run?: number }
  /** Ends a run in good order, as `maxPages` does: it starts no more pages, and the next run takes those that are left. */
  | { action: 'cutOff'; run: number }
  | { action: 'pause'; reason?: string }
  | { action: 'abort'; reason: string; idempotencyKey?: number };

/** Numbers the batches of one sender, so that a batch which is sent twice is added once. */
export interface Receipt {
  sender: string;
  /** Compared as text; each batch's is greater than the last. */
  serial: string;
}

export type SkipListener = (data: string, reason: string) => void;

/** One task's queue, filters, leases, failed list and stats. Every call is atomic, and safe to repeat. */
export interface Frontier {
  readonly items: ItemOutbox;
  readonly held: HeldItems;
  readonly keyed: KeyedItems;
  readonly guesses: Guesses;
  readonly kv: TaskKv;
  readonly review: RunReview;
  readonly changes: ChangeLog;
  claim(claim: Claim): Promise<Claimed>;
  /** Extends leases, and returns the tokens of those that were lost. */
  renew(leases: readonly Lease[], leaseMs: number): Promise<string[]>;
  /** Ends a lease and applies all its effects, or returns false and does nothing if the lease was lost. */
  commit(request: CommitRequest): Promise<boolean>;
  /**
   * Adds start or pushed requests. A pushed request starts a run if none is running. Returns false if the task is
   * cancelled, or if start requests arrive when no run is running.
   */
  add(output: PageOutput, receipt?: Receipt): Promise<boolean>;
  /** Does one bounded step of maintenance, such as reaping expired leases. If `more` is true, call it again at once. */
  maintain(): Promise<{ more: boolean; status: Status }>;
  /** Returns false if the task's state does not allow it. */
  control(command: Command): Promise<boolean>;
  status(): Promise<Status>;
  stats(): Promise<Stats>;
  /** In no order. */
  history(span: Span): Promise<HistoryRow[]>;
  failures(): AsyncIterable<Failure>;
  /** Whether a failover would keep all that this process has written. Absent for a store with no replicas. */
  replicated?(): Promise<boolean>;
}
