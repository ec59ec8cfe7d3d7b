import type { Logger } from 'pino';
import { Bell } from '../engine/bell.js';
import type { Engine } from '../engine/engine.js';
import { parcelOfPushed } from '../engine/pushed.js';
import { capacityLogger, skipLogger, type Task } from '../engine/task.js';
import { succeedsWithin } from '../fetch/deadline.js';
import type { Commons } from '../frontier/commons.js';
import { type Frontier, type Status, TaskGone } from '../frontier/frontier.js';
import type { RedisFrontier } from '../frontier/redis/redis-frontier.js';
import { Delivery } from '../items/delivery/delivery.js';
import { InputError, messageOf } from '../spider/errors.js';
import { loadSpider } from '../spider/load.js';
import type { Loads } from './loads.js';
import type { Registry, TaskRecord } from './registry.js';
import { verify } from './signing.js';
import type { SinkConnections } from './sink-connections.js';
import { StartKey } from './start-key.js';

const TEND_EVERY_MS = 1000;
const LOAD_WITHIN_MS = 30_000;

export interface Host {
  registry: Registry;
  engine: Engine;
  loads: Loads;
  commons: Commons;
  connections: SinkConnections;
  /** What a spider's `import 'crawl-cluster'` gives. */
  api: object;
  log: Logger;
}

/** An active task on one worker: loads its spider, takes its pushed URLs in and does its upkeep. */
export class HostedTask {
  /** Its spider won't load, so URLs that are pushed to it are no work for anyone. */
  aborted = false;
  readonly #unloaded = new AbortController();
  readonly #bell = new Bell();
  readonly #log: Logger;
  readonly #logCapacity: (status: Status) => void;
  #loaded: { record: TaskRecord; frontier: RedisFrontier; task?: Task } | undefined;
  #stopped = false;

  constructor(
    private readonly id: number,
    /** When the task was last said to have work. */
    public touchedAt: number,
    private readonly host: Host,
  ) {
    this.#log = host.log.child({ task: id });
    this.#logCapacity = capacityLogger(this.#log);
    void this.#serve();
  }

  poke(): void {
    this.#bell.ring();
    this.host.engine.wake(this.id);
  }

  /** Resolves when the writes to its sinks that are under way have ended. */
  async stop(): Promise<void> {
    this.#stopped = true;
    this.#bell.ring();
    this.host.engine.remove(this.id);
    await this.#loaded?.task?.delivery.stop();
  }

  /** Stops, and lets go of the spider's code. */
  async unload(): Promise<void> {
    await this.stop();
    this.#unloaded.abort();
  }

  async #serve(): Promise<void> {
    while (!this.#stopped) {
      const more = await this.#step().catch((error) => {
        if (!(error instanceof TaskGone || this.#stopped)) this.#log.warn(`upkeep failed: ${messageOf(error)}`);
      });
      if (!more) await this.#bell.wait(TEND_EVERY_MS);
    }
  }

  /** Returns whether there is more to do at once. */
  async #step(): Promise<boolean> {
    const { touchedAt } = this;
    if (!this.#loaded) {
      const record = await this.host.registry.find(this.id);
      if (!record) return false;
      this.#loaded = { record, frontier: this.host.registry.frontierOf(record, skipLogger(this.#log)) };
    }
    const { record, frontier } = this.#loaded;
    const { more, status } = await frontier.tend();
    this.#logCapacity(status);
    const undelivered = Object.values(status.sinks).some(({ backlog }) => backlog > 0);
    this.aborted = isAborted(status);
    const needed = !this.aborted && (status.state !== 'cancelled' || undelivered);
    if (needed) this.#loaded.task ??= await this.#load(record, frontier);
    if (undelivered) this.#loaded.task?.delivery.nudge();
    if (status.state === 'cancelled') await this.host.registry.stopFeeding(record);
    if ((this.#loaded.task && (await this.#takeIn(record, frontier, this.#loaded.task))) || more) return true;
    if (status.state !== 'running' && status.inFlight === 0 && !(needed && undelivered)) {
      await this.host.registry.retire(this.id, touchedAt, expiryOf(record, status));
    }
    return false;
  }

  async #load(record: TaskRecord, frontier: Frontier): Promise<Task | undefined> {
    const { registry, engine, commons, connections, loads, api } = this.host;
    const bundle = await registry.bundle(record.bundle);
    try {
      verify(record, bundle);
      const spider = await loads.run(this.id, () =>
        inTime(loadSpider(bundle, record.params, api, { unloaded: this.#unloaded.signal })),
      );
      const uid = `${this.id}-${record.submittedAt}`;
      const host = { taskid: this.id, uid, spider: spider.name, params: record.params, redis: connections.get };
      const delivery = new Delivery(spider.settings.sinks, frontier.items, host, commons.shelf, this.#log);
      const task = { id: this.id, uid, spider, frontier, commons, delivery, log: this.#log };
      if (!this.#stopped) engine.add(task);
      this.#log.info(`working on spider "${spider.name}"`);
      return task;
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.#log.error(error.message);
      await frontier.control({ action: 'abort', reason: error.message });
      return undefined;
    }
  }

  /** Moves one batch from the start key into the task, and returns whether there was one. */
  async #takeIn(record: TaskRecord, frontier: RedisFrontier, task: Task): Promise<boolean> {
    const { registry, engine } = this.host;
    const startKey = new StartKey(registry.redis, record.startKey);
    const batch = await startKey.nextBatch();
    // Asked after the batch is taken: a task submitted before the push must be the one that gets it.
    if (!batch || !(await registry.isFed(record))) return false;
    const parcel = await parcelOfPushed(task, batch.id, batch.entries);
    await registry.touch(this.id);
    if (!(await frontier.add(parcel, { sender: 'intake', serial: batch.serial }))) return false;
    engine.wake(this.id);
    // The start key may be in another shard, so the batch stays there until a failover of this one would keep it.
    if (!(await frontier.replicated())) return false;
    await startKey.forget(batch);
    return true;
  }
}

async function inTime<Result>(loading: Promise<Result>): Promise<Result> {
  if (await succeedsWithin(LOAD_WITHIN_MS, Promise.allSettled([loading]))) return loading;
  throw new InputError(
    `the spider did not load in ${LOAD_WITHIN_MS / 1000} s; move slow work into startUrls or a hook`,
  );
}

function expiryOf({ keepMs }: TaskRecord, { ended, finishedAt }: Status): number | undefined {
  return ended && keepMs !== undefined && finishedAt !== undefined ? finishedAt + keepMs : undefined;
}

/** Whether the task failed because its spider would not load. Only a re-run tries that again. */
export function isAborted({ state, reason }: Pick<Status, 'state' | 'reason'>): boolean {
  return state === 'failed' && reason !== 'every page failed';
}
