export interface NewItem {
  /** Stays the same if the page is crawled again in the same run. */
  id: string;
  type: string;
  json: string;
}

export interface StoredItem extends NewItem {
  run: number;
}

export interface ItemBatch {
  items: StoredItem[];
  /** Where the next read starts. */
  cursor: string;
}

/** A task's committed items, in order. */
export interface ItemOutbox {
  /** Reads up to `limit` items past `cursor`, or from the start. */
  read(cursor: string | undefined, limit: number): Promise<ItemBatch>;
  /** Forgets the items up to `cursor`. */
  trim(cursor: string): Promise<void>;
}
