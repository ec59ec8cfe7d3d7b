import type { StoredItem } from '../item-outbox.js';
import type { StageInput } from './stage-input.js';

export const RUN_GROUP_PREFIX = 'run ';

/** The group in which `checks.hold` puts all that a run gives. The run's review releases it. */
export const runGroup = (run: number): string => RUN_GROUP_PREFIX + run;

export type Decision = 'release' | 'withdraw';

/** What one group has of one page's output. It is stored as JSON, so its names are fixed. */
export interface HeldOutput extends Pick<StageInput, 'items' | 'page'> {
  group: string;
  /** The run that gave it. */
  run: number;
  pageId?: string;
}

export type HeldItem = Pick<StoredItem, 'id' | 'type' | 'json' | 'run' | 'cursor'> & Pick<HeldOutput, 'group'>;

/**
 * The items that wait for a decision, by the group that their `heldIn` names. Until it is released, an item changes no
 * key and is no change. It outlives its run, and is dropped when its page is done again. These calls work in every
 * state of the task.
 */
export interface HeldItems {
  groups(): Promise<string[]>;
  /** The items of all groups, oldest first. */
  read(): AsyncIterable<HeldItem[]>;
  /**
   * Decides on a group, or on what it has held for at least `olderThanMs`. A released item goes on as if it had just
   * been committed, but with `changes` it does not replace what a later run has given. The next run fetches the pages
   * of withdrawn items. It is safe to repeat.
   */
  decide(decision: Decision, group: string, options?: { olderThanMs?: number }): Promise<void>;
}

/** An item's cursor is its output's, a dot, and its place in that output. */
export function listItems(cursor: string, { items = [], run, group }: HeldOutput): HeldItem[] {
  return items.map(({ id, type, json }, index) => ({ id, type, json, run, group, cursor: `${cursor}.${index}` }));
}
