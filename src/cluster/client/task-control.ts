import { type Command, isAborted } from '../../frontier/frontier.js';
import type { RedisFrontier } from '../../frontier/redis/redis-frontier.js';
import { InputError } from '../../util/errors.js';
import type { Registry } from '../registry/registry.js';
import { StartKey } from '../registry/start-key.js';
import type { TaskRecord } from '../registry/task-record.js';
import { upgradeRejects } from './failed-list.js';

const PUSH_AT_ONCE = 1000;

/** A user's commands to one task. A refusal says what to do instead. */
export class TaskControl {
  readonly #frontier: RedisFrontier;

  constructor(
    private readonly registry: Registry,
    private readonly record: TaskRecord,
  ) {
    this.#frontier = registry.frontierOf(record);
  }

  async command(command: Command): Promise<void> {
    const { id } = this.record;
    await this.registry.touch(id);
    if (await this.#frontier.control(command)) return this.registry.touch(id);
    throw await this.#refusal();
  }

  async rerun(fresh: boolean): Promise<void> {
    if (!this.record.after) return this.command({ action: 'start', fresh });
    const { ended, state } = await this.#frontier.status();
    if (!ended || state === 'cancelled') throw await this.#refusal();
    await this.registry.scheduleStore.block(this.record.id, { fresh });
  }

  async retry(): Promise<void> {
    const { items } = this.#frontier;
    // A sink may refuse an item again while this is still reading the list.
    const retried = new Set<string>();
    for await (const refusal of items.rejectedItems()) {
      const name = `${refusal.sink} ${refusal.item.id}`;
      if (!retried.has(name)) await items.redeliver(refusal);
      retried.add(name);
    }
    await upgradeRejects(this.#frontier);
    await this.command({ action: 'retry' });
  }

  async cancel(): Promise<void> {
    await this.command({ action: 'cancel' });
    await this.registry.withdraw(this.record);
  }

  /** New code gives a task whose spider would not load another try. */
  async reviveIfAborted(): Promise<void> {
    if (isAborted(await this.#frontier.status())) await this.rerun(false);
  }

  async push(entries: string[]): Promise<void> {
    const { id, startKey } = this.record;
    await this.refuseIfCancelled();
    if (!(await this.registry.isFed(this.record))) {
      throw new InputError(`${startKey} feeds a newer task than ${id}; push to that one, or cancel it`);
    }
    const key = new StartKey(this.registry.redis, startKey);
    for (let at = 0; at < entries.length; at += PUSH_AT_ONCE) await key.push(entries.slice(at, at + PUSH_AT_ONCE));
    await this.registry.touch(id);
  }

  async refuseIfCancelled(): Promise<void> {
    if ((await this.#frontier.status()).state === 'cancelled') throw await this.#refusal();
  }

  async #refusal(): Promise<InputError> {
    const { id, startKey, after } = this.record;
    const { state, run } = await this.#frontier.status();
    const waiting = `"crawl-cluster wait ${id}" returns when it has ended`;
    if (state === 'cancelled') return new InputError(`task ${id} is cancelled; submit its spider again`);
    if (await this.registry.scheduleStore.isBlocked(id)) {
      return new InputError(`task ${id} is waiting for task ${after?.join(' and ')}; ${waiting}`);
    }
    if (run > 0) return new InputError(`task ${id} is still in run ${run}; ${waiting}`);
    const fix = state === 'failed' ? `try "crawl-cluster rerun ${id}"` : `push a start URL to ${startKey}`;
    return new InputError(`task ${id} has not run yet; ${fix}`);
  }
}
