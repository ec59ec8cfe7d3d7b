/** The type of a change in the item outbox, and its `only`, which stands for every sink that takes changes. */
export const CHANGE_RECORD = '(change)';

export const CHANGE_KINDS = ['added', 'changed', 'removed'] as const;

export type ChangeKind = (typeof CHANGE_KINDS)[number];

/** An item's type, the fields of its key, and the fields that `changes` ignores. */
export type About = [type: string, key: Record<string, unknown>, ignore?: string[]];

/** What an item carries for `changes`. Redis may store it as JSON, so the names of its fields are fixed. */
export interface Tracking {
  /** Of its content, less the ignored fields. */
  hash: string;
  /** An `About`, as JSON. */
  about: string;
  /** The id of the page that gave it. */
  page: string;
  /** In a reparse, the run that fetched that page. The item is dropped if a later run has seen or removed it. */
  fetchedIn?: number;
}

/** A change as both frontiers store it. This is a stored format: only add to it. */
export interface StoredChange {
  change: ChangeKind;
  run: number;
  /** In milliseconds since 1970. */
  at: number;
  about: About;
  item: Record<string, unknown> | null;
  before: Record<string, unknown> | null;
}
