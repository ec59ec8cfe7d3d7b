import { createHash } from 'node:crypto';
import { createRequire } from 'node:module';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { forbidsStoring, RevalidationCache } from '../../fetch/cache/revalidation-cache.js';
import { mayTake } from '../../spider/may-take.js';
import type { ResponseHead } from '../../spider/response.js';
import type { ResolvedRoute } from '../../spider/spider.js';
import { getOrCreate } from '../../util/maps.js';
import type { Attempt } from '../attempt.js';

/** Another release may convert differently. */
const { version }: { version: string } = createRequire(import.meta.url)('../../../package.json');

/** Results as JSON, by a hash of all that they were made from. */
type Results = Record<string, string>;

const converts = new WeakMap<object, boolean>();

/** Whether a later run reads this page again, with a handler that may convert it. */
export function isWorthSaving(
  { list, revisitAfter, conditional, handle }: ResolvedRoute,
  response: ResponseHead,
): boolean {
  if (!(list || revisitAfter) || conditional === false) return false;
  return getOrCreate(converts, handle, () => mayTake(handle, ['markdown', 'article'])) && !forbidsStoring(response);
}

/** What `markdown()` and `article()` last gave for one page. Converting costs many times as much as the rest of a page. */
export class SavedConversions {
  readonly #used: Results = {};
  #hasNew = false;

  private constructor(
    private readonly copies: RevalidationCache,
    private readonly key: string,
    private readonly attempt: Attempt,
    private readonly packed: string | undefined,
    private readonly earlier: Results,
  ) {}

  static async open(attempt: Attempt): Promise<SavedConversions> {
    const { task, info, lease } = attempt;
    const copies = new RevalidationCache(task.kv, info.run);
    const key = `converted ${lease.id}`;
    const packed = await copies.get(key);
    const earlier = packed ? JSON.parse(String(await promisify(gunzip)(Buffer.from(packed, 'base64')))) : {};
    return new SavedConversions(copies, key, attempt, packed, earlier);
  }

  /** The saved result of these inputs, if there is one, and a way to save it if not. */
  slotFor<Result>(inputs: string[]): { value: Result | undefined; fill(value: Result): void } {
    const hash = createHash('sha256').update(version);
    for (const input of inputs) hash.update(`\0${input.length} `).update(input);
    const id = hash.digest('base64');
    const json = this.earlier[id];
    if (json) {
      this.#used[id] = json;
      this.attempt.count('conversions/reused');
    }
    return {
      value: json && JSON.parse(json),
      fill: (value) => {
        // A page may repeat a secret, which must not be stored.
        if (this.attempt.task.spider.secrets.seal({ value }, { value: { by: 'site' } }).secrets) return;
        this.#used[id] = JSON.stringify(value);
        this.#hasNew = true;
      },
    };
  }

  /** Keeps the results that this attempt used, in place of the earlier ones. */
  async save(): Promise<void> {
    const { copies, key, packed } = this;
    if (this.#hasNew)
      await copies.replace(key, packed, (await promisify(gzip)(JSON.stringify(this.#used))).toString('base64'));
    else if (packed) await copies.noteUse(key);
  }
}
