import type { Logger } from 'pino';
import { Bell } from '../engine/bell.js';
import { Engine, type EngineOptions } from '../engine/engine.js';
import { succeedsWithin } from '../fetch/deadline.js';
import { RedisGate } from '../frontier/gate/redis-gate.js';
import type { RedisClient } from '../frontier/redis/scripts.js';
import { RedisShelf } from '../frontier/shelf/redis-shelf.js';
import { messageOf } from '../spider/errors.js';
import { openRedis } from './connection.js';
import { type Host, HostedTask } from './hosted-task.js';
import { type Chores, Registry, type WorkerInfo } from './registry.js';
import { SinkConnections } from './sink-connections.js';
import { StartKey } from './start-key.js';

const BEAT_EVERY_MS = 400;
const TIMING = { aliveMs: 5000, choresEveryMs: 300 };

export interface WorkerOptions extends EngineOptions {
  redis: string;
  name: string;
}

/** Serves every active task of a cluster. Workers are equals: all that they share is in Redis. */
export class Worker {
  readonly #host: Host;
  readonly #info: WorkerInfo;
  readonly #tasks = new Map<number, HostedTask>();
  readonly #bell = new Bell();
  #deleting: Promise<void> | undefined;
  #stopped = false;

  static async start(options: WorkerOptions, api: object, log: Logger): Promise<Worker> {
    const registry = await Registry.open(await openRedis(options.redis, log));
    const subscriber = await openRedis(options.redis, log.child({}, { level: 'silent' }));
    const shelf = new RedisShelf(registry.redis);
    const commons = { gate: new RedisGate(registry.redis), shelf, cache: shelf };
    const connections = new SinkConnections(async () => registry.redis, log);
    const worker = new Worker(options, { registry, commons, connections, api, log }, subscriber);
    await subscriber.subscribe('cc:wake', 'cc:touched').catch((error) => {
      log.warn(`can't subscribe to the cc:* channels, so new work is noticed later: ${messageOf(error)}`);
    });
    await worker.#beat();
    void worker.#live();
    return worker;
  }

  private constructor(
    options: WorkerOptions,
    host: Omit<Host, 'engine'>,
    private readonly subscriber: RedisClient,
  ) {
    const { name, browsers, concurrency } = options;
    const noBrowser = (error: Error): void => {
      if (this.#info.browsers) host.log.error(`${error.message}. Until then this worker does static work only`);
      this.#info.browsers = 0;
    };
    this.#info = { name, browsers, concurrency };
    this.#host = { ...host, engine: new Engine(options, { noBrowser }, host.log) };
    subscriber.on('message', (channel: string, message: string) => {
      const id = Number(message);
      if (channel === 'cc:wake') this.#host.engine.wake(id);
      else if (this.#tasks.has(id)) this.#tasks.get(id)?.poke();
      else this.#bell.ring();
    });
  }

  /** Finishes the work in hand, hands back what is left when `patience` ends, and leaves the fleet. */
  async stop(patience: Promise<unknown>): Promise<void> {
    const { engine, registry, connections } = this.#host;
    this.#stopped = true;
    this.#bell.ring();
    const deliveries = Promise.all([...this.#tasks.values()].map((task) => task.stop()));
    await Promise.all([engine.stop(patience), Promise.race([deliveries, patience])]);
    connections.close();
    await succeedsWithin(1000, registry.beat(this.#info, { aliveMs: -1, choresEveryMs: 1 }));
    this.subscriber.disconnect();
    registry.redis.disconnect();
  }

  async #live(): Promise<void> {
    for (await this.#bell.wait(BEAT_EVERY_MS); !this.#stopped; await this.#bell.wait(BEAT_EVERY_MS)) {
      await this.#beat().catch((error) => this.#warn('the heartbeat failed', error));
    }
  }

  async #beat(): Promise<void> {
    const { active, chores } = await this.#host.registry.beat(this.#info, TIMING);
    if (this.#stopped) return;
    for (const [id, task] of this.#tasks) {
      if (active.has(id)) continue;
      void task.stop();
      this.#tasks.delete(id);
    }
    for (const [id, touchedAt] of active) {
      const task = this.#tasks.get(id);
      if (task) task.touchedAt = touchedAt;
      else this.#tasks.set(id, new HostedTask(id, touchedAt, this.#host));
    }
    if (chores) await this.#doChores(chores);
  }

  async #doChores({ feeds, expired, deleting }: Chores): Promise<void> {
    const { registry } = this.#host;
    const deleteAll = async (): Promise<void> => {
      const records = await Promise.all(expired.map((id) => registry.find(id)));
      for (const record of [...deleting, ...records]) if (record) await registry.delete(record);
    };
    // A huge task takes a while to delete, which must not hold the heartbeat up.
    this.#deleting ??= deleteAll()
      .catch((error) => this.#warn('could not delete a task', error))
      .finally(() => {
        this.#deleting = undefined;
      });
    await Promise.all(
      feeds.map(async ([name, id]) => (await new StartKey(registry.redis, name).hasEntries()) && registry.touch(id)),
    );
  }

  #warn(what: string, error: unknown): void {
    if (!this.#stopped) this.#host.log.warn(`${what}: ${messageOf(error)}`);
  }
}
