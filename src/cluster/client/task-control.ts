import { type Command, isAborted } from '../../frontier/frontier.js';
import { upgradeInvalidInputs } from '../../migrations/invalid-inputs.js';
import { writeDurably } from '../../redis/replication.js';
import { count } from '../../spider/settings/values.js';
import { InputError, WrongState } from '../../util/errors.js';
import { stringifyExactly } from '../../util/large-integers.js';
import { check, fields } from '../../util/validate.js';
import type { Registry } from '../registry/registry.js';
import { StartKey } from '../registry/start-key.js';
import { isJob } from '../registry/task-record.js';
import { nextTrigger, parseSchedule, type ScheduleOptions, scheduleOptions } from '../scheduling/schedule.js';
import type { Cluster, Decided } from './cluster.js';
import { dismiss } from './failed-list.js';
import { describeSchedule, type ScheduleInfo, TaskView } from './task-view.js';

const PUSH_BATCH = 1000;

/** The client's commands to a task. One that the task's state does not allow throws, and says what to do instead. */
export class TaskControl {
  constructor(readonly registry: Registry) {}

  async view(id: number): Promise<TaskView> {
    return new TaskView(this.registry, await this.registry.get(id));
  }

  async push(id: number, entries: Parameters<Cluster['push']>[1]): Promise<void> {
    const texts = entries.map((entry) => (typeof entry === 'string' ? entry : stringifyExactly(entry)));
    const { record } = await this.viewUncancelled(id);
    if (isJob(record)) throw new WrongState(`task ${id} is a job, which takes no URLs; push to a crawl`);
    const fed = await this.registry.findFedTask(record);
    if (fed !== id) {
      throw new WrongState(
        `URLs pushed to ${record.startKey} go to a newer task than ${id}; push to task ${fed}, or cancel it first`,
      );
    }
    const key = new StartKey(this.registry.redis, record.startKey);
    await writeDurably(this.registry.redis, [key.name], 'a failover may lose the pushed URLs', async () => {
      for (let at = 0; at < texts.length; at += PUSH_BATCH) await key.push(texts.slice(at, at + PUSH_BATCH));
    });
    await this.registry.touch(id);
    this.registry.rdbSaver.request();
  }

  async rerun(id: number, { fresh = false } = {}): Promise<void> {
    await this.#change(id, (view) => this.startNextRun(view, fresh));
  }

  retry(id: number): Promise<void> {
    return this.#change(id, (view) => this.#retry(view));
  }

  async #retry(view: TaskView): Promise<void> {
    const { items } = view.frontier;
    // A sink may reject an item again while this loop is still reading the list.
    const retried = new Set<string>();
    for await (const rejected of items.rejectedItems()) {
      const name = `${rejected.sink} ${rejected.item.id}`;
      if (!retried.has(name)) await items.redeliver(rejected);
      retried.add(name);
    }
    await upgradeInvalidInputs(view.frontier);
    await this.#send(view, { action: 'retry' });
  }

  async dismiss(id: number, which: readonly string[] | 'all'): Promise<number> {
    return dismiss((await this.view(id)).frontier, which);
  }

  async reparse(id: number): Promise<void> {
    const fix = "give its spider an archive, such as archive: './archive', and crawl";
    await this.#change(id, (view) =>
      this.#send(view, { action: 'reparse' }, `task ${id} has no archived page; ${fix}`),
    );
  }

  release(id: number, { run }: { run?: number } = {}): Promise<Decided> {
    return this.#change(id, (view) =>
      this.#decide(view, 'release', run, 'no held items, and no run that failed its checks and awaits a decision'),
    );
  }

  discard(id: number, { run }: { run?: number } = {}): Promise<Decided> {
    return this.#change(id, (view) => this.#decide(view, 'discard', run, 'no held items'));
  }

  async pause(id: number): Promise<void> {
    await this.#change(id, (view) => this.#send(view, { action: 'pause' }));
  }

  async resume(id: number): Promise<void> {
    await this.#change(id, (view) => this.#send(view, { action: 'resume' }));
  }

  async cancel(id: number): Promise<void> {
    await this.#change(id, async (view) => {
      await this.#send(view, { action: 'cancel' });
      await this.registry.withdraw(view.record);
    });
  }

  async delete(id: number): Promise<void> {
    await this.#change(id, ({ record }) => this.registry.delete(record));
  }

  async schedule(id: number, options: ScheduleOptions): Promise<ScheduleInfo> {
    const schedule = parseSchedule(check(fields(scheduleOptions), options, 'schedule'));
    const dueAt = schedule && nextTrigger(schedule, await this.registry.scheduleStore.now());
    if (!schedule || !dueAt) throw new InputError('give an interval or a cron expression');
    const { record } = await this.viewUncancelled(id);
    await this.registry.change(record, () => this.registry.scheduleStore.schedule(id, { schedule, dueAt }));
    this.registry.rdbSaver.request();
    return describeSchedule({ schedule, dueAt });
  }

  async unschedule(id: number): Promise<void> {
    const record = await this.registry.find(id);
    if (record && (await this.registry.change(record, () => this.registry.scheduleStore.unschedule(id)))) return;
    throw new InputError(`task ${id} has no schedule; "crawl-cluster schedules" lists them`);
  }

  protected async viewUncancelled(id: number): Promise<TaskView> {
    const view = await this.view(id);
    if ((await view.frontier.status()).state === 'cancelled') throw await this.#stateError(view);
    return view;
  }

  protected async startNextRun(view: TaskView, fresh: boolean): Promise<void> {
    const { record, frontier } = view;
    if (record.provisional && !isAborted(await frontier.status())) throw await this.#stateError(view);
    if (!record.after) return this.#send(view, { action: 'start', fresh });
    const { ended, state } = await frontier.status();
    if (!ended || state === 'cancelled') throw await this.#stateError(view);
    await this.registry.scheduleStore.block(record.id, { fresh });
  }

  async #change<Result>(id: number, write: (view: TaskView) => Promise<Result>): Promise<Result> {
    const view = await this.view(id);
    return this.registry.change(view.record, () => write(view));
  }

  async #decide(
    view: TaskView,
    action: 'release' | 'discard',
    meant: number | undefined,
    lack: string,
  ): Promise<Decided> {
    const { frontier } = view;
    const { id } = view.record;
    const run = check(count.optional(), meant, `${action}'s run`) ?? (await frontier.status()).run;
    await this.registry.touch(id);
    const isDone = await frontier.control({ action, run });
    await this.registry.touch(id);
    const { run: latest, decided = 0 } = await frontier.status();
    if (isDone) return { run, items: decided };
    if (run === latest) throw new WrongState(`task ${id} has ${lack}; "crawl-cluster stat ${id}" shows its state`);
    const cause = run < latest ? `has started run ${latest} since run ${run}` : `has no run ${run}`;
    throw new WrongState(
      `task ${id} ${cause}; see what it holds with "crawl-cluster items ${id} --held", and then name run ${latest}`,
    );
  }

  /** `refusal` says why the command can't be done between two runs. */
  async #send(view: TaskView, command: Command, refusal?: string): Promise<void> {
    const { record, frontier } = view;
    await this.registry.touch(record.id);
    if (await frontier.control(command)) return this.registry.touch(record.id);
    const { ended, state } = await frontier.status();
    throw refusal && ended && state !== 'cancelled' ? new WrongState(refusal) : await this.#stateError(view);
  }

  async #stateError({ record, frontier }: TaskView): Promise<WrongState> {
    const { id, startKey, after, provisional } = record;
    const { state, run } = await frontier.status();
    const waiting = `"crawl-cluster wait ${id}" returns when it has ended`;
    if (state === 'cancelled') return new WrongState(`task ${id} is cancelled; submit its spider again`);
    if (await this.registry.scheduleStore.isBlocked(id)) {
      return new WrongState(`task ${id} is waiting for task ${after?.join(' and ')}; ${waiting}`);
    }
    if (provisional && state !== 'failed')
      return new WrongState(`task ${id} waits for a worker to load it; ${waiting}`);
    if (run > 0) return new WrongState(`task ${id} is still in run ${run}; ${waiting}`);
    const fix = state === 'failed' ? `try "crawl-cluster rerun ${id}"` : `push a start URL to ${startKey}`;
    return new WrongState(`task ${id} has not run yet; ${fix}`);
  }
}
