import { Redis } from 'ioredis';
import type { Logger } from 'pino';
import { until } from '../fetch/deadline.js';
import type { RedisClient } from '../frontier/redis/scripts.js';
import { InputError, messageOf } from '../spider/errors.js';
import { redacted } from '../spider/secret.js';
import { parseRedisUrl } from './redis-url.js';

/** Connects, or fails within seconds with one clear line. Once connected, the client rides out outages. */
export async function openRedis(text: string, log: Logger): Promise<RedisClient> {
  const { url, options } = parseRedisUrl(text);
  const redis = new Redis(url.href, {
    ...options,
    protocol: 2,
    lazyConnect: true,
    enableAutoPipelining: true,
    maxRetriesPerRequest: null,
    retryStrategy: (tries) => Math.min(tries * 100, 1000),
  });
  const failed = new AbortController();
  redis.on('error', (error) => failed.abort(error));
  const timer = setTimeout(() => failed.abort(new Error('no answer')), options.connectTimeout);
  try {
    await until(
      [failed.signal],
      redis.connect().then(() => redis.ping()),
    );
  } catch (error) {
    redis.disconnect();
    const cause = messageOf(failed.signal.reason ?? error);
    const fix = /NOAUTH|WRONGPASS|password/i.test(cause)
      ? 'put the right password in the URL, as in redis://:password@host:6379'
      : 'start it, or name yours with --redis or CRAWL_CLUSTER_REDIS';
    throw new InputError(`can't use Redis at ${redacted(url.href)} (${cause}); ${fix}`);
  } finally {
    clearTimeout(timer);
  }
  logOutages(redis, log);
  return redis;
}

function logOutages(redis: RedisClient, log: Logger): void {
  let down = false;
  redis.on('reconnecting', () => {
    if (!down) log.warn('lost the connection to Redis; waiting for it to return');
    down = true;
  });
  redis.on('ready', () => {
    if (down) log.info('Redis is back');
    down = false;
  });
}
