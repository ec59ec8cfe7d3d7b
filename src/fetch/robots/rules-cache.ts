import { LRUCache } from 'lru-cache';
import type { RobotsRules } from './rules.js';

const KEEP_MS = 600_000;
const MAX_SIZE = 8 * 2 ** 20;
/** What an entry counts for besides its text, which bounds the number of empty ones. */
const ENTRY_SIZE = 500;

/** One process's parsed rules, within a bound on their total size. */
export function createRulesCache(): LRUCache<string, RobotsRules> {
  return new LRUCache({ maxSize: MAX_SIZE, sizeCalculation: ({ size }) => size + ENTRY_SIZE, ttl: KEEP_MS });
}
