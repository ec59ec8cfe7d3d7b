import { onEveryMaster } from '../../redis/masters.js';
import { evenIfFull } from '../../redis/out-of-memory.js';
import { type RedisClient, Scripts } from '../../redis/scripts.js';
import type { StreamEntry } from '../../store/read-batches.js';
import { TaskGone } from '../../store/task-gone.js';
import { extended } from '../../util/objects.js';
import type { SkipListener } from '../frontier.js';
import { LUA_CONSTANTS } from './lua-constants.js';

type ScriptName =
  | 'add'
  | 'claim'
  | 'finish-run'
  | 'configure'
  | 'sync-partition'
  | 'commit'
  | 'control'
  | 'deliver'
  | 'follow'
  | 'doubt'
  | 'guesses'
  | 'history'
  | 'task-log'
  | 'kv'
  | 'renew'
  | 'shared-filter'
  | 'stage'
  | 'status'
  | 'upload'
  | 'usage'
  | 'warn'
  | 'maintain';

export const scripts = new Scripts<ScriptName>(new URL('lua/', import.meta.url), 'frontier', LUA_CONSTANTS);

/** What `reply` in `lua/include/task.lua` gives. */
type Reply<Result> = {
  result: Result;
  skipped?: [data: string, reason: string][];
  hasInbox?: boolean;
  anySent?: boolean;
};

/** Where a task lives in Redis. It is fixed when the task is submitted. */
export interface Address {
  task: number;
  /** The hash tag of its keys, less the partition number. */
  tag: string;
  partitions?: number;
}

/** The keys of a task that share one Cluster slot, and the scripts that change them. */
export class Partition {
  /** Whether the last script that this process ran left anything for the item stage to take. */
  hasInbox = false;
  /** Set when a script leaves outputs for other partitions. Whoever forwards them clears it. */
  hasTransit = false;
  /** How many partitions the task has. */
  readonly count: number;
  readonly #slot: string;
  readonly #prefix: string;

  constructor(
    readonly redis: RedisClient,
    private readonly address: Address,
    readonly index: number,
    private readonly onSkip?: SkipListener,
  ) {
    this.count = address.partitions ?? 1;
    this.#slot = `cc:{${address.tag}.${index}}:`;
    this.#prefix = `${this.#slot}${address.task}:`;
  }

  key(name: string): string {
    return this.#prefix + name;
  }

  async run<Result>(script: ScriptName, input: object, ...args: string[]): Promise<Result> {
    const keys = [this.key('state'), this.key('absent')];
    const explain = this.onSkip && true;
    const reply = await evenIfFull((full) =>
      scripts.run(this.redis, script, keys, luaJson(extended(input, { explain, full })), ...args),
    );
    if (typeof reply !== 'string') throw new TaskGone(`task ${this.address.task} was deleted`);
    const { result, skipped = [], hasInbox = false, anySent = false }: Reply<Result> = JSON.parse(reply);
    this.hasInbox = hasInbox;
    this.hasTransit ||= anySent;
    for (const [data, reason] of skipped) this.onSkip?.(data, reason);
    return result;
  }

  /** The messages of one of its streams that follow an id, or with none the latest. Oldest first. */
  async range(name: string, after: string | undefined, limit: number): Promise<[id: string, fields: string[]][]> {
    if (after !== undefined) return this.redis.xrange(this.key(name), `(${after}`, '+', 'COUNT', limit);
    return (await this.redis.xrevrange(this.key(name), '+', '-', 'COUNT', limit)).reverse();
  }

  /** The same, for a stream whose messages have one field. */
  async entries(name: string, after: string | undefined, limit: number): Promise<StreamEntry[]> {
    return (await this.range(name, after, limit)).map(([cursor, [, json = '']]) => ({ cursor, json }));
  }

  /** The tasks that have joined the filter of this hash tag. */
  async sharedFilterTasks(): Promise<number[]> {
    return (await this.redis.smembers(`${this.#slot}shared:members`)).map(Number);
  }

  /** Deletes every key, and a shared filter with its last task. The state goes first, which stops all scripts. */
  async destroy(): Promise<void> {
    await this.redis.unlink(this.key('state'));
    const founder = await this.run<string | false>('shared-filter', { task: this.address.task });
    if (founder) await this.#deleteAll(`${this.#slot}shared:${founder}:`);
    await this.#deleteAll(this.#prefix);
  }

  async #deleteAll(prefix: string): Promise<void> {
    await onEveryMaster(this.redis, async (master) => {
      for await (const keys of master.scanStream({ match: `${prefix}*`, count: 250 })) {
        if (keys.length) await this.redis.unlink(keys);
      }
    });
  }
}

/** Lua's JSON decoder refuses half of a surrogate pair, which scraped text may well hold. */
export function luaJson(value: object): string {
  const json = JSON.stringify(value);
  if (!json.includes('\\ud')) return json;
  return JSON.stringify(value, (_, member) => (typeof member === 'string' ? Buffer.from(member).toString() : member));
}

/** Lua encodes an empty list as an object. */
export function decodeList<Member>(encoded: Member[] | Record<string, never>): Member[] {
  return Array.isArray(encoded) ? encoded : [];
}
