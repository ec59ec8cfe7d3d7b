import type { Shelf } from './shelf.js';

export class MemoryShelf implements Shelf {
  readonly #values = new Map<string, { value: string; expiresAt: number }>();

  async get(key: string): Promise<string | undefined> {
    return this.#read(key);
  }

  async set(key: string, value: string, ttlMs: number): Promise<void> {
    this.#values.set(key, { value, expiresAt: Date.now() + ttlMs });
  }

  async take(key: string, value: string, ttlMs: number): Promise<boolean> {
    const held = this.#read(key);
    if (held === undefined) await this.set(key, value, ttlMs);
    return (held ?? value) === value;
  }

  async delete(key: string): Promise<void> {
    this.#values.delete(key);
  }

  #read(key: string): string | undefined {
    const held = this.#values.get(key);
    return held && held.expiresAt > Date.now() ? held.value : undefined;
  }
}
