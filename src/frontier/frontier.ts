import type { Entry } from '../store/entry.js';
import type { ItemOutbox, NewItem, SinkProgress, SinkStart } from '../store/item-outbox.js';
import type { TaskKv } from '../store/task-kv.js';
import type { BloomSize, FilterFill } from './bloom.js';
import type { HistoryRow, Span } from './history.js';

/** Lost leases after which a request is claimed only with `alone`. */
export const QUARANTINE_CRASHES = 2;
/** Lost leases after which a request is given up. They count apart from its retries. */
export const MAX_CRASHES = 4;

/** What a task's frontier enforces. */
export interface FrontierRules {
  order: 'priority' | 'fifo' | 'lifo';
  /** Leases that one host may have at once. */
  hostConcurrency: number;
  /** Whether each run opens with a request in START_QUEUE. */
  seeded: boolean;
  /** The hooks whose jobs the frontier queues by itself. */
  hooks?: { runStarted?: boolean; runFinished?: boolean; requestFailed?: boolean };
  /** The names of the sinks that must have an item before it is forgotten. */
  sinks?: string[];
  /** Of the sinks that the task did not have from its start. */
  sinkStarts?: Record<string, SinkStart>;
  /** Items stay in Redis after the sinks have them, for other tasks to read. */
  keepItems?: boolean;
  /** One failed request fails the run, as a job's shard does. */
  allOrNothing?: boolean;
  maxBacklog?: number;
  maxDepth?: number;
  maxPages?: number;
  /** The filters that Redis keeps as Bloom filters. */
  blooms?: { task?: BloomSize; run?: BloomSize };
  /** The task's filter is that of every task with its hash tag. All must have the same `terms`. */
  shared?: { name: string; settings: string };
  /** Some verdicts carry `marks`. */
  stopEarly?: boolean;
  /** The bounds on the gap between two visits to a category's lists. */
  adaptive?: { maxRuns: number; minMs?: number; maxMs?: number };
}

/** One of the engine's jobs that fetches nothing. */
export function systemRequestOf(queue: string, id: string, data: object = {}): Entry {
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
  /** Claims suspects, and only them. The caller runs one with nothing beside it, so that a crash is its own. */
  quarantined?: boolean;
  /** The task's revision that the caller has loaded. One that has just been replaced gets no more work. */
  revision?: number;
}

export interface Claimed {
  leases: Lease[];
  /** When a request that is waiting for its time will be ready. */
  readyInMs?: number;
  /** Whether these queues had suspects waiting. */
  hasQuarantined?: boolean;
}

export type Stats = Record<string, number>;

/** Input that could not become a request or an item. It goes straight to the failed list. */
export interface InvalidInput {
  id: string;
  data: string;
  error: string;
  /**
   * What takes it off the list, besides the `retry` command: any new run, since that reads its source again; a fresh
   * run; or only its own retry, which a fresh run makes too. Without this it stays until it is dismissed.
   */
  keptUntil?: 'run' | 'fresh' | 'retry';
  /** What is queued to retry it. Of several with one source, the first may carry this for all. */
  retry?: Entry;
}

export interface PageOutput {
  entries?: Entry[];
  items?: NewItem[];
  rejects?: InvalidInput[];
}

/** Requests and items that a commit takes in at once: a few milliseconds of Redis's time. `maintain` does the rest. */
export const MAX_OUTPUT_SIZE = 500;

export function isLarge({ entries = [], items = [], rejects = [] }: PageOutput): boolean {
  return Math.max(entries.length, items.length, rejects.length) > MAX_OUTPUT_SIZE;
}

export interface Done extends PageOutput {
  result: 'done';
  /** The id of the page that a redirect led to. If that one is done already, the parcel is dropped. */
  landedOn?: string;
  /** The run that starts this long after the present one was due fetches the page again. */
  revisitMs?: number;
  /**
   * Ids for what a list page holds. If earlier runs saw them all, and the last that visited the category left none
   * of its lists undone, the `paging` entries are dropped. The parcel must not be large.
   */
  listedIds?: string[];
}

export type AttemptResult =
  | Done
  /** Not fetched, and remembered for this run only. */
  | { result: 'skipped' }
  | { result: 'retry'; afterMs: number }
  /** A `lasting` failure is not tried again by the next run. */
  | { result: 'failed'; error: string; permanent?: boolean; detail?: string }
  /** Its browser or process died: no attempt is spent. */
  | { result: 'crashed'; error: string }
  /** Handed back untouched. Its host's queue is left alone for `backoffMs`. It may be moved to another `queue`. */
  | { result: 'released'; backoffMs?: number; queue?: string };

export type CommitRequest = AttemptResult & { lease: Pick<Lease, 'id' | 'token'>; stats?: Stats };

export interface Failure {
  data: string;
  /** Absent for a Reject. */
  queue?: string;
  error: string;
  detail?: string;
  attempts: number;
  run: number;
}

export type State = 'waiting' | 'running' | 'paused' | 'finished' | 'failed' | 'cancelled';

/** Whether the task failed without a run of its own to blame, as when its spider would not load. */
export function isAborted({ state, reason }: Pick<Status, 'state' | 'reason'>): boolean {
  return state === 'failed' && reason !== 'every page failed' && reason !== 'the job failed';
}

export interface Counts {
  run: number;
  queued: number;
  inFlight: number;
  failed: number;
  /** Requests that a limit left for a later run. */
  cutOff: number;
  /** What this run has done so far. */
  progress: { pages: number; items: number; failures: number };
}

export interface Status extends Counts {
  state: State;
  /** Why it is paused, or why its last run ended. */
  reason?: string;
  /** Whether the last run is over. A paused task may be either. */
  ended: boolean;
  sinks: Record<string, SinkProgress>;
  /** Absent if every filter is exact. */
  filters?: FilterFill[];
  startedAt?: number;
  finishedAt?: number;
}

export type Command =
  /**
   * A `tick` is the time at which a start or abort was due. One whose tick is no later than one that was carried out
   * is allowed, and does nothing.
   */
  | { action: 'start'; fresh?: boolean; idempotencyKey?: number }
  | { action: 'retry' | 'resume' | 'cancel' }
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
  readonly kv: TaskKv;
  claim(claim: Claim): Promise<Claimed>;
  /** Extends leases, and returns the tokens of those that were lost. */
  renew(leases: readonly Lease[], leaseMs: number): Promise<string[]>;
  /** Ends a lease and applies all its effects, or returns false and does nothing if the lease was lost. */
  commit(outcome: CommitRequest): Promise<boolean>;
  /** Adds start or pushed requests. A pushed one starts a run if none is going. False if the task is cancelled. */
  add(parcel: PageOutput, receipt?: Receipt): Promise<boolean>;
  /** Does a bounded step of the upkeep, such as taking back expired leases. `more` asks for another at once. */
  maintain(): Promise<{ more: boolean; status: Status }>;
  /** Returns false if the task's state does not allow it. */
  control(command: Command): Promise<boolean>;
  status(): Promise<Status>;
  stats(): Promise<Stats>;
  /** In no order. */
  history(span: Span): Promise<HistoryRow[]>;
  failures(): AsyncIterable<Failure>;
}
