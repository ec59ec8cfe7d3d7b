import type { Item } from './context.js';

/** The tasks that a task was submitted after. */
export interface Parents {
  ids: readonly number[];
  /** Their items, over all their runs, a parent at a time. */
  items<Shape = Item>(filter?: { taskid?: number; type?: string; bigint?: boolean }): AsyncIterable<Shape>;
}

export const NO_PARENTS: Parents = { ids: [], async *items() {} };
