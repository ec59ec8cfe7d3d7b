import type { Command, Redis } from 'ioredis';
import { nodeAt, slotOf } from './masters.js';
import type { RedisClient } from './scripts.js';

const WAIT_MS = 1000;
/** How long a master that had no replica is taken to have none. */
const ALONE_MS = 1000;
/** The same, when finding out takes a whole WAIT. */
const ALONE_UNSEEN_MS = 10_000;

/** What one client knows of its masters. WAIT speaks only for the connection that it is sent on. */
class Masters {
  /** Connections lost, by the node's address. A single server or Sentinel has one, named ''. */
  readonly #losses = new Map<string, number>();
  /** For each slot, the master and the count of losses when this client began to write to it. */
  readonly #began = new Map<number, string>();
  /** Slots whose master changed, and that were sent nothing since. Asking again must not turn a no into a yes. */
  readonly #doubted = new Set<number>();
  /** Infinity for a master that has a replica; for others, the time at which to look again. */
  readonly #known = new WeakMap<Redis, number>();

  constructor(private readonly redis: RedisClient) {
    const lose = (node: string): unknown => this.#losses.set(node, (this.#losses.get(node) ?? 0) + 1);
    if (redis.isCluster) redis.on('-node', ({ options }: Redis) => lose(`${options.host}:${options.port}`));
    else redis.on('close', () => lose(''));
    const send = redis.sendCommand.bind(redis);
    redis.sendCommand = (command: Command, ...rest: never[]) => {
      const slot = command.getSlot();
      if (slot !== null && (this.#doubted.delete(slot) || !this.#began.has(slot)))
        this.#began.set(slot, this.#mark(slot));
      return send(command, ...rest);
    };
  }

  async replicated(slot: number): Promise<boolean> {
    const { redis } = this;
    const mark = this.#mark(slot);
    if ((this.#began.get(slot) ?? mark) !== mark) this.#doubted.add(slot);
    const master = 'slots' in redis ? nodeAt(redis, redis.slots[slot]?.[0]) : redis;
    if (this.#doubted.has(slot) || !master) return false;
    const confirmed = await this.#confirm(master).catch((error) => {
      if (redis.status === 'end' || /NOPERM/.test(String(error))) throw error;
      return false;
    });
    return confirmed && mark === this.#mark(slot) && master.status === 'ready';
  }

  #mark(slot: number): string {
    const master = 'slots' in this.redis ? (this.redis.slots[slot]?.[0] ?? '') : '';
    return `${master} ${this.#losses.get(master) ?? 0}`;
  }

  async #confirm(master: Redis): Promise<boolean> {
    const known = this.#known.get(master) ?? 0;
    if (known === Number.POSITIVE_INFINITY) {
      if (await master.wait(1, WAIT_MS)) return true;
      this.#known.delete(master);
      return false;
    }
    if (Date.now() < known) return true;
    const info = await master.info('replication').catch((error) => {
      if (!/NOPERM|unknown command/.test(String(error))) throw error;
    });
    if (info?.includes('role:slave')) return false;
    const canFailOver = this.redis.isCluster || Boolean(master.options.sentinels);
    const followed =
      info === undefined ? canFailOver && (await master.wait(1, WAIT_MS)) > 0 : /state=online/.test(info);
    const aloneMs = info === undefined ? ALONE_UNSEEN_MS : ALONE_MS;
    this.#known.set(master, followed ? Number.POSITIVE_INFINITY : Date.now() + aloneMs);
    return !followed || this.#confirm(master);
  }
}

const watched = new WeakMap<RedisClient, Masters>();

/** Starts to note changes of master. Call it before the client's first write. */
export function watchMasters(redis: RedisClient): Masters {
  const masters = watched.get(redis) ?? new Masters(redis);
  watched.set(redis, masters);
  return masters;
}

/**
 * Waits until a replica has what this client wrote to `key`'s master, so that a failover keeps it.
 * Returns false if there is a replica and it did not confirm in time, or if its connection was lost or the master
 * changed since it began to write to that slot. The write may then be gone: the answer stays no until it is made again.
 */
export function replicated(redis: RedisClient, key: string): Promise<boolean> {
  return watchMasters(redis).replicated(slotOf(key));
}
