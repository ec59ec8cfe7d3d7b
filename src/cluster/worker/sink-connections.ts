import type { Logger } from 'pino';
import { SqlPools } from '../../items/sinks/sql/pools.js';
import type { RedisClient } from '../../redis/scripts.js';

/** The client is loaded only now, so that a `run` with no such sink starts sooner. */
export async function openSinkRedis(url: string, log: Logger): Promise<RedisClient> {
  const { openRedis } = await import('../../redis/connection.js');
  return openRedis(url, log, { anyVersion: true });
}

/** The Redis connections that sinks ask for: one for each URL, opened on first need. */
export class SinkConnections {
  /** Each pool closes with the last sink that used it. */
  readonly sqlPools = new SqlPools();
  readonly #open = new Map<string | undefined, Promise<RedisClient>>();

  constructor(
    private readonly clusterRedis: () => Promise<RedisClient>,
    private readonly log: Logger,
  ) {}

  readonly get = (url?: string): Promise<RedisClient> => {
    const opening = this.#open.get(url) ?? (url === undefined ? this.clusterRedis() : openSinkRedis(url, this.log));
    this.#open.set(url, opening);
    opening.catch(() => this.#open.delete(url));
    return opening;
  };

  /** Leaves the cluster's own connection to its owner. */
  close(): void {
    for (const [url, opening] of this.#open) {
      if (url !== undefined) opening.then((redis) => redis.disconnect()).catch(() => {});
    }
  }
}
