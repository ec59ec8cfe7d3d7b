import type { StreamEntry } from '../store/read-batches.js';
import type { Lease, Stats } from './frontier.js';

/** How many warnings a run may be given while it goes on. */
export const MAX_EARLY_WARNINGS = 20;

/** Something about a run that its user should know. */
export interface Warning {
  /** The kind of warning, or the rule of `checks` that failed. */
  check: string;
  message: string;
  route?: string;
  field?: string;
}

/** What a review found. It is stored with the run's state, so the names of its fields are fixed. */
export interface Verdict {
  /** Why the run has failed. It starts with `REASON.checksFailed` or `REASON.broken`. */
  failure?: string;
  /** A list of `Warning`, as JSON. */
  warnings?: string;
}

/** A page that this run found gone, or moved. */
export interface Departure {
  id: string;
  queue: string;
  /** Where it redirected to. A page that answered 404 or 410 has none. */
  landing?: string;
}

/** What the review of a run needs from the frontier. The review is a system request, queued when all pages are done. */
export interface RunReview {
  /** The sums of the tallies of this run's commits. */
  tally(): Promise<Stats>;
  /**
   * Gives the run a warning now, ahead of its review. It stays until the next run starts. Returns false, and does
   * nothing, if that is not the latest run, or if the run has a warning about this `subject` or has too many.
   */
  warn(run: number, subject: string, warning: Warning): Promise<boolean>;
  departures(run: number): AsyncIterable<Departure>;
  /**
   * Makes ordinary failures of these departures of this run: they remove nothing, and the next run fetches them. With
   * no `error`, one that was gone keeps its own.
   */
  doubt(ids: string[], error?: string): Promise<void>;
  /**
   * Does one bounded step of accepting the run: first the items of its `runGroup` are stored, then the items that no page gives any
   * more are removed. Returns whether there is more to do, and does nothing if the lease was lost.
   *
   * An item that left a list page may have been pushed onto a later one. So it is removed only if `listsComplete`.
   */
  accept(lease: Pick<Lease, 'id' | 'token' | 'run'>, listsComplete: boolean): Promise<boolean>;
}

/** The changes that a task has kept, oldest first. */
export interface ChangeLog {
  /** Reads up to `limit` changes past `cursor`, each as the JSON of a `StoredChange`. */
  read(cursor: string | undefined, limit: number): Promise<StreamEntry[]>;
  /** The cursor that comes just before the changes of this run. */
  findStart(run: number): Promise<string | undefined>;
}
