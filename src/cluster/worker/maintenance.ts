import { TaskGone } from '../../store/task-gone.js';
import type { Duties, Registry } from '../registry/registry.js';
import { StartKey } from '../registry/start-key.js';
import type { TaskRecord } from '../registry/task-record.js';
import { isAwaited, release } from '../scheduling/dependencies.js';
import { latestFiring, nextFiring } from '../scheduling/schedule.js';
import type { Firing } from '../scheduling/schedule-store.js';

const REPRIEVE_MS = 2000;

/** The fleet's own upkeep, in place of a master. Any number of workers may do it at once, or stop at any point. */
export class Chores {
  readonly #underWay = new Set<string>();

  constructor(
    private readonly registry: Registry,
    private readonly warn: (what: string, error: unknown) => void,
  ) {}

  /** Each kind goes on by itself: a huge task takes a while to delete, which must hold nothing else up. */
  begin(duties: Duties): void {
    this.#once('look at the start keys', () => this.#noticePushes(duties));
    if (duties.agenda) this.#once('start the tasks that are due', () => this.startDueTasks());
    this.#once('delete a task', () => this.#delete(duties));
  }

  async startDueTasks(): Promise<void> {
    const { registry } = this;
    for (const firing of await registry.agenda.firings('due')) {
      await this.#withTask(firing.id, (record) => this.#fire(record, firing));
    }
    for (const start of await registry.agenda.blocked()) {
      await this.#withTask(start.id, (record) => release(registry, record, start));
    }
  }

  /** A firing stays due while the task is busy or paused, so all that it misses become one. */
  async #fire(record: TaskRecord, { schedule, dueAt }: Firing): Promise<void> {
    const { registry } = this;
    const { agenda } = registry;
    const frontier = registry.frontierOf(record);
    if (record.after && (await agenda.isBlocked(record.id))) return;
    const { state } = await frontier.status();
    if (state === 'running' || state === 'paused') return;
    const tick = latestFiring(schedule, await agenda.now(), dueAt);
    await registry.touch(record.id);
    if (record.after) await agenda.block(record.id, { tick });
    else if (!(await frontier.control({ action: 'start', tick })) && state !== 'waiting') return;
    await registry.touch(record.id);
    if (await frontier.replicated())
      await agenda.advance(record.id, dueAt, nextFiring(schedule, await agenda.now(), dueAt));
  }

  async #noticePushes({ feeds }: Duties): Promise<void> {
    const { registry } = this;
    await Promise.all(
      feeds.map(async ([name, id]) => (await new StartKey(registry.redis, name).hasEntries()) && registry.touch(id)),
    );
  }

  async #delete({ expired, deleting }: Duties): Promise<void> {
    const { registry } = this;
    const { agenda } = registry;
    for (const record of deleting) await registry.delete(record);
    for (const id of expired) {
      const wanted = (await agenda.firingOf(id)) || (await agenda.isBlocked(id)) || (await isAwaited(registry, id));
      await (wanted ? agenda.reprieve(id, REPRIEVE_MS) : this.#withTask(id, (record) => registry.delete(record)));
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
