import { inspect } from 'node:util';
import { type AttemptResult, type InvalidInput, type PageOutput, systemRequestOf } from '../../frontier/frontier.js';
import { START_QUEUE } from '../../frontier/queue-names.js';
import { NO_PARENTS } from '../../spider/parents.js';
import { crawlableUrl, type RequestOptions, targetSchema } from '../../spider/request.js';
import type { Entry } from '../../store/entry.js';
import { idOf } from '../../store/fingerprint.js';
import { abortable } from '../../util/async.js';
import { InputError } from '../../util/errors.js';
import { redacted } from '../../util/redaction.js';
import { check } from '../../util/validate.js';
import type { Attempt } from '../attempt.js';
import { widenScope } from '../page/scope.js';
import { causeOf } from '../retry-policy.js';
import { entryOf, type Source, sitemapEntryOf } from '../stored-request.js';
import type { Task } from '../task.js';

const BATCH = 500;
const SITEMAP_PATH = /^\/robots\.txt$|\.xml(\.gz)?$|sitemap[^/]*$/i;

const MAX_SHOWN = 2000;

/** How the failed list shows a start or pushed URL, and how it is retried. */
export type Listing = Pick<InvalidInput, 'id' | 'keptUntil' | 'retry'> & { written: string };

export const rejectIdOf = (written: string): string => idOf(`reject ${written}`);

/** Start or pushed URLs on their way into a task. One that is wrong goes to the failed list, alone. */
export class Starts {
  readonly #entries: Entry[] = [];
  readonly #rejects: InvalidInput[] = [];
  readonly #hostnames = new Set<string>();

  constructor(private readonly task: Task) {}

  get size(): number {
    return this.#entries.length + this.#rejects.length;
  }

  /** `listing` is asked for if `read` throws or gives what can't be crawled. */
  add(source: Source, listing: () => Listing, read: () => unknown, isSitemap = false): void {
    try {
      const { url: text, ...options }: RequestOptions & { url: string } = check(targetSchema, read(), 'start URL');
      const url = crawlableUrl(text.trim());
      const { meta, category, headers, proxy, userAgent, account } = options;
      this.#entries.push(
        isSitemap || (options.route === undefined && this.#isUnroutedSitemap(url))
          ? sitemapEntryOf(this.task.spider, url, source.origin, { meta, category, headers, proxy, userAgent, account })
          : entryOf(this.task.spider, url, options, source),
      );
      this.#hostnames.add(url.hostname);
    } catch (error) {
      const { written, ...reject } = listing();
      const url = redacted(written).slice(0, MAX_SHOWN);
      const cause = redacted(error instanceof InputError ? error.message : `can't be read: ${causeOf(error)}`);
      const message = cause.slice(0, MAX_SHOWN);
      this.task.log.warn({ url }, `refused: ${message}`);
      this.#rejects.push({ ...reject, data: JSON.stringify({ url }), error: message });
    }
  }

  /** Widens the task's scope to what was added, and hands it over. */
  async take(): Promise<PageOutput> {
    await widenScope(this.task, this.#hostnames);
    this.#hostnames.clear();
    return { entries: this.#entries.splice(0), rejects: this.#rejects.splice(0) };
  }

  #isUnroutedSitemap(url: URL): boolean {
    return (
      SITEMAP_PATH.test(url.pathname) && ![...this.task.spider.routes.values()].some(({ matches }) => matches(url))
    );
  }
}

/** A retry reads all the start URLs again, as the next run does. The run's filter drops those that are done. */
function listingOf(target: unknown): Listing {
  // It may be anything, even a value that has no text.
  const url: unknown = Object.getOwnPropertyDescriptor(Object(target), 'url')?.value ?? target;
  const written =
    typeof url === 'string' || url instanceof URL ? String(url) : inspect(url, { depth: -1, customInspect: false });
  return { id: rejectIdOf(written), written, keptUntil: 'run', retry: systemRequestOf(START_QUEUE, 'start') };
}

/**
 * The system request that opens a run. It is leased like any request, so one worker does it and another takes over if that
 * one dies; the run's filter makes adding a batch twice harmless.
 */
export function seed({ task, lease, signal }: Attempt): Promise<AttemptResult> {
  const { settings, params } = task.spider;
  const parents = task.cluster?.parents ?? NO_PARENTS;
  const work = async (): Promise<AttemptResult> => {
    const { startUrls = [], sitemaps = [] } = settings;
    const targets = typeof startUrls === 'function' ? await startUrls({ params, parents }) : startUrls;
    const files = typeof sitemaps === 'function' ? await sitemaps({ params }) : sitemaps;
    if (!Array.isArray(files)) throw new InputError('sitemaps must return a list, such as [url]');
    if (typeof targets !== 'object') throw new InputError('startUrls must return a list, such as [url]');
    const starts = new Starts(task);
    for (const url of files)
      starts.add(
        { origin: 'start', nonce: url },
        () => listingOf(url),
        () => url,
        true,
      );
    let index = 0;
    for await (const target of targets) {
      starts.add(
        { origin: 'start', nonce: `start ${lease.run} ${index++}` },
        () => listingOf(target),
        () => target,
      );
      if (starts.size < BATCH) continue;
      signal.throwIfAborted();
      await task.frontier.add(await starts.take());
    }
    return { result: 'done', ...(await starts.take()) };
  };
  return abortable([signal], work());
}
