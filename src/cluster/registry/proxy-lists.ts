import type { RedisClient } from '../../redis/scripts.js';
import { key } from './scripts.js';

/** The cluster's named lists of proxy URLs. */
export class ProxyLists {
  constructor(private readonly redis: RedisClient) {}

  /** It changes after the lists do, so read it before them. */
  async version(): Promise<number> {
    return Number(await this.redis.get(key('proxy-lists-version')));
  }

  async all(): Promise<Record<string, string[]>> {
    const lists = Object.entries(await this.redis.hgetall(key('proxy-lists')));
    return Object.fromEntries(lists.map(([name, json]) => [name, JSON.parse(json)]));
  }

  async set(name: string, urls: string[]): Promise<void> {
    await this.redis.hset(key('proxy-lists'), name, JSON.stringify(urls));
    await this.redis.incr(key('proxy-lists-version'));
  }

  /** Workers are not told, so those that have the list go on with it. */
  async remove(name: string): Promise<void> {
    await this.redis.hdel(key('proxy-lists'), name);
  }
}
