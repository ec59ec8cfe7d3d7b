import type { Command, Redis } from 'ioredis';
import type { Logger } from 'pino';
import { Unavailable } from '../util/errors.js';
import { hashSlot, nodeAt } from './masters.js';
import { unlessRefused } from './refusal.js';
import type { RedisClient } from './scripts.js';

const WAIT_MS = 1000;
const WAIT_TRIES = 5;
/** How long to assume that a master with no replica still has none. */
const NO_REPLICA_MS = 1000;
/** The same where INFO is denied, so that finding out takes a whole WAIT. */
const NO_REPLICA_WITHOUT_INFO_MS = 10_000;
/** How long to assume that a master which refused WAIT still would. */
const NO_WAIT_MS = 60_000;

/**
 * Tracks the masters that one client writes to. WAIT confirms only the writes of the connection that it is sent on, so
 * a lost connection or a new master leaves earlier writes unconfirmed.
 */
class ReplicationWatcher {
  /** Connections lost, by the node's address. A single server or Sentinel has one, named ''. */
  readonly #losses = new Map<string, number>();
  /** For each slot, its master and that master's count of lost connections when this client began to write to it. */
  readonly #identityAtFirstWrite = new Map<number, string>();
  /** Slots whose master changed, and that have not been written to since. They stay unconfirmed however often asked. */
  readonly #unconfirmed = new Set<number>();
  /** Infinity for a master that has a replica; for others, the time at which to look again. */
  readonly #known = new WeakMap<Redis, number>();
  #warned = false;

  constructor(
    private readonly redis: RedisClient,
    private readonly log?: Logger,
  ) {
    const lose = (node: string): unknown => this.#losses.set(node, (this.#losses.get(node) ?? 0) + 1);
    if (redis.isCluster) redis.on('-node', ({ options }: Redis) => lose(`${options.host}:${options.port}`));
    else redis.on('close', () => lose(''));
    const send = redis.sendCommand.bind(redis);
    redis.sendCommand = (command: Command, ...rest: never[]) => {
      const slot = command.getSlot();
      if (slot !== null && (this.#unconfirmed.delete(slot) || !this.#identityAtFirstWrite.has(slot)))
        this.#identityAtFirstWrite.set(slot, this.#identity(slot));
      return send(command, ...rest);
    };
  }

  async replicated(slot: number): Promise<boolean> {
    const identity = this.#identity(slot);
    if ((this.#identityAtFirstWrite.get(slot) ?? identity) !== identity) this.#unconfirmed.add(slot);
    return !this.#unconfirmed.has(slot) && this.#replicatedOn(slot, identity);
  }

  /** Returns a check like `replicated`, for only what is written to the slot from now on. */
  watch(slot: number): () => Promise<boolean> {
    const identity = this.#identity(slot);
    return () => this.#replicatedOn(slot, identity);
  }

  async #replicatedOn(slot: number, identity: string): Promise<boolean> {
    const { redis } = this;
    const master = 'slots' in redis ? nodeAt(redis, redis.slots[slot]?.[0]) : redis;
    if (!master || identity !== this.#identity(slot)) return false;
    const confirmed = await this.#confirm(master).catch((error) => {
      if (redis.status === 'end') throw error;
      return false;
    });
    return confirmed && identity === this.#identity(slot) && master.status === 'ready';
  }

  #identity(slot: number): string {
    const master = 'slots' in this.redis ? (this.redis.slots[slot]?.[0] ?? '') : '';
    return `${master} ${this.#losses.get(master) ?? 0}`;
  }

  async #confirm(master: Redis): Promise<boolean> {
    const known = this.#known.get(master) ?? 0;
    if (known === Number.POSITIVE_INFINITY) {
      const replicas = await unlessRefused(master.wait(1, WAIT_MS));
      if (replicas === undefined) return this.#goOnWithoutWait(master);
      if (replicas) return true;
      this.#known.delete(master);
      return false;
    }
    if (Date.now() < known) return true;
    const info = await unlessRefused(master.info('replication'));
    if (info?.includes('role:slave')) return false;
    const canFailOver = this.redis.isCluster || Boolean(master.options.sentinels);
    const hasReplica =
      info === undefined
        ? canFailOver && (await unlessRefused(master.wait(1, WAIT_MS))) !== 0
        : /state=online/.test(info);
    const recheckMs = info === undefined ? NO_REPLICA_WITHOUT_INFO_MS : NO_REPLICA_MS;
    this.#known.set(master, hasReplica ? Number.POSITIVE_INFINITY : Date.now() + recheckMs);
    return !hasReplica || this.#confirm(master);
  }

  #goOnWithoutWait(master: Redis): true {
    if (!this.#warned) {
      this.log?.warn(
        'Redis refuses WAIT, so no replica confirms a write, and a failover may lose a task just submitted, or URLs ' +
          'just pushed or passed between partitions; if an ACL denies it, grant +wait',
      );
    }
    this.#warned = true;
    this.#known.set(master, Date.now() + NO_WAIT_MS);
    return true;
  }
}

/** A client keeps its own watcher, as it keeps its scripts. */
type WatchedClient = RedisClient & { replicationWatcher?: ReplicationWatcher };

/** Starts to track changes of master. Call it before the client's first write. */
export function watchMasters(redis: WatchedClient, log?: Logger): ReplicationWatcher {
  redis.replicationWatcher ??= new ReplicationWatcher(redis, log);
  return redis.replicationWatcher;
}

/**
 * Waits until a replica has what this client wrote to `key`'s master, so that a failover keeps it. Returns false if a
 * replica did not confirm in time. Also returns false if the connection was lost or the master changed since the client
 * began to write to that slot. The write may then be gone, so the result stays false until it is repeated.
 * A server that refuses WAIT is taken at its own word.
 */
export function replicated(redis: RedisClient, key: string): Promise<boolean> {
  return watchMasters(redis).replicated(hashSlot(key));
}

/** Gives a slow replica several tries, and then throws. */
export async function confirmReplicated(isReplicated: () => Promise<boolean>, consequence: string): Promise<void> {
  for (let tries = 0; tries < WAIT_TRIES; tries++) if (await isReplicated()) return;
  throw new Unavailable(
    `no Redis replica confirmed the write, or the connection was lost, so ${consequence}; check Redis, then try again`,
  );
}

/** Runs `write`, and returns only once a failover would keep what it wrote to the masters of `keys`. */
export async function writeDurably<Result>(
  redis: RedisClient,
  keys: string[],
  consequence: string,
  write: () => Promise<Result>,
): Promise<Result> {
  // An outage or a failover that came before the write puts nothing in doubt, so each master answers first.
  await Promise.all(keys.map((key) => redis.exists(key)));
  const checks = keys.map((key) => watchMasters(redis).watch(hashSlot(key)));
  const result = await write();
  for (const check of checks) await confirmReplicated(check, consequence);
  return result;
}

/**
 * Whether a failover keeps a message that was read from a stream. A master that has been replaced may answer for a
 * moment, with messages that its successor lacks. Their ids may be the later ones, so a cursor or a receipt that took
 * such an id would skip the successor's messages.
 */
export async function isDurable(redis: RedisClient, stream: string, id: string): Promise<boolean> {
  return (await replicated(redis, stream)) && (await redis.xrange(stream, id, id)).length > 0;
}
