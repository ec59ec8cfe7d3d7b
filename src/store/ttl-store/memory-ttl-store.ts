import type { TtlStore } from './ttl-store.js';

const FIRST_SWEEP_AT = 1000;

export class MemoryTtlStore implements TtlStore {
  readonly #values = new Map<string, { value: string; expiresAt: number }>();
  #sweepAt = FIRST_SWEEP_AT;

  async get(key: string): Promise<string | undefined> {
    return this.#read(key);
  }

  async set(key: string, value: string, ttlMs: number): Promise<void> {
    if (this.#values.size >= this.#sweepAt) this.#sweep();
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

  /** Deletes expired values. Without this, a broad crawl would keep the robots.txt of every site that it has seen. */
  #sweep(): void {
    for (const key of this.#values.keys()) if (this.#read(key) === undefined) this.#values.delete(key);
    this.#sweepAt = Math.max(FIRST_SWEEP_AT, 2 * this.#values.size);
  }

  #read(key: string): string | undefined {
    const held = this.#values.get(key);
    return held && held.expiresAt > Date.now() ? held.value : undefined;
  }
}
