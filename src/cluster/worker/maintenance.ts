import { TaskGone } from '../../store/task-gone.js';
import type { MaintenanceWork, Registry } from '../registry/registry.js';
import { StartKey } from '../registry/start-key.js';
import type { TaskRecord } from '../registry/task-record.js';
import { isAwaited, release } from '../scheduling/dependencies.js';
import { latestTrigger, nextTrigger } from '../scheduling/schedule.js';
import type { Trigger } from '../scheduling/schedule-store.js';

const REPRIEVE_MS = 2000;

/** The fleet's own upkeep, in place of a master. Any number of workers may do it at once, or stop at any point. */
export class Maintenance {
  readonly #underWay = new Set<string>();

  constructor(
    private readonly registry: Registry,
    private readonly warn: (what: string, error: unknown) => void,
  ) {}

  /** Each kind goes on by itself: a huge task takes a while to delete, which must hold nothing else up. */
  begin(duties: MaintenanceWork): void {
    this.#once('look at the start keys', () => this.#noticePushes(duties));
    if (duties.startsPending) this.#once('start the tasks that are due', () => this.startDueTasks());
    this.#once('delete a task', () => this.#delete(duties));
  }

  async startDueTasks(): Promise<void> {
    const { registry } = this;
    for (const firing of await registry.scheduleStore.firings('due')) {
      await this.#withTask(firing.id, (record) => this.#fire(record, firing));
    }
    for (const start of await registry.scheduleStore.blocked()) {
      await this.#withTask(start.id, (record) => release(registry, record, start));
    }
  }

  /** A firing stays due while the task is busy or paused, so all that it misses become one. */
  async #fire(record: TaskRecord, { schedule, dueAt }: Trigger): Promise<void> {
    const { registry } = this;
    const { scheduleStore } = registry;
    const frontier = registry.frontierOf(record);
    if (record.after && (await scheduleStore.isBlocked(record.id))) return;
    const { state } = await frontier.status();
    if (state === 'running' || state === 'paused') return;
    const tick = latestTrigger(schedule, await scheduleStore.now(), dueAt);
    await registry.touch(record.id);
    if (record.after) await scheduleStore.block(record.id, { tick });
    else if (!(await frontier.control({ action: 'start', idempotencyKey: tick })) && state !== 'waiting') return;
    await registry.touch(record.id);
    if (await frontier.replicated())
      await scheduleStore.advance(record.id, dueAt, nextTrigger(schedule, await scheduleStore.now(), dueAt));
  }

  async #noticePushes({ feeds }: MaintenanceWork): Promise<void> {
    const { registry } = this;
    await Promise.all(
      feeds.map(async ([name, id]) => (await new StartKey(registry.redis, name).hasEntries()) && registry.touch(id)),
    );
  }

  async #delete({ expired, deleting }: MaintenanceWork): Promise<void> {
    const { registry } = this;
    const { scheduleStore } = registry;
    for (const record of deleting) await registry.delete(record);
    for (const id of expired) {
      const wanted =
        (await scheduleStore.firingOf(id)) || (await scheduleStore.isBlocked(id)) || (await isAwaited(registry, id));
      await (wanted
        ? scheduleStore.reprieve(id, REPRIEVE_MS)
        : this.#withTask(id, (record) => registry.delete(record)));
    }
  }

  async #withTask(id: number, work: (record: TaskRecord) => Promise<void>): Promise<void> {
    const record = await this.registry.find(id);
    try {
      if (record) await work(record);
    } catch (error) {
      if (!(error instanceof TaskGone)) throw error;
    }
  }

  #once(chore: string, work: () => Promise<void>): void {
    if (this.#underWay.has(chore)) return;
    this.#underWay.add(chore);
    void work()
      .catch((error) => this.warn(`could not ${chore}`, error))
      .finally(() => this.#underWay.delete(chore));
  }
}
