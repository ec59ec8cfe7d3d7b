import { onEveryMaster } from '../../redis/masters.js';
import type { RedisClient } from '../../redis/scripts.js';
import type { TtlStore } from './ttl-store.js';

/** The TTL store is stored as "shelf". */
const PREFIX = 'cc:shelf:';

export class RedisTtlStore implements TtlStore {
  constructor(private readonly redis: RedisClient) {}

  async get(key: string): Promise<string | undefined> {
    return (await this.redis.get(PREFIX + key)) ?? undefined;
  }

  async set(key: string, value: string, ttlMs: number): Promise<void> {
    await this.redis.set(PREFIX + key, value, 'PX', Math.ceil(ttlMs));
  }

  async take(key: string, value: string, ttlMs: number): Promise<boolean> {
    const taken = await this.redis.set(PREFIX + key, value, 'PX', Math.ceil(ttlMs), 'NX');
    return taken !== null || (await this.get(key)) === value;
  }

  async delete(key: string): Promise<void> {
    await this.redis.unlink(PREFIX + key);
  }

  /** Deletes every key that starts with `prefix`, which holds no glob characters. Returns how many there were. */
  async clear(prefix: string): Promise<number> {
    let deleted = 0;
    await onEveryMaster(this.redis, async (node) => {
      for await (const keys of node.scanStream({ match: `${PREFIX}${prefix}*`, count: 1000 })) {
        // One by one, since they are in different Cluster slots.
        for (const count of await Promise.all((keys as string[]).map((key) => this.redis.unlink(key))))
          deleted += count;
      }
    });
    return deleted;
  }
}
