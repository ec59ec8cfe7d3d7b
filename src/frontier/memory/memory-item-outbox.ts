import type { ItemBatch, ItemOutbox, StoredItem } from '../item-outbox.js';
import type { Table, Tables } from './tables.js';

/** Items are numbered from 1, and a cursor is the number of the last one read. */
export class MemoryItemOutbox implements ItemOutbox {
  readonly #items: Table<StoredItem>;
  readonly #marks: Table<number>;

  constructor(private readonly tables: Tables) {
    this.#items = tables.table('items');
    this.#marks = tables.table('item-marks');
  }

  append(item: StoredItem): void {
    const number = (this.#marks.get('last') ?? 0) + 1;
    this.#marks.set('last', number);
    this.#items.set(String(number), item);
  }

  async read(cursor: string | undefined, limit: number): Promise<ItemBatch> {
    const after = Math.max(Number(cursor ?? 0), this.#marks.get('trimmed') ?? 0);
    const length = Math.min(limit, (this.#marks.get('last') ?? 0) - after);
    const items = Array.from({ length }, (_, index) => this.#items.get(String(after + index + 1)) ?? []).flat();
    return { items, cursor: String(after + length) };
  }

  async trim(cursor: string): Promise<void> {
    const trimmed = this.#marks.get('trimmed') ?? 0;
    if (Number(cursor) <= trimmed) return;
    for (let number = trimmed + 1; number <= Number(cursor); number++) this.#items.delete(String(number));
    this.#marks.set('trimmed', Number(cursor));
    this.tables.endStep();
  }
}
