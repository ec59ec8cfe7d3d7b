import type { SkipListener } from '../frontier/frontier.js';
import { listOf } from '../frontier/redis/partition.js';
import { RedisFrontier } from '../frontier/redis/redis-frontier.js';
import { replicated } from '../frontier/redis/replication.js';
import type { RedisClient } from '../frontier/redis/scripts.js';
import type { Bundle } from '../spider/bundle.js';
import type { Params } from '../spider/context.js';
import { InputError } from '../spider/errors.js';
import { type ProcessInfo, type WorkerInfo, workersOf } from './fleet.js';
import { type ScriptName, scripts } from './scripts.js';

/** The version of everything that is kept in Redis. */
const FORMAT = 1;

const key = (name: string): string => `cc:{cluster}:${name}`;

/** What was submitted. This is a stored format: only add to it. */
export interface TaskRecord {
  id: number;
  name: string;
  /** The hash of its code. */
  bundle: string;
  params: Params;
  startKey: string;
  /** The hash tag of its keys. */
  tag: string;
  partitions: number;
  submittedAt: number;
  /** How long after its end it is deleted. */
  keepMs?: number;
  signature?: string;
}

export type { WorkerInfo };

export class NewerFormat extends InputError {
  constructor(format: number) {
    super(`this Redis holds store format ${format}, and this version reads ${FORMAT}; upgrade crawl-cluster`);
  }
}

export interface Chores {
  /** The task that each start key feeds. */
  feeds: [startKey: string, taskId: number][];
  expired: number[];
  deleting: TaskRecord[];
}

/** The cluster's list of tasks, their code and its workers. See `lua/include/registry.lua` for the keys. */
export class Registry {
  static async open(redis: RedisClient, owner?: string): Promise<Registry> {
    const format = Number(await redis.get(key('format')));
    if (format <= FORMAT) return new Registry(redis, owner);
    throw new NewerFormat(format);
  }

  private constructor(
    readonly redis: RedisClient,
    /** Names this process in the leases that it takes. */ private readonly owner?: string,
  ) {}

  frontierOf({ id, tag, partitions }: TaskRecord, onSkip?: SkipListener): RedisFrontier {
    return new RedisFrontier(this.redis, { task: id, tag, partitions }, onSkip, this.owner);
  }

  /** Whether a failover would keep all that this client has written to the registry. */
  replicated(): Promise<boolean> {
    return replicated(this.redis, key('format'));
  }

  nextId(): Promise<number> {
    return this.redis.incr(key('last-id'));
  }

  async register(record: TaskRecord, { code, sourceMap }: Bundle): Promise<void> {
    const { id, startKey, bundle } = record;
    await this.#run('register', { id, startKey, bundle, format: FORMAT }, JSON.stringify(record), code, sourceMap);
  }

  async find(id: number): Promise<TaskRecord | undefined> {
    const json = await this.redis.hget(key('tasks'), String(id));
    return json === null ? undefined : JSON.parse(json);
  }

  async newest(limit: number): Promise<TaskRecord[]> {
    const ids = await this.redis.zrevrange(key('task-ids'), 0, limit - 1);
    return (await Promise.all(ids.map((id) => this.find(Number(id))))).filter((record) => record !== undefined);
  }

  async bundle(hash: string): Promise<Bundle> {
    const { code = '', sourceMap = '' } = await this.redis.hgetall(key(`bundle:${hash}`));
    return { hash, code, sourceMap };
  }

  /** Whether this is the task that its start key feeds. */
  async isFed({ id, startKey }: TaskRecord): Promise<boolean> {
    return (await this.redis.hget(key('feeds'), startKey)) === String(id);
  }

  async feeds(): Promise<Chores['feeds']> {
    return Object.entries(await this.redis.hgetall(key('feeds'))).map(([startKey, id]) => [startKey, Number(id)]);
  }

  /** The tasks that may have work. */
  async activeIds(): Promise<number[]> {
    return (await this.redis.zrange(key('active'), '0', '-1')).map(Number);
  }

  async touch(id: number): Promise<void> {
    await this.#run('touch', { id });
  }

  async retire(id: number, touchedAt: number, expiresAt?: number): Promise<void> {
    await this.#run('retire', { id, touchedAt, expiresAt });
  }

  async stopFeeding({ id, startKey }: TaskRecord): Promise<void> {
    await this.#run('withdraw', { id, startKey });
  }

  /** Deletes a task and all its keys. If this is interrupted, a worker finishes it. */
  async delete(record: TaskRecord): Promise<void> {
    const { id, startKey, bundle } = record;
    await this.#run('withdraw', { id, startKey, bundle, delete: true });
    await this.frontierOf(record).destroy();
    await this.redis.hdel(key('deleting'), String(id));
  }

  async beat(
    info: ProcessInfo,
    timing: { aliveMs: number; choresEveryMs: number },
  ): Promise<{ active: Map<number, number>; chores?: Chores }> {
    const name = `${info.workerId}/${info.index}`;
    const reply = await this.#run('beat', { name, info: JSON.stringify(info), format: FORMAT, ...timing });
    const { active, chores, newerFormat } = JSON.parse(String(reply)) as {
      newerFormat?: number;
      active: Record<string, number>;
      chores?: { feeds: Record<string, number>; expired: string[]; deleting: string[] };
    };
    if (newerFormat) throw new NewerFormat(newerFormat);
    return {
      active: new Map(Object.entries(active).map(([id, touchedAt]) => [Number(id), touchedAt])),
      chores: chores && {
        feeds: Object.entries(chores.feeds),
        expired: listOf(chores.expired).map(Number),
        deleting: listOf(chores.deleting).map((json) => JSON.parse(json)),
      },
    };
  }

  async workers(): Promise<WorkerInfo[]> {
    return workersOf(((await this.#run('workers', {})) as string[]).map((json) => JSON.parse(json)));
  }

  #run(script: ScriptName, input: object, ...rest: string[]): Promise<unknown> {
    return scripts.run(this.redis, script, [key('format'), key('absent')], JSON.stringify(input), ...rest);
  }
}
