import { randomUUID } from 'node:crypto';
import type { ResponseHead } from '../../spider/response.js';
import { REVALIDATION_NAMESPACE, type TaskKv } from '../../store/task-kv.js';

/** Of the copies as they are stored: one, and all of a task's. */
const MAX_COPY_BYTES = 512 * 2 ** 10;
export const MAX_TOTAL_BYTES = 32 * 2 ** 20;
const TOTAL = 'total';
const EVICTION = 'eviction';
/** The run in which each copy was last used. It has a namespace of its own, so that it can be read without the copies. */
const USES_NAMESPACE = 'copy-uses';

export const forbidsStoring = ({ headers }: ResponseHead): boolean =>
  /\bno-store\b/i.test(headers['cache-control'] ?? '');

/** A task's copies of list pages and of their conversions, within a bound on their size, as one run sees them. */
export class RevalidationCache {
  constructor(
    private readonly kv: TaskKv,
    private readonly run: number,
  ) {}

  async get(key: string): Promise<string | undefined> {
    return (await this.kv.get(REVALIDATION_NAMESPACE, [key]))[0];
  }

  noteUse(key: string): Promise<void> {
    return this.kv.set(USES_NAMESPACE, { [key]: `${this.run}` });
  }

  /** Puts `copy` in place of `old`, which `get` gave. With no copy, or no room for it, the page has none. */
  async replace(key: string, old: string | undefined, copy: string | undefined): Promise<void> {
    if (copy && copy.length <= MAX_COPY_BYTES) {
      const reserve = (): Promise<boolean> => this.#reserve(key, copy.length - (old?.length ?? 0));
      if ((await reserve()) || ((await this.#evict(key)) && (await reserve()))) {
        await Promise.all([this.noteUse(key), this.kv.set(REVALIDATION_NAMESPACE, { [key]: copy })]);
        return;
      }
    }
    if (old) await this.#drop([key]);
  }

  /**
   * Drops the copies, other than `spared`, that neither this run nor the last has used, and says whether it did.
   * Dropping the oldest instead would lose each copy of a site past the bound just before it is needed.
   */
  async #evict(spared: string): Promise<boolean> {
    const last = await this.get(EVICTION);
    if (Number.parseInt(last ?? '', 10) === this.run) return false;
    if (!(await this.kv.swap(REVALIDATION_NAMESPACE, EVICTION, last, `${this.run} ${randomUUID()}`))) return false;
    const uses = Object.entries(await this.kv.all(USES_NAMESPACE));
    const stale = uses.filter(([key, run]) => key !== spared && Number(run) < this.run - 1).map(([key]) => key);
    if (stale.length) await this.#drop(stale);
    return stale.length > 0;
  }

  async #drop(keys: string[]): Promise<void> {
    const bytes = (await this.kv.get(REVALIDATION_NAMESPACE, keys)).reduce((sum, copy) => sum + (copy?.length ?? 0), 0);
    const gone = Object.fromEntries(keys.map((key) => [key, null]));
    await Promise.all([this.kv.set(REVALIDATION_NAMESPACE, gone), this.kv.set(USES_NAMESPACE, gone)]);
    await this.#reserve(`${keys[0]}`, -bytes);
  }

  /** Adds to the task's total, unless that would take it past the limit. */
  async #reserve(key: string, bytes: number): Promise<boolean> {
    for (;;) {
      const noted = await this.get(TOTAL);
      const total = Number.parseInt(noted ?? '0', 10) + bytes;
      if (total > MAX_TOTAL_BYTES) return false;
      // The key tells apart two pages of one size that are added at once.
      if (await this.kv.swap(REVALIDATION_NAMESPACE, TOTAL, noted, `${total} ${key}`)) return true;
    }
  }
}
