import { performance } from 'node:perf_hooks';
import type { Logger } from 'pino';
import { type AttemptMetrics, Engine, type EngineOptions } from '../../engine/engine.js';
import { openRedis } from '../../redis/connection.js';
import { warnOfRisks } from '../../redis/durability.js';
import type { RedisClient } from '../../redis/scripts.js';
import { RedisHostLimiter } from '../../store/host-limiter/redis-host-limiter.js';
import { RedisTtlStore } from '../../store/ttl-store/redis-ttl-store.js';
import { succeedsWithin } from '../../util/async.js';
import { messageOf } from '../../util/errors.js';
import { Wakeup } from '../../util/wakeup.js';
import type { ProcessInfo } from '../registry/fleet.js';
import { NewerFormat, Registry } from '../registry/registry.js';
import { StartKey } from '../registry/start-key.js';
import type { ChildConfig, ChildExit, ChildMessage } from '../supervisor/protocol.js';
import { HostedTask } from './hosted-task.js';
import type { Host } from './loaded-task.js';
import { Loads } from './loads.js';
import { Maintenance } from './maintenance.js';
import { Outages } from './outages.js';
import { reclaimLeases } from './reclaim-leases.js';
import { SinkConnections } from './sink-connections.js';

/** A process with no task hears of a new one by pub/sub, so only pushes and schedules wait for its slower beat. */
const BEAT_EVERY_MS = { busy: 400, resting: 1500 };
const VITALS_EVERY_MS = 250;
const TIMING = { aliveMs: 5000, choresEveryMs: 300 };

interface WorkerOptions extends EngineOptions, ChildConfig {
  redis: string;
  name: string;
  /** How long the cluster must have had no work before the supervisor is told. */
  idleMs?: number;
  /** Whether the supervisor is to be told its vitals. */
  monitored: boolean;
  report(report: ChildMessage): void;
  /** Told whether the process has any task. */
  setBusy(busy: boolean): void;
}

/** Serves every active task of a cluster, in one process. Processes are equals: all that they share is in Redis. */
export class Worker {
  readonly #host: Host;
  readonly #outages: Outages;
  readonly #tasks = new Map<number, HostedTask>();
  readonly #wakeup = new Wakeup();
  readonly #maintenance: Maintenance;
  readonly #endings: AttemptMetrics[] = [];
  #lastInfo: ProcessInfo | undefined;
  #stopped = false;
  #loopUse = performance.eventLoopUtilization();
  #workSeenAt = Date.now();

  static async start(options: WorkerOptions, api: object, createLog: Host['createLog']): Promise<Worker> {
    const log = createLog();
    const registry = await Registry.open(await openRedis(options.redis, log), options.owner);
    if (options.herald) await warnOfRisks(registry.redis, log);
    const subscriber = await openRedis(options.redis, log.child({}, { level: 'silent' }));
    const ttlStore = new RedisTtlStore(registry.redis);
    const shared = { hostLimiter: new RedisHostLimiter(registry.redis), ttlStore, cache: ttlStore };
    const connections = new SinkConnections(async () => registry.redis, log);
    const host = { name: options.name, registry, shared, connections, api, createLog };
    const worker = new Worker(options, host, subscriber, log);
    await subscriber.subscribe('cc:wake', 'cc:touched').catch((error) => {
      log.warn(`can't subscribe to the cc:* channels, so new work is noticed later: ${messageOf(error)}`);
    });
    // Before any spider is loaded, since one of them may be what killed the last process.
    for (const death of options.deaths) await worker.reclaimLeases(death);
    await worker.#beat();
    void worker.#live();
    if (options.monitored) worker.#reportVitals();
    return worker;
  }

  private constructor(
    private readonly options: WorkerOptions,
    host: Omit<Host, 'engine' | 'loads'>,
    private readonly subscriber: RedisClient,
    private readonly log: Logger,
  ) {
    const noBrowser = (error: Error): void =>
      log.error(`${error.message}. Until then this worker does static work only`);
    this.#maintenance = new Maintenance(host.registry, (what, error) => this.#warn(what, error));
    this.#outages = new Outages(host.registry.redis);
    const outageSince = (time: number): boolean => this.#outages.since(time);
    const committed = options.monitored ? (ending: AttemptMetrics) => this.#endings.push(ending) : undefined;
    const engine = new Engine(options, { noBrowser, outageSince, committed }, log);
    this.#host = { ...host, engine, loads: new Loads(engine, options.suspectLoads, options.report) };
    subscriber.on('message', (channel: string, message: string) => {
      const id = Number(message);
      if (channel === 'cc:wake') this.#host.engine.wake(id);
      else if (this.#tasks.has(id)) this.#tasks.get(id)?.notify();
      else this.#wakeup.notify();
    });
  }

  /** Finishes the work in hand, hands back what is left when `patience` ends, and leaves the fleet. */
  async stop(patience: Promise<unknown>): Promise<void> {
    const { engine, registry, connections } = this.#host;
    this.#stopped = true;
    this.#wakeup.notify();
    const deliveries = Promise.all([...this.#tasks.values()].map((task) => task.stop()));
    await Promise.all([engine.stop(patience), Promise.race([deliveries, patience])]);
    connections.close();
    const lastLines = [...this.#tasks.values()].map((task) => task.sharedLog.flush());
    const farewell = registry.beat(this.#info(), { aliveMs: -1, choresEveryMs: 1 });
    await succeedsWithin(1000, Promise.allSettled([...lastLines, farewell]));
    this.subscriber.disconnect();
    registry.redis.disconnect();
  }

  /** Settles what a dead process of this worker left. If that fails, its leases run out by themselves. */
  async reclaimLeases(death: ChildExit): Promise<void> {
    try {
      await reclaimLeases(this.#host.registry, this.options.name, death);
      this.options.report({ type: 'buried', owner: death.owner });
    } catch (error) {
      this.#warn("could not take a dead process's requests back", error);
    }
  }

  get #browsers(): number {
    return this.#host.engine.browserDown ? 0 : this.options.browsers;
  }

  #info(): ProcessInfo {
    const { name, workerId, index, tabs, concurrency } = this.options;
    const { utilization } = performance.eventLoopUtilization(this.#loopUse);
    this.#loopUse = performance.eventLoopUtilization();
    const use = {
      inFlight: this.#host.engine.inFlight,
      load: utilization || 0,
      memoryBytes: process.memoryUsage.rss(),
      ...this.#host.engine.browserUse,
    };
    const slots = { browsers: this.#browsers, browserSlots: this.#browsers * tabs, concurrency };
    this.#lastInfo = { name, workerId, index, ...slots, ...use };
    return this.#lastInfo;
  }

  /** On a timer of its own, since a heartbeat waits for as long as Redis is away. */
  #reportVitals(): void {
    const { engine } = this.#host;
    const info = this.#lastInfo ?? this.#info();
    const slotsInUse = { browser: engine.slotsInUse('browser'), static: engine.slotsInUse('static') };
    const vitals = { info, slotsInUse, endings: this.#endings.splice(0), trouble: this.#trouble() };
    this.options.report({ type: 'vitals', vitals });
    setTimeout(() => this.#reportVitals(), VITALS_EVERY_MS).unref();
  }

  #trouble(): string | undefined {
    if (this.#outages.since(Date.now() - 2 * this.#beatEveryMs)) return 'Redis does not answer';
    const { browsers, concurrency } = this.options;
    return browsers && !this.#browsers && !concurrency ? "Chromium can't be started" : undefined;
  }

  get #beatEveryMs(): number {
    return this.#tasks.size || this.options.idleMs !== undefined ? BEAT_EVERY_MS.busy : BEAT_EVERY_MS.resting;
  }

  async #live(): Promise<void> {
    for (await this.#wakeup.wait(this.#beatEveryMs); !this.#stopped; await this.#wakeup.wait(this.#beatEveryMs)) {
      try {
        await this.#beat();
        if (await this.#isIdle()) this.options.report({ type: 'idle' });
      } catch (error) {
        if (error instanceof NewerFormat)
          this.options.report({ type: 'failed', message: error.message, lasting: true });
        else this.#warn('the heartbeat failed', error);
      }
    }
  }

  async #beat(): Promise<void> {
    const { active, chores } = await this.#outages.watch(this.#host.registry.beat(this.#info(), TIMING));
    if (this.#stopped) return;
    for (const [id, task] of this.#tasks) {
      if (active.has(id)) continue;
      void task.unload();
      this.#tasks.delete(id);
    }
    for (const [id, touchedAt] of active) {
      const task = this.#tasks.get(id);
      if (task) task.touchedAt = touchedAt;
      else this.#tasks.set(id, new HostedTask(id, touchedAt, this.#host));
    }
    this.options.setBusy(this.#tasks.size > 0);
    if (chores) this.#maintenance.begin(chores);
  }

  /** A task stays active while it has requests queued, delayed or in flight, or items that a sink lacks. */
  async #isIdle(): Promise<boolean> {
    const { idleMs } = this.options;
    if (idleMs === undefined) return false;
    const { registry } = this.#host;
    const canWork = (id: number): boolean => !this.#tasks.get(id)?.aborted;
    if ([...this.#tasks.keys()].some(canWork) || this.#outages.since(this.#workSeenAt)) {
      this.#workSeenAt = Date.now();
      return false;
    }
    if (Date.now() - this.#workSeenAt < idleMs) return false;
    await this.#maintenance.startDueTasks();
    // In the order in which a pushed URL moves, so that one which came just now is seen in either place.
    for (const [name, id] of await registry.feeds()) {
      if (canWork(id) && (await new StartKey(registry.redis, name).hasEntries())) return false;
    }
    return !(await registry.activeIds()).some(canWork);
  }

  #warn(what: string, error: unknown): void {
    if (!this.#stopped) this.log.warn(`${what}: ${messageOf(error)}`);
  }
}
