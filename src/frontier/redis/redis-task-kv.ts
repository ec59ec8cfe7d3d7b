import { KV_PREFIX, type TaskKv } from '../../store/task-kv.js';
import type { Partition } from './partition.js';

export class RedisTaskKv implements TaskKv {
  constructor(private readonly leader: Partition) {}

  async get(namespace: string, keys: readonly string[]): Promise<(string | undefined)[]> {
    if (!keys.length) return [];
    const values = await this.leader.redis.hmget(this.leader.key(KV_PREFIX + namespace), ...keys);
    return values.map((value) => value ?? undefined);
  }

  all(namespace: string): Promise<Record<string, string>> {
    return this.leader.redis.hgetall(this.leader.key(KV_PREFIX + namespace));
  }

  async set(namespace: string, values: Record<string, string | null>): Promise<void> {
    await this.leader.run('kv', { namespace, values });
  }

  swap(namespace: string, key: string, expected: string | undefined, next: string): Promise<boolean> {
    return this.leader.run('kv', { namespace, values: { [key]: next }, swap: { key, expected } });
  }
}
