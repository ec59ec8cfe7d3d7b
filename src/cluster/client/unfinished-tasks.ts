import type { Registry } from '../registry/registry.js';
import type { TaskRecord } from '../registry/task-record.js';

const BATCH = 500;

/**
 * Finds the tasks that wait, run, are paused or hold items. Only the first call reads every task, since one that has
 * ended stays so until it is touched.
 */
export class UnfinishedTasks {
  /** Those that were unfinished or active at the last call, and its time by Redis's clock. */
  #last: { ids: number[]; time: number } | undefined;

  constructor(private readonly registry: Registry) {}

  /** Newest first. */
  async list(): Promise<number[]> {
    const { registry } = this;
    const last = this.#last;
    const time = await registry.scheduleStore.now();
    const [changed, active] = await Promise.all([
      last ? registry.touchedSince(last.time) : registry.newestIds(Number.MAX_SAFE_INTEGER),
      registry.activeIds(),
    ]);
    const candidates = [...new Set([...(last?.ids ?? []), ...changed, ...active])];
    const ids: number[] = [];
    for (let at = 0; at < candidates.length; at += BATCH)
      ids.push(...(await registry.visit(candidates.slice(at, at + BATCH), (record) => this.#keepIfUnfinished(record))));
    this.#last = { ids: [...ids, ...active], time };
    return ids.sort((a, b) => b - a);
  }

  async #keepIfUnfinished(record: TaskRecord): Promise<number | undefined> {
    const { state, ended, held } = await this.registry.openFrontier(record).status();
    return !ended || state === 'paused' || held ? record.id : undefined;
  }
}
