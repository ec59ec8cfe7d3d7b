import { randomUUID } from 'node:crypto';
import type { Entry } from '../store/entry.js';
import type { Decision } from '../store/stage/held-items.js';
import { type Lease, makeSystemRequest } from './frontier.js';
import { SPOT_CHECK_QUEUE, SYSTEM_ID } from './queue-names.js';

/**
 * Marks a result that may be wrong. Its page is done and its links are queued, but its items, its invalid inputs, its
 * note and its tally wait in a batch until a spot check decides on them.
 */
export interface Guess {
  batch: string;
  /** Orders the batch. No two of its guesses have the same. */
  place: number;
  /** What the check compares a fresh load with. Only the check reads it. */
  about: string;
  /** The requests that wait too. */
  entries: Entry[];
}

export type WaitingGuess = Pick<Guess, 'place' | 'about'> & Pick<Lease, 'id' | 'queue' | 'depth' | 'data'>;

/** The guesses that wait. A run does not end before they are decided on: once it is idle, it queues each batch's check. */
export interface Guesses {
  batches(): Promise<string[]>;
  last(batch: string): Promise<WaitingGuess | undefined>;
  /**
   * Decides on a batch up to a place, while a run is running. A released guess goes on as if it had just been committed.
   * A withdrawn one gives nothing, and its page is no longer counted but queued again, in its route's redo queue. A guess
   * of an earlier run is always withdrawn. It gives the number of guesses, and is safe to repeat.
   */
  decide(decision: Decision, batch: string, upTo: number): Promise<number>;
}

/** A batch is of one host, so that its check counts against that host's limit. */
export const nameBatch = (host: string): string => `${randomUUID()}@${host}`;

/** `queue_spot_checks` in `lua/include/runs.lua` makes the same. */
export function createSpotCheck(batch: string): Entry {
  const request = makeSystemRequest(SPOT_CHECK_QUEUE, SYSTEM_ID.spotCheck + batch);
  return { ...request, host: batch.slice(batch.indexOf('@') + 1) };
}

export const readBatch = ({ id }: Pick<Lease, 'id'>): string => id.slice(SYSTEM_ID.spotCheck.length);
