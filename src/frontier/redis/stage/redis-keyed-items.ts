import type { KeyedItem, KeyedItems } from '../../../store/stage/keyed-items.js';
import { readHashes } from '../hash-cursor.js';
import type { Partition } from '../partition.js';
import { KNOWN } from './stage-tables.js';

const HASHES = ['item-keys', 'known'];

export class RedisKeyedItems implements KeyedItems {
  constructor(private readonly leader: Partition) {}

  async *keys(): AsyncIterable<string[]> {
    for await (const entries of readHashes([this.leader], HASHES)) yield entries.map(({ field }) => field);
  }

  async get(keys: string[]): Promise<KeyedItem[]> {
    const reads = HASHES.map((hash) => ['hmget', this.leader.key(hash), ...keys]);
    const replies = (await this.leader.redis.multi(reads).exec()) ?? [];
    const [contents = [], knowns = []] = replies.map(([error, texts]) => {
      if (error) throw error;
      return texts as (string | null)[];
    });
    return knowns.map((text, at) => ({
      content: contents[at] ?? undefined,
      known: text ? KNOWN.decode(text) : undefined,
    }));
  }
}
