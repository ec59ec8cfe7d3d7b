import type { RobotsRules } from './rules.js';

const MAX_SIZE = 8 * 2 ** 20;
/** What an entry counts for besides its text, which bounds the number of empty ones. */
const ENTRY_SIZE = 500;

/** Parsed rules, within a bound on their total size. The oldest go first. */
export class RulesCache {
  readonly #entries = new Map<string, { rules: RobotsRules; endsAt: number }>();
  #size = 0;

  get(key: string): RobotsRules | undefined {
    const entry = this.#entries.get(key);
    return entry && entry.endsAt > Date.now() ? entry.rules : undefined;
  }

  set(key: string, rules: RobotsRules, ttlMs: number): RobotsRules {
    this.#delete(key);
    this.#entries.set(key, { rules, endsAt: Date.now() + ttlMs });
    this.#size += rules.size + ENTRY_SIZE;
    for (const oldest of this.#entries.keys()) {
      if (this.#size <= MAX_SIZE) break;
      this.#delete(oldest);
    }
    return rules;
  }

  #delete(key: string): void {
    const entry = this.#entries.get(key);
    if (entry) this.#size -= entry.rules.size + ENTRY_SIZE;
    this.#entries.delete(key);
  }
}
