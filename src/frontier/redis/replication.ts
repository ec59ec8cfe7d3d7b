import type { Redis } from 'ioredis';
import type { RedisClient } from './scripts.js';

const WAIT_MS = 1000;

/** The connection to the master that holds `key`. */
export async function masterOf(redis: RedisClient, key: string): Promise<Redis> {
  if (!('slots' in redis)) return redis;
  const address = redis.slots[await redis.cluster('KEYSLOT', key)]?.[0];
  const master = redis.nodes('master').find(({ options }) => `${options.host}:${options.port}` === address);
  if (!master) throw new Error(`no Redis Cluster node is known to hold ${key}`);
  return master;
}

/**
 * Waits until a replica has what this client wrote to `key`'s master, so that a failover keeps it.
 * Returns false if there is a replica and it did not confirm in time.
 */
export async function replicated(redis: RedisClient, key: string): Promise<boolean> {
  const master = await masterOf(redis, key);
  if (!/state=online/.test(await master.info('replication'))) return true;
  return (await master.wait(1, WAIT_MS)) > 0;
}
