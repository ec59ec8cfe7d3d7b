import type { SkipListener } from '../../frontier/frontier.js';
import { decodeList } from '../../frontier/redis/partition.js';
import { RedisFrontier } from '../../frontier/redis/redis-frontier.js';
import { RdbSaver } from '../../redis/rdb-saver.js';
import { writeDurably } from '../../redis/replication.js';
import type { RedisClient } from '../../redis/scripts.js';
import { checkScripts } from '../../redis/server-checks.js';
import type { Bundle } from '../../spider/bundle.js';
import { TaskGone } from '../../store/task-gone.js';
import { InputError, NotFound } from '../../util/errors.js';
import { ScheduleStore, type StartPlan } from '../scheduling/schedule-store.js';
import { Deployments } from './deployments.js';
import { groupByWorker, type ProcessInfo, type WorkerInfo } from './fleet.js';
import { ProxyLists } from './proxy-lists.js';
import { key, runScript } from './scripts.js';
import { StartKey } from './start-key.js';
import type { TaskRecord } from './task-record.js';

/** The version of everything that is kept in Redis. */
const FORMAT = 2;

export class NewerFormatError extends InputError {
  constructor(format: number) {
    super(`this Redis holds store format ${format}, and this version reads ${FORMAT}; upgrade crawl-cluster`);
  }
}

export interface MaintenanceWork {
  /** The task that each start key feeds. */
  feeds: [startKey: string, taskId: number][];
  /** Counts the times that maintenance has run, in whichever process. */
  round: number;
  expired: number[];
  /** Whether a schedule is due, or a task waits for its parents. */
  startsPending: boolean;
  /** How many requests to revise a task are waiting. */
  revisions: number;
  deleting: TaskRecord[];
}

/** The cluster's list of tasks, their code and its workers. See `lua/include/registry.lua` for the keys. */
export class Registry {
  readonly scheduleStore: ScheduleStore;
  readonly proxyLists: ProxyLists;
  readonly deployments: Deployments;
  readonly rdbSaver: RdbSaver;

  static async open(redis: RedisClient, owner?: string): Promise<Registry> {
    const [stored] = await Promise.all([redis.get(key('format')), checkScripts(redis, key('format'))]);
    const format = Number(stored);
    if (format <= FORMAT) return new Registry(redis, owner);
    throw new NewerFormatError(format);
  }

  private constructor(
    readonly redis: RedisClient,
    /** Identifies this process in its leases. */
    private readonly owner?: string,
  ) {
    this.scheduleStore = new ScheduleStore(redis);
    this.proxyLists = new ProxyLists(redis);
    this.deployments = new Deployments(redis);
    this.rdbSaver = new RdbSaver(redis);
  }

  openFrontier({ id, tag, partitions }: TaskRecord, onSkip?: SkipListener): RedisFrontier {
    return new RedisFrontier(this.redis, { task: id, tag, partitions }, onSkip, this.owner);
  }

  /** Runs `write`, and returns only once a failover would keep what it wrote to the registry, and beside `keys`. */
  durably<Result>(consequence: string, write: () => Promise<Result>, keys: string[] = []): Promise<Result> {
    return writeDurably(this.redis, [key('format'), ...keys], consequence, write);
  }

  /** The same for a command to a task. The first partition takes it, and the others follow. */
  change<Result>(record: TaskRecord, write: () => Promise<Result>): Promise<Result> {
    const keys = this.openFrontier(record).stateKeys.slice(0, 1);
    return this.durably(`a failover may undo this command to task ${record.id}`, write, keys);
  }

  nextId(): Promise<number> {
    return this.redis.incr(key('last-id'));
  }

  async register(record: TaskRecord, { code, sourceMap }: Bundle, startPlan: StartPlan): Promise<void> {
    const input = { ...startPlan, format: FORMAT };
    await runScript(this.redis, 'register', input, JSON.stringify(record), code, sourceMap);
    this.rdbSaver.request();
  }

  /** Stores the next revision of a record. Returns false if another client stored one first, or the task is gone. */
  async revise(record: TaskRecord, { code, sourceMap }: Bundle): Promise<boolean> {
    const revised = await runScript(this.redis, 'revise', { id: record.id }, JSON.stringify(record), code, sourceMap);
    this.rdbSaver.request();
    return revised === 1;
  }

  async get(id: number): Promise<TaskRecord> {
    const record = await this.find(id);
    if (record) return record;
    throw new NotFound(`there is no task ${id}; "crawl-cluster stat" lists the tasks`);
  }

  async newestNamed(name: string): Promise<TaskRecord | undefined> {
    const [id] = await this.redis.zrevrange(key(`named:${name}`), 0, 0);
    return id === undefined ? undefined : this.find(Number(id));
  }

  async listDependants(id: number): Promise<number[]> {
    return (await this.redis.smembers(key(`dependants:${id}`))).map(Number);
  }

  async find(id: number): Promise<TaskRecord | undefined> {
    const json = await this.redis.hget(key('tasks'), String(id));
    return json === null ? undefined : JSON.parse(json);
  }

  countTasks(): Promise<number> {
    return this.redis.zcard(key('task-ids'));
  }

  /** Newest first. */
  async newestIds(limit: number, below = Number.MAX_SAFE_INTEGER): Promise<number[]> {
    return (await this.redis.zrevrangebyscore(key('task-ids'), `(${below}`, '-inf', 'LIMIT', 0, limit)).map(Number);
  }

  /** Visits tasks all at once, and gives what it found. A task that is deleted, before or meanwhile, gives nothing. */
  async visit<Found>(ids: Iterable<number>, use: (record: TaskRecord) => Promise<Found | undefined>): Promise<Found[]> {
    const visits = [...new Set(ids)].map(async (id) => {
      const record = await this.find(id);
      return record && use(record).catch((error) => (error instanceof TaskGone ? undefined : Promise.reject(error)));
    });
    return (await Promise.all(visits)).filter((found) => found !== undefined);
  }

  async bundle(hash: string): Promise<Bundle> {
    const { code = '', sourceMap = '' } = await this.redis.hgetall(key(`bundle:${hash}`));
    return { hash, code, sourceMap };
  }

  /** Whether URLs pushed to the task's start key go to this task, and not to a newer one with the same key. */
  async isFed(record: TaskRecord): Promise<boolean> {
    return (await this.findFedTask(record)) === record.id;
  }

  /** The task that URLs go to when they are pushed to this start key. */
  async findFedTask({ startKey }: TaskRecord): Promise<number | undefined> {
    return Number(await this.redis.hget(key('feeds'), startKey)) || undefined;
  }

  async feeds(): Promise<MaintenanceWork['feeds']> {
    return Object.entries(await this.redis.hgetall(key('feeds'))).map(([startKey, id]) => [startKey, Number(id)]);
  }

  /** The tasks that may have work. */
  async activeIds(): Promise<number[]> {
    return (await this.redis.zrange(key('active'), '0', '-1')).map(Number);
  }

  async touchedSince(time: number): Promise<number[]> {
    return (await this.redis.zrangebyscore(key('touches'), time, '+inf')).map(Number);
  }

  async touch(id: number): Promise<void> {
    await runScript(this.redis, 'touch', { id });
  }

  async deactivate(id: number, touchedAt: number, expiresAt?: number): Promise<void> {
    await runScript(this.redis, 'deactivate', { id, touchedAt, expiresAt });
  }

  /**
   * Removes everything that could start another run: the start key, the schedule and a start that waits for parents.
   */
  async withdraw({ id, startKey }: TaskRecord): Promise<void> {
    await runScript(this.redis, 'withdraw', { id, startKey });
  }

  /** Deletes a task and all its keys. If this is interrupted, a worker finishes it. */
  async delete(record: TaskRecord): Promise<void> {
    const { id, startKey } = record;
    await runScript(this.redis, 'withdraw', { id, startKey, delete: true });
    await this.openFrontier(record).destroy();
    if (!(await this.redis.hexists(key('feeds'), startKey))) await new StartKey(this.redis, startKey).retire();
    await this.redis.hdel(key('deleting'), String(id));
    this.rdbSaver.request();
  }

  async heartbeat(
    info: ProcessInfo,
    timing: { aliveMs: number; maintenanceEveryMs: number },
  ): Promise<{ active: Map<number, number>; maintenance?: MaintenanceWork }> {
    const name = `${info.workerId}/${info.index}`;
    const reply = await runScript(this.redis, 'heartbeat', {
      name,
      info: JSON.stringify(info),
      format: FORMAT,
      ...timing,
    });
    const { active, maintenance, newerFormat } = JSON.parse(String(reply)) as {
      newerFormat?: number;
      active: Record<string, number>;
      maintenance?: Omit<MaintenanceWork, 'feeds' | 'expired' | 'deleting'> & {
        feeds: Record<string, number>;
        expired: string[];
        deleting: string[];
      };
    };
    if (newerFormat) throw new NewerFormatError(newerFormat);
    return {
      active: new Map(Object.entries(active).map(([id, touchedAt]) => [Number(id), touchedAt])),
      maintenance: maintenance && {
        ...maintenance,
        feeds: Object.entries(maintenance.feeds),
        expired: decodeList(maintenance.expired).map(Number),
        deleting: decodeList(maintenance.deleting).map((json) => JSON.parse(json)),
      },
    };
  }

  async workers(): Promise<WorkerInfo[]> {
    return groupByWorker(((await runScript(this.redis, 'workers', {})) as string[]).map((json) => JSON.parse(json)));
  }
}
