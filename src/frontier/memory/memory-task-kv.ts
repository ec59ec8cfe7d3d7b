import type { TaskKv } from '../../store/task-kv.js';
import type { Table, Tables } from './tables.js';

export function bookOf(tables: Tables, name: string): Table<string> {
  return tables.table(`notes:${name}`);
}

export class MemoryTaskKv implements TaskKv {
  constructor(private readonly tables: Tables) {}

  async get(book: string, keys: readonly string[]): Promise<(string | undefined)[]> {
    return keys.map((key) => this.#book(book).get(key));
  }

  async all(book: string): Promise<Record<string, string>> {
    return Object.fromEntries(this.#book(book).rows);
  }

  async set(book: string, values: Record<string, string | null>): Promise<void> {
    for (const [key, value] of Object.entries(values)) {
      if (value === null) this.#book(book).delete(key);
      else this.#book(book).set(key, value);
    }
    this.tables.endStep();
  }

  async swap(book: string, key: string, expected: string | undefined, next: string): Promise<boolean> {
    const current = this.#book(book).get(key);
    if (current !== expected) return current === next;
    await this.set(book, { [key]: next });
    return true;
  }

  #book(name: string): Table<string> {
    return bookOf(this.tables, name);
  }
}
