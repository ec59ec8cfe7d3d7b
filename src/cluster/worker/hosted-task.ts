import type { Logger } from 'pino';
import { outputOfPushed } from '../../engine/system/pushed.js';
import { capacityLogger, skipLogger, type Task } from '../../engine/task.js';
import { isAborted, type Status } from '../../frontier/frontier.js';
import type { RedisFrontier } from '../../frontier/redis/redis-frontier.js';
import { TaskGone } from '../../store/task-gone.js';
import { InputError, messageOf } from '../../util/errors.js';
import { redacted } from '../../util/redaction.js';
import { Wakeup } from '../../util/wakeup.js';
import { TaskLog } from '../monitoring/task-log.js';
import { StartKey } from '../registry/start-key.js';
import type { TaskRecord } from '../registry/task-record.js';
import { type Host, type LoadedTask, loadTask } from './loaded-task.js';

const TEND_EVERY_MS = 1000;

/** An active task on one worker: keeps its latest revision loaded, takes its pushed URLs in and does its upkeep. */
export class HostedTask {
  /** Its spider won't load, or a parent failed, so URLs that are pushed to it are no work for anyone. */
  aborted = false;
  readonly sharedLog: TaskLog;
  readonly #wakeup = new Wakeup();
  readonly #log: Logger;
  readonly #logCapacity: (status: Status) => void;
  /** Earlier revisions that still have requests in hand. */
  readonly #outgoing = new Set<LoadedTask>();
  #frontier: RedisFrontier | undefined;
  #loaded: LoadedTask | undefined;
  #stopped = false;

  constructor(
    private readonly id: number,
    /** When the task was last said to have work. */
    public touchedAt: number,
    private readonly host: Host,
  ) {
    this.sharedLog = new TaskLog(host.name, (lines) => this.#frontier?.logs.appendLog(lines));
    this.#log = host.createLog(this.sharedLog).child({ task: id });
    this.#logCapacity = capacityLogger(this.#log);
    void this.#serve();
  }

  notify(): void {
    this.#wakeup.notify();
    this.host.engine.wake(this.id);
  }

  /** Resolves when the writes to its sinks that are under way have ended. */
  async stop(): Promise<void> {
    this.#stopped = true;
    this.#wakeup.notify();
    this.host.engine.remove(this.id);
    await this.#loaded?.task.delivery.stop();
  }

  /** Stops, and lets go of the spider's code. */
  async unload(): Promise<void> {
    await this.stop();
    for (const loaded of [this.#loaded, ...this.#outgoing]) loaded?.unload();
  }

  async #serve(): Promise<void> {
    while (!this.#stopped) {
      const more = await this.#step().catch((error) => {
        if (!(error instanceof TaskGone || this.#stopped)) this.#log.warn(`upkeep failed: ${messageOf(error)}`);
      });
      if (!more) await this.#wakeup.wait(TEND_EVERY_MS);
    }
  }

  /** Returns whether there is more to do at once. */
  async #step(): Promise<boolean> {
    const { touchedAt } = this;
    const { registry, engine, name } = this.host;
    const record = await registry.find(this.id);
    if (!record) return false;
    const blocked = record.after && (await registry.scheduleStore.isBlocked(this.id));
    this.#frontier ??= registry.frontierOf(record, skipLogger(this.#log));
    const frontier = this.#frontier;
    const { more, status } = await frontier.maintain();
    this.#logCapacity(status);
    const undelivered = Object.values(status.sinks).some(({ backlog }) => backlog > 0);
    this.aborted = isAborted(status);
    const needed = !this.aborted && (status.state !== 'cancelled' || undelivered);
    // A pinned spider may need what only its own worker has, such as a secret, even to load.
    if (needed && (record.on ?? name) === name) await this.#keepLoaded(record, frontier);
    this.#dropOutgoing();
    const { task, placement } = this.#loaded ?? {};
    const placing = await placement?.maintain();
    if (record.spread) engine.wake(this.id);
    if (undelivered) task?.delivery.notify();
    if (status.state === 'cancelled') await registry.withdraw(record);
    const tookIn = task && !this.aborted && !blocked && (await this.#takeIn(record, frontier, task));
    if (tookIn || placing || more) return true;
    if (status.state !== 'running' && status.inFlight === 0 && !(needed && undelivered)) {
      await registry.retire(this.id, touchedAt, expiryOf(record, status));
    }
    return false;
  }

  async #keepLoaded(record: TaskRecord, frontier: RedisFrontier): Promise<void> {
    const old = this.#loaded;
    if (old && !(await old.isStale(record))) return;
    try {
      const loaded = await loadTask(this.host, record, frontier, this.#log);
      if (this.#stopped) return loaded.unload();
      this.#loaded = loaded;
      this.host.engine.add(loaded.task);
      this.#log.info(`working on spider "${record.name}"${record.revision ? `, revision ${record.revision}` : ''}`);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.#log.error(error.message);
      await frontier.control({ action: 'abort', reason: redacted(error.message) });
      this.#loaded = undefined;
      this.host.engine.remove(this.id);
    }
    if (!old) return;
    this.#outgoing.add(old);
    void old.task.delivery.stop();
  }

  #dropOutgoing(): void {
    for (const loaded of this.#outgoing) {
      if (this.host.engine.isWorkingOn(loaded.task)) continue;
      loaded.unload();
      this.#outgoing.delete(loaded);
    }
  }

  /** Moves one batch from the start key into the task, and returns whether there was one. */
  async #takeIn(record: TaskRecord, frontier: RedisFrontier, task: Task): Promise<boolean> {
    const { registry, engine } = this.host;
    const startKey = new StartKey(registry.redis, record.startKey);
    const batch = await startKey.nextBatch();
    // Asked after the batch is taken: a task submitted before the push must be the one that gets it.
    if (!batch || !(await registry.isFed(record))) return false;
    const parcel = await outputOfPushed(task, batch.id, batch.entries);
    await registry.touch(this.id);
    if (!(await task.frontier.add(parcel, { sender: 'intake', serial: batch.serial }))) return false;
    engine.wake(this.id);
    // The start key may be in another shard, so the batch stays there until a failover of this one would keep it.
    if (!(await frontier.replicated())) return false;
    await startKey.forget(batch);
    return true;
  }
}

function expiryOf({ keepMs }: TaskRecord, { ended, finishedAt }: Status): number | undefined {
  return ended && keepMs !== undefined && finishedAt !== undefined ? finishedAt + keepMs : undefined;
}
