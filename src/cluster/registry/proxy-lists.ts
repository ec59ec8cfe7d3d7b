import type { RedisClient } from '../../redis/scripts.js';
import { key } from './scripts.js';

/** The cluster's named lists of proxy URLs. */
export class ProxyLists {
  constructor(private readonly redis: RedisClient) {}

  /** A counter that is raised after each change. Read it before the lists, so that no change is missed. */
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

  /** The version is not raised, so workers that have loaded the list keep using it. */
  async remove(name: string): Promise<void> {
    await this.redis.hdel(key('proxy-lists'), name);
  }
}
