import type { StoredItem } from '../../store/item-outbox.js';
import type { TaskKv } from '../../store/task-kv.js';

export type OutputItem = Pick<StoredItem, 'id' | 'run' | 'type' | 'json'>;

/** Where `run` and `items` write, one batch at a time. */
export interface Output {
  write(items: readonly OutputItem[]): Promise<void>;
  /** An old file that no item has replaced is left as it is. */
  close(): Promise<void>;
}

/** Opens the file at an absolute path. */
export type Format = (path: string, kv?: TaskKv) => Promise<Output>;
