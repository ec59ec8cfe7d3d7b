import type { Logger } from 'pino';
import { findNotifier } from '../../engine/extension.js';
import { readPushed } from '../../engine/system/pushed.js';
import { capacityLogger, skipLogger, type Task } from '../../engine/task.js';
import * as extensions from '../../extensions.js';
import { isAborted, type Status } from '../../frontier/frontier.js';
import type { RedisFrontier } from '../../frontier/redis/redis-frontier.js';
import type { MemoryPressure } from '../../frontier/redis/space.js';
import { mergeStatus, readStates } from '../../frontier/redis/status.js';
import { TaskGone } from '../../store/task-gone.js';
import { InputError, readMessage } from '../../util/errors.js';
import { redacted } from '../../util/redaction.js';
import { Wakeup } from '../../util/wakeup.js';
import { TaskLog } from '../monitoring/task-log.js';
import { StartKey } from '../registry/start-key.js';
import { type TaskRecord, taskUid } from '../registry/task-record.js';
import { blamesParent } from '../scheduling/dependencies.js';
import { verifiedWebhooks } from '../submission/signing.js';
import { completeTask, type LoadedTask, loadTask, type WorkerServices } from './loaded-task.js';

const MAINTAIN_EVERY_MS = 1000;
const PRESSURE_LOG_EVERY_MS = 60_000;
const notifier = findNotifier(extensions);

/** An active task in one process. It keeps the latest revision loaded, ingests pushed URLs and runs maintenance. */
export class HostedTask {
  /** The spider failed to load, or a parent failed, and its webhooks have been tried. URLs pushed to it are no work. */
  aborted = false;
  /** Whether it waits for a message, with no polling. */
  quiet = false;
  readonly sharedLog: TaskLog;
  readonly #wakeup = new Wakeup();
  readonly #log: Logger;
  readonly #logCapacity: (status: Status) => void;
  /** Earlier revisions that still have requests in flight. */
  readonly #draining = new Set<LoadedTask>();
  #frontier: RedisFrontier | undefined;
  #loaded: LoadedTask | undefined;
  #stopped = false;
  #wokenInStep = false;
  #pressureLoggedAt = 0;
  #savedStage: string | undefined;

  constructor(
    private readonly id: number,
    /** When the task was last marked as having work. */
    private touchedAt: number,
    private readonly services: WorkerServices,
    /** The longest that a quiet task may go without being polled. */
    private readonly maxQuietMs: () => number,
  ) {
    this.sharedLog = new TaskLog(services.name, (lines) => this.#frontier?.logs.appendLog(lines));
    this.#log = services.createLog(this.sharedLog).child({ task: id });
    this.#logCapacity = capacityLogger(this.#log);
    void this.#serve();
  }

  /** The task was given a command, new code or pushed URLs. */
  notify(): void {
    this.#wakeup.notify();
    this.wake();
  }

  /** The task may have requests to claim. */
  wake(): void {
    this.#wokenInStep = true;
    if (this.quiet) this.#wakeup.notify();
    this.services.engine.wake(this.id);
  }

  /** The heartbeat's word on the last touch, which counts even if its message was lost. */
  touched(at: number): void {
    if (at !== this.touchedAt && this.quiet) this.notify();
    this.#wokenInStep ||= at !== this.touchedAt;
    this.touchedAt = at;
  }

  /** Resolves when the writes to its sinks that are under way have ended. */
  async stop(): Promise<void> {
    this.#stopped = true;
    this.#wakeup.notify();
    this.services.engine.remove(this.id);
    await this.#loaded?.task.delivery.stop();
  }

  /** Stops, and frees the spider's code. */
  async unload(): Promise<void> {
    await this.stop();
    for (const loaded of [this.#loaded, ...this.#draining]) loaded?.unload();
  }

  async #serve(): Promise<void> {
    while (!this.#stopped) {
      this.#wokenInStep = false;
      const waitMs = await this.#step().catch((error) => {
        if (!(error instanceof TaskGone || this.#stopped))
          this.#log.warn(`task maintenance failed: ${readMessage(error)}`);
        return MAINTAIN_EVERY_MS;
      });
      if (waitMs > MAINTAIN_EVERY_MS && !this.#wokenInStep) await this.#waitQuietly(waitMs);
      else if (waitMs) await this.#wakeup.wait(MAINTAIN_EVERY_MS);
    }
  }

  async #waitQuietly(ms: number): Promise<void> {
    const { engine } = this.services;
    this.quiet = true;
    engine.stopPolling(this.id);
    await this.#wakeup.wait(ms);
    this.quiet = false;
    engine.wake(this.id);
  }

  /** Returns how long the next step can wait. */
  async #step(): Promise<number> {
    const { touchedAt } = this;
    const { registry, engine, name } = this.services;
    const record = await registry.find(this.id);
    if (!record) return MAINTAIN_EVERY_MS;
    const blocked = record.after && (await registry.scheduleStore.isBlocked(this.id));
    this.#frontier ??= this.#openFrontier(record);
    const frontier = this.#frontier;
    const { more, status, pressure, quietMs, itemsWait } = await frontier.maintain();
    this.#logCapacity(status);
    this.#logPressure(pressure);
    const undelivered = Object.values(status.sinks).some(({ backlog }) => backlog > 0);
    this.#saveAtEachStage(status, undelivered);
    const aborted = isAborted(status);
    if (!aborted) this.aborted = false;
    // An ended task may still be given items for its sinks, by `release`.
    const needed = aborted ? undelivered && blamesParent(status.reason) : status.state !== 'cancelled' || undelivered;
    // Only load a pinned spider on its own worker: loading may need something that only that one has, such as a secret.
    if (needed && (record.on ?? name) === name) await this.#keepLoaded(record, frontier);
    const isReporting = aborted && (await this.#reportAbort(record, frontier, status));
    this.#unloadDrained();
    const { task, placement } = this.#loaded ?? {};
    const placing = await placement?.maintain();
    if (record.spread) engine.wake(this.id);
    const mayGrow = status.state === 'running' && pressure !== 'full';
    if (undelivered) task?.delivery[mayGrow ? 'notify' : 'flush']();
    if (status.state === 'cancelled') await registry.withdraw(record);
    const takesPushes = task && !aborted && !blocked && !status.intakeClosed;
    const ingested = takesPushes && (await this.#ingestPushed(record, frontier, task));
    if (ingested || placing || more) return 0;
    const isUnfinished = undelivered || (record.provisional && !status.ended);
    const isIdle = status.state !== 'running' && status.inFlight === 0 && !itemsWait && !(needed && isUnfinished);
    // Waking early leaves the time to load new code or proxies before the requests that are due.
    const waitMs = undelivered || record.spread ? 0 : Math.min(quietMs - MAINTAIN_EVERY_MS, this.maxQuietMs());
    const mayRest = isIdle || waitMs > MAINTAIN_EVERY_MS;
    const hasEvents = isReporting || (mayRest && needed && !!(await notifier?.backlog(frontier.kv)));
    await task?.observers.notify('statusRead', status);
    if (isIdle && !hasEvents) {
      await registry.deactivate(this.id, touchedAt, findExpiry(record, status));
    }
    return hasEvents ? MAINTAIN_EVERY_MS : Math.max(MAINTAIN_EVERY_MS, waitMs);
  }

  /** Tells the webhooks that the task was aborted, and returns whether any has yet to hear. */
  async #reportAbort(record: TaskRecord, frontier: RedisFrontier, status: Status): Promise<boolean> {
    const { name, shared } = this.services;
    const isOurs = (record.on ?? name) === name;
    // Any other spider may have hung or killed the process that loaded it.
    if (isOurs && blamesParent(status.reason) && !record.provisional) await this.#keepLoaded(record, frontier);
    const parts = await readStates(frontier.partitions);
    const latest = mergeStatus(parts);
    if (!isAborted(latest)) return true;
    const told = await notifier?.reportAbort({
      task: { id: record.id, uid: taskUid(record), name: record.name },
      spider: this.#loaded?.task.spider,
      stored: verifiedWebhooks(record),
      status: latest,
      // Several processes may abort one run. A parent's failure starts no run, and only the start's key tells it apart.
      name: `abort ${latest.pass} ${parts[0]?.state.tick}`,
      maySend: isOurs,
      frontier,
      ttlStore: shared.ttlStore,
      log: this.#log,
    });
    this.aborted = told?.tried ?? true;
    return told?.pending ?? false;
  }

  #openFrontier(record: TaskRecord): RedisFrontier {
    const { registry, engine } = this.services;
    const frontier = registry.openFrontier(record, skipLogger(this.#log));
    frontier.stage.onStep = (closing) => {
      this.#loaded?.task.delivery.notify();
      if (closing) engine.wake(this.id, true);
    };
    return frontier;
  }

  /** When a run begins, when it ends, and when the sinks have its last items. A client may not stay for its own snapshot. */
  #saveAtEachStage({ run, ended, stoppedAt }: Status, undelivered: boolean): void {
    const stage = ended ? `${run} ${stoppedAt} ${undelivered}` : `${run}`;
    if (stage !== this.#savedStage) this.services.registry.rdbSaver.request();
    this.#savedStage = stage;
  }

  #logPressure(pressure: MemoryPressure | undefined): void {
    if (pressure !== 'full' || Date.now() - this.#pressureLoggedAt < PRESSURE_LOG_EVERY_MS) return;
    this.#pressureLoggedAt = Date.now();
    this.#log.warn('Redis is full, so only work that frees memory goes on; "crawl-cluster stat" shows what uses it');
  }

  async #keepLoaded(record: TaskRecord, frontier: RedisFrontier): Promise<void> {
    const old = this.#loaded;
    if (old && !(await old.isStale(record))) return;
    try {
      if (record.provisional) return await completeTask(this.services, record);
      const loaded = await loadTask(this.services, record, frontier, this.#log);
      if (this.#stopped) return loaded.unload();
      this.#loaded = loaded;
      this.services.engine.add(loaded.task);
      this.#log.info(`working on spider "${record.name}"${record.revision ? `, revision ${record.revision}` : ''}`);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.#log.error(error.message);
      await frontier.control({ action: 'abort', reason: redacted(error.message) });
      this.#loaded = undefined;
      this.services.engine.remove(this.id);
    }
    if (!old) return;
    this.#draining.add(old);
    void old.task.delivery.stop();
  }

  #unloadDrained(): void {
    for (const loaded of this.#draining) {
      if (this.services.engine.isWorkingOn(loaded.task)) continue;
      loaded.unload();
      this.#draining.delete(loaded);
    }
  }

  /** Moves one batch from the start key into the task, and returns whether there was one. */
  async #ingestPushed(record: TaskRecord, frontier: RedisFrontier, task: Task): Promise<boolean> {
    const { registry, engine } = this.services;
    const startKey = new StartKey(registry.redis, record.startKey);
    const batch = await startKey.nextBatch();
    // Check after reading the batch: if a newer task was submitted before the push, that task must get it.
    if (!batch || !(await registry.isFed(record))) return false;
    const output = await readPushed(task, batch.id, batch.entries);
    await registry.touch(this.id);
    if (!(await startKey.isDurable(batch))) return false;
    if (!(await task.frontier.add(output, { sender: 'intake', serial: batch.serial }))) return false;
    engine.wake(this.id);
    // The start key may be in another shard. Keep the batch there until a replica of the task's shard has it.
    if (!(await frontier.replicated())) return false;
    await startKey.acknowledge(batch);
    return true;
  }
}

function findExpiry({ keepMs }: TaskRecord, { stoppedAt }: Status): number | undefined {
  return keepMs !== undefined && stoppedAt !== undefined ? stoppedAt + keepMs : undefined;
}
