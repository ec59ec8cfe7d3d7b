import type { Known } from './change-tracker.js';

/** What the item stage remembers of one key. */
export interface KeyedItem {
  /** The hash of its last content. A fresh run forgets it. */
  content?: string;
  /** Kept only with `changes`. */
  known?: Known;
}

/** Reads the stage's tables of keys. */
export interface KeyedItems {
  /** In batches, and in no order. A key may come more than once. */
  keys(): AsyncIterable<string[]>;
  /** As they all were at one moment. A key that has been removed has neither part. */
  get(keys: string[]): Promise<KeyedItem[]>;
}
