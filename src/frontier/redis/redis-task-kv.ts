import type { TaskKv } from '../../store/task-kv.js';
import type { Partition } from './partition.js';

export class RedisTaskKv implements TaskKv {
  constructor(private readonly home: Partition) {}

  async get(book: string, keys: readonly string[]): Promise<(string | undefined)[]> {
    if (!keys.length) return [];
    const values = await this.home.redis.hmget(this.home.key(`notes:${book}`), ...keys);
    return values.map((value) => value ?? undefined);
  }

  all(book: string): Promise<Record<string, string>> {
    return this.home.redis.hgetall(this.home.key(`notes:${book}`));
  }

  async set(book: string, values: Record<string, string | null>): Promise<void> {
    await this.home.run('note', { book, values });
  }

  swap(book: string, key: string, expected: string | undefined, next: string): Promise<boolean> {
    return this.home.run('note', { book, values: { [key]: next }, swap: { key, expected } });
  }
}
