import { KV_PREFIX, type TaskKv } from '../../store/task-kv.js';
import type { Table, Tables } from './tables.js';

export function namespaceOf(tables: Tables, name: string): Table<string> {
  return tables.table(KV_PREFIX + name);
}

export class MemoryTaskKv implements TaskKv {
  constructor(private readonly tables: Tables) {}

  async get(namespace: string, keys: readonly string[]): Promise<(string | undefined)[]> {
    return keys.map((key) => this.#namespace(namespace).get(key));
  }

  async all(namespace: string): Promise<Record<string, string>> {
    return Object.fromEntries(this.#namespace(namespace).rows);
  }

  async set(namespace: string, values: Record<string, string | null>): Promise<void> {
    for (const [key, value] of Object.entries(values)) {
      if (value === null) this.#namespace(namespace).delete(key);
      else this.#namespace(namespace).set(key, value);
    }
    this.tables.endStep();
  }

  async swap(namespace: string, key: string, expected: string | undefined, next: string): Promise<boolean> {
    const current = this.#namespace(namespace).get(key);
    if (current !== expected) return current === next;
    await this.set(namespace, { [key]: next });
    return true;
  }

  #namespace(name: string): Table<string> {
    return namespaceOf(this.tables, name);
  }
}
