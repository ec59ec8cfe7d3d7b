import { performance } from 'node:perf_hooks';
import type { Logger } from 'pino';
import { type AttemptMetrics, Engine, type EngineOptions } from '../../engine/engine.js';
import { openRedis } from '../../redis/connection.js';
import { refuseEviction, warnOfRisks } from '../../redis/durability.js';
import { explainOutOfMemory } from '../../redis/out-of-memory.js';
import type { RedisClient } from '../../redis/scripts.js';
import { RedisHostLimiter } from '../../store/host-limiter/redis-host-limiter.js';
import { RedisTtlStore } from '../../store/ttl-store/redis-ttl-store.js';
import { succeedsWithin } from '../../util/async.js';
import { readMessage } from '../../util/errors.js';
import { Wakeup } from '../../util/wakeup.js';
import type { ProcessInfo } from '../registry/fleet.js';
import { NewerFormatError, Registry } from '../registry/registry.js';
import { StartKey } from '../registry/start-key.js';
import { PageScraper } from '../scrapes/page-scraper.js';
import { SCRAPES_CHANNEL } from '../scrapes/protocol.js';
import { ScrapeDesk } from '../scrapes/scrape-desk.js';
import type { ChildConfig, ChildExit, ChildMessage } from '../supervisor/protocol.js';
import { HostedTask } from './hosted-task.js';
import type { WorkerServices } from './loaded-task.js';
import { Loads } from './loads.js';
import { Maintenance } from './maintenance.js';
import { OutageTracker } from './outage-tracker.js';
import { reclaimLeases } from './reclaim-leases.js';
import { SinkConnections } from './sink-connections.js';

/** An idle process learns of a new task by pub/sub, so only pushes and schedules wait for its slower heartbeat. */
const HEARTBEAT_EVERY_MS = { busy: 400, idle: 1500 };
/** A message can be lost, so quiet tasks are still polled: about one a second between them. */
const QUIET_POLL_MS = { eachTask: 1000, most: 300_000 };
const STATS_EVERY_MS = 250;
const TIMING = { aliveMs: 5000, maintenanceEveryMs: 300 };

interface WorkerOptions extends EngineOptions, ChildConfig {
  redis: string;
  name: string;
  /** How long the cluster must have had no work before the supervisor is told. */
  idleMs?: number;
  /** Whether to send `WorkerStats` to the supervisor. */
  monitored: boolean;
  send(message: ChildMessage): void;
  /** Called with whether the process has any task. */
  setBusy(busy: boolean): void;
}

/** Serves every active task of a cluster, in one process. There is no leader: all shared state is in Redis. */
export class Worker {
  readonly #services: WorkerServices;
  readonly #outages: OutageTracker;
  readonly #tasks = new Map<number, HostedTask>();
  readonly #wakeup = new Wakeup();
  readonly #maintenance: Maintenance;
  readonly #scrapes: ScrapeDesk;
  readonly #attempts: AttemptMetrics[] = [];
  #lastInfo: ProcessInfo | undefined;
  #stopped = false;
  #subscribed = true;
  #loopUse = performance.eventLoopUtilization();
  #workSeenAt = Date.now();

  static async start(options: WorkerOptions, api: object, createLog: WorkerServices['createLog']): Promise<Worker> {
    const log = createLog();
    const registry = await Registry.open(await openRedis(options.redis, log), options.owner);
    await refuseEviction(registry.redis);
    if (options.primary) await warnOfRisks(registry.redis, log);
    const subscriber = await openRedis(options.redis, log.child({}, { level: 'silent' }));
    const ttlStore = new RedisTtlStore(registry.redis);
    const shared = { hostLimiter: new RedisHostLimiter(registry.redis), ttlStore, cache: ttlStore };
    const connections = new SinkConnections(async () => registry.redis, log);
    const services = { name: options.name, registry, shared, connections, api, createLog };
    const worker = new Worker(options, services, subscriber, log);
    await subscriber.subscribe('cc:wake', 'cc:touched', SCRAPES_CHANNEL).catch((error) => {
      worker.#subscribed = false;
      log.warn(`can't subscribe to the cc:* channels, so new work is noticed later: ${readMessage(error)}`);
    });
    // Before any spider is loaded, since one of them may be what killed the last process.
    for (const exit of options.unreclaimedExits) await worker.reclaimLeases(exit);
    await worker.#heartbeat();
    void worker.#heartbeatLoop();
    if (options.monitored) worker.#sendStats();
    return worker;
  }

  private constructor(
    private readonly options: WorkerOptions,
    services: Omit<WorkerServices, 'engine' | 'loads'>,
    private readonly subscriber: RedisClient,
    private readonly log: Logger,
  ) {
    const noBrowser = (error: Error): void =>
      log.error(`${error.message}. Until then this worker does static work only`);
    this.#maintenance = new Maintenance(services, (what, error) => this.#warn(what, error));
    this.#outages = new OutageTracker(services.registry.redis);
    const outageSince = (time: number): boolean => this.#outages.since(time);
    const committed = options.monitored ? (attempt: AttemptMetrics) => this.#attempts.push(attempt) : undefined;
    const engine = new Engine({ ...options, firstEndpoint: options.index }, { noBrowser, outageSince, committed }, log);
    this.#services = { ...services, engine, loads: new Loads(engine, options.quarantinedLoads, options.send) };
    const scraper = new PageScraper(engine, services.shared.hostLimiter, log.child({ spider: 'scrape' }));
    this.#scrapes = new ScrapeDesk(services.registry.redis, engine, scraper);
    subscriber.on('message', (channel: string, message: string) => {
      if (channel === SCRAPES_CHANNEL) return this.#scrapes.hear(JSON.parse(message));
      const task = this.#tasks.get(Number(message));
      if (channel === 'cc:wake') task?.wake();
      else if (task) task.notify();
      else this.#wakeup.notify();
    });
    // Messages were lost meanwhile, and a new master may have other work than the old one had.
    const wakeAll = (): void => {
      for (const task of this.#tasks.values()) task.wake();
    };
    for (const redis of [subscriber, services.registry.redis]) redis.on('ready', wakeAll).on('+node', wakeAll);
  }

  /** Finishes the requests in flight, requeues those left when `gracePeriod` ends, and leaves the fleet. */
  async stop(gracePeriod: Promise<unknown>): Promise<void> {
    const { engine, registry, connections } = this.#services;
    this.#stopped = true;
    this.#wakeup.notify();
    const deliveries = Promise.all([...this.#tasks.values()].map((task) => task.stop()));
    await Promise.all([engine.stop(gracePeriod), Promise.race([deliveries, gracePeriod])]);
    connections.close();
    const lastLines = [...this.#tasks.values()].map((task) => task.sharedLog.flush());
    const lastHeartbeat = registry.heartbeat(this.#info(), { aliveMs: -1, maintenanceEveryMs: 1 });
    await succeedsWithin(1000, Promise.allSettled([...lastLines, lastHeartbeat, this.#scrapes.answered()]));
    await registry.rdbSaver.finish();
    this.subscriber.disconnect();
    registry.redis.disconnect();
  }

  /** Reclaims the leases of a dead process of this worker. If that fails, they expire by themselves. */
  async reclaimLeases(exit: ChildExit): Promise<void> {
    try {
      await reclaimLeases(this.#services.registry, this.options.name, exit);
      this.options.send({ type: 'reclaimed', owner: exit.owner });
    } catch (error) {
      this.#warn("could not reclaim a dead process's requests", error);
    }
  }

  get #browsers(): number {
    return this.#services.engine.browserDown ? 0 : this.options.browsers;
  }

  #info(): ProcessInfo {
    const { name, workerId, index, concurrency } = this.options;
    const { utilization } = performance.eventLoopUtilization(this.#loopUse);
    this.#loopUse = performance.eventLoopUtilization();
    const use = {
      inFlight: this.#services.engine.inFlight,
      load: utilization || 0,
      memoryBytes: process.memoryUsage.rss(),
      ...this.#services.engine.browserUse,
    };
    const slots = { browsers: this.#browsers, browserSlots: this.#services.engine.browserSlots, concurrency };
    this.#lastInfo = { name, workerId, index, ...slots, ...use };
    return this.#lastInfo;
  }

  /** Runs on its own timer, since a heartbeat blocks for as long as Redis is unreachable. */
  #sendStats(): void {
    const { engine } = this.#services;
    const info = this.#lastInfo ?? this.#info();
    const slotsInUse = { browser: engine.slotsInUse('browser'), static: engine.slotsInUse('static') };
    const stats = { info, slotsInUse, attempts: this.#attempts.splice(0), problem: this.#problem() };
    this.options.send({ type: 'stats', stats });
    setTimeout(() => this.#sendStats(), STATS_EVERY_MS).unref();
  }

  #problem(): string | undefined {
    if (this.#outages.since(Date.now() - 2 * this.#heartbeatEveryMs)) return 'Redis does not answer';
    const { browsers, concurrency } = this.options;
    return browsers && !this.#browsers && !concurrency ? "Chromium can't be started" : undefined;
  }

  get #heartbeatEveryMs(): number {
    const busy = this.options.idleMs !== undefined || [...this.#tasks.values()].some(({ quiet }) => !quiet);
    return busy ? HEARTBEAT_EVERY_MS.busy : HEARTBEAT_EVERY_MS.idle;
  }

  #maxQuietMs(): number {
    return this.#subscribed ? Math.min(QUIET_POLL_MS.most, QUIET_POLL_MS.eachTask * this.#tasks.size) : 0;
  }

  async #heartbeatLoop(): Promise<void> {
    for (;;) {
      await this.#wakeup.wait(this.#heartbeatEveryMs);
      if (this.#stopped) return;
      try {
        await this.#heartbeat();
        if (await this.#isIdle()) this.options.send({ type: 'idle' });
      } catch (error) {
        if (error instanceof NewerFormatError)
          this.options.send({ type: 'failed', error: error.message, permanent: true });
        else this.#warn('the heartbeat failed', error);
      }
    }
  }

  async #heartbeat(): Promise<void> {
    const { active, maintenance } = await this.#outages.watch(this.#services.registry.heartbeat(this.#info(), TIMING));
    if (this.#stopped) return;
    for (const [id, task] of this.#tasks) {
      if (active.has(id)) continue;
      void task.unload();
      this.#tasks.delete(id);
    }
    for (const [id, touchedAt] of active) {
      const task = this.#tasks.get(id);
      if (task) task.touched(touchedAt);
      else this.#tasks.set(id, new HostedTask(id, touchedAt, this.#services, () => this.#maxQuietMs()));
    }
    this.options.setBusy(this.#tasks.size > 0 || this.#scrapes.isBusy);
    if (maintenance) this.#maintenance.begin(maintenance);
  }

  /** A task stays active while it has requests queued, delayed or in flight, or undelivered items. */
  async #isIdle(): Promise<boolean> {
    const { idleMs } = this.options;
    if (idleMs === undefined) return false;
    const { registry } = this.#services;
    const canWork = (id: number): boolean => !this.#tasks.get(id)?.aborted;
    if ([...this.#tasks.keys()].some(canWork) || this.#scrapes.isBusy || this.#outages.since(this.#workSeenAt)) {
      this.#workSeenAt = Date.now();
      return false;
    }
    if (Date.now() - this.#workSeenAt < idleMs) return false;
    await this.#maintenance.startDueTasks();
    // Check start keys before active tasks. A pushed URL moves in that order, so a new one can't be missed.
    for (const [name, id] of await registry.feeds()) {
      if (canWork(id) && (await new StartKey(registry.redis, name).hasEntries())) return false;
    }
    return !(await registry.activeIds()).some(canWork);
  }

  #warn(what: string, error: unknown): void {
    if (!this.#stopped) this.log.warn(`${what}: ${explainOutOfMemory(error)}`);
  }
}
