import type { Tracking } from './change.js';
import type { Entry } from './entry.js';
import { toExample } from './incidents.js';

/** Redis may store it as JSON, so the names of its fields are fixed. */
export interface NewItem {
  /** Stays the same if the page is crawled again in the same run. */
  id: string;
  type: string;
  json: string;
  /** Its own `__mysql__` destination, as JSON. */
  to?: string;
  /** With `itemKey`: hashes of its key and of its content. It is dropped if the key last had the same content. */
  key?: string;
  content?: string;
  /** A system request that is queued if the item is kept. It calls the `item` hook. */
  job?: Entry;
  /** With `changes`, if it has a key. */
  tracking?: Tracking;
  /** The group in which it waits for a decision, while the items around it flow. See `HeldItems`. */
  heldIn?: string;
}

export interface StoredItem extends Pick<NewItem, 'id' | 'type' | 'json' | 'to'> {
  run: number;
  /** Its place in the outbox. */
  cursor: string;
  /** The one sink that it is for, when it is being retried; or `CHANGE_RECORD`. */
  only?: string;
  /** No change of it is recorded. In the outbox, that is an item with no key in a task that records changes. */
  untracked?: true;
}

export interface ItemBatch {
  items: StoredItem[];
  /** Where the next read starts. */
  cursor: string;
}

/** The sink of items that name their own destination. A task gains it with the first such item. */
export const OWN_DESTINATION = '__mysql__';
/** Past this many bytes waiting for one sink, as past `maxBacklog` items, no more pages are claimed. */
export const MAX_BACKLOG_BYTES = 256 * 2 ** 20;

/** Where a sink starts if it is added to a task later. It may have the name of a sink that was removed. */
export interface SinkStart {
  /**
   * Differs from that of earlier sinks with this name, so a worker that still has one of them can't move the cursor.
   */
  epoch: number;
  /** The earlier sinks that this one may be. It continues from the slowest of them. If absent, it gets every item. */
  after?: string[];
}

export interface SinkProgress {
  /** The epoch of its `SinkStart`. */
  epoch?: number;
  /** The last item that it has. */
  cursor?: string;
  backlog: number;
  bytes: number;
  /** Why its last write failed. */
  error?: string;
}

/** An item that a sink would not store. */
export interface RejectedItem {
  sink: string;
  error: string;
  item: Omit<StoredItem, 'cursor' | 'only' | 'untracked'>;
}

export interface Acknowledgement {
  sink: string;
  epoch?: number;
  /** The sink's cursor when the batch was read. */
  from: string | undefined;
  batch: ItemBatch;
  /** The batch's items that no sink of the task takes. They stay. `run` has none, since its output takes them all. */
  untaken?: StoredItem[];
  rejected: RejectedItem[];
  stats: Record<string, number>;
}

export const describeRefusal = ({ sink, error }: RejectedItem): string => toExample(sink, error);

export function countBytes(items: readonly Pick<NewItem, 'json'>[]): number {
  return items.reduce((sum, { json }) => sum + Buffer.byteLength(json), 0);
}

/** How much is read at once, unless a sink asks for more. */
export const USUAL_BATCH = { items: 1000, bytes: 4 * 2 ** 20 };

/** About the most that one read gives, however many items it asks for. */
export const MAX_BATCH_BYTES = 64 * 2 ** 20;

/** How many items to read at once, given a sample's count and size. */
export function batchSize(items: number, bytes: number, most = USUAL_BATCH): number {
  return Math.max(1, Math.min(most.items, Math.floor((most.bytes * items) / bytes)));
}

/** A task's committed items, in order, and how far each sink has come. An item that no sink takes is kept. */
export interface ItemOutbox {
  /**
   * Reads up to `limit` items past `cursor`, or from the start. To repeat a read, give its number of items as `limit`,
   * and the cursor that it ended at as `repeated`.
   */
  read(cursor: string | undefined, limit: number, repeated?: string): Promise<ItemBatch>;
  /** Whether it has a batch that was read after `from`. It may not, if the read was answered by a replaced master. */
  has(from: string | undefined, batch: ItemBatch): Promise<boolean>;
  sinks(): Promise<Record<string, SinkProgress>>;
  /** Moves a sink past a batch that it has, unless another worker did. Items that every sink has are forgotten. */
  acknowledge(acknowledgement: Acknowledgement): Promise<void>;
  /** Records why a sink is behind. */
  reportError(sink: string, error: string): Promise<void>;
  rejectedItems(): AsyncIterable<RejectedItem>;
  /** Puts a rejected item back in the outbox, for its sink only. If that sink was removed, the item stays rejected. */
  redeliver(rejectedItem: RejectedItem): Promise<void>;
}
