import { widenScope } from '../../fetch/scope.js';
import type { StartUrl } from '../../fetch/session/start-origins.js';
import { type InvalidInput, MAX_OUTPUT_SIZE, type PageOutput } from '../../frontier/frontier.js';
import { buildPayload, crawlableUrl, type RequestOptions, sessionOf, targetSchema } from '../../spider/request.js';
import type { Entry } from '../../store/entry.js';
import { fingerprint, hashToId } from '../../store/fingerprint.js';
import { toExample } from '../../store/incidents.js';
import { InputError } from '../../util/errors.js';
import { redacted } from '../../util/redaction.js';
import { check } from '../../util/validate.js';
import { RequestTooLarge } from '../request-size.js';
import { describeCause } from '../retry-policy.js';
import { createEntry, createSitemapEntry, type Source } from '../stored-request.js';
import type { Task } from '../task.js';

const BATCH_BYTES = 4 * 2 ** 20;
const SITEMAP_PATH = /^\/robots\.txt$|\.xml(\.gz)?$|sitemap[^/]*$/i;

const MAX_SHOWN = 2000;

/** How the failed list shows a start or pushed URL, and how it is retried. */
export type Listing = Pick<InvalidInput, 'id' | 'keptUntil' | 'retry'> & { written: string };

export type StartBatch = Required<Pick<PageOutput, 'entries' | 'rejects'>>;

export const hashReject = (written: string): string => hashToId(`reject ${written}`);

/** A start URL's place alone does not tell it from others, since a source that is read again may have changed. */
function withContent(source: Source, url: URL, options: RequestOptions): Source {
  if (source.origin !== 'start' || options.dedupe !== false) return source;
  return {
    ...source,
    nonce: `${fingerprint({ url, ...buildPayload(options), session: sessionOf(options) }, true)} ${source.nonce}`,
  };
}

/** Start or pushed URLs on their way into a task. One that is wrong goes to the failed list, alone. */
export class Starts<Given = unknown> {
  readonly #entries: Entry[] = [];
  readonly #rejects: InvalidInput[] = [];
  readonly #urls: StartUrl[] = [];
  #bytes = 0;

  constructor(
    private readonly task: Task,
    /** For one that can't be read or crawled. */
    private readonly describe: (given: Given) => Listing,
    private readonly parse = (given: Given): unknown => given,
  ) {}

  /** Whether these are as many as the frontier should be given at once. */
  get full(): boolean {
    return this.#entries.length + this.#rejects.length >= MAX_OUTPUT_SIZE || this.#bytes >= BATCH_BYTES;
  }

  add(given: Given, source: Source, isSitemap = false): void {
    const { spider, log } = this.task;
    try {
      const target: RequestOptions & { url: string } = check(targetSchema, this.parse(given), 'start URL');
      const { url: text, ...options } = target;
      const url = crawlableUrl(text.trim());
      const { meta, category, headers, proxy, userAgent, account } = options;
      const inherited = { meta, category, headers, proxy, userAgent, account, session: sessionOf(options) };
      const entry =
        isSitemap || (options.route === undefined && this.#isUnroutedSitemap(url))
          ? createSitemapEntry(spider, url, source.origin, inherited)
          : createEntry(spider, url, options, withContent(source, url, options));
      this.#entries.push(entry);
      this.#bytes += entry.data.length;
      this.#urls.push({ url, isPushed: source.origin === 'push' });
    } catch (error) {
      const { written, ...listed } = this.describe(given);
      // No change to the spider would let a retry succeed, so what is too large is not kept for one.
      const reject = error instanceof RequestTooLarge && source.origin === 'push' ? { id: listed.id } : listed;
      const url = redacted(written).slice(0, MAX_SHOWN);
      const cause = redacted(error instanceof InputError ? error.message : `can't be read: ${describeCause(error)}`);
      const message = cause.slice(0, MAX_SHOWN);
      log.warn({ url }, `refused: ${message}`);
      this.#rejects.push({
        ...reject,
        data: JSON.stringify({ url }),
        error: message,
        example: toExample(url, message),
      });
    }
  }

  /** Widens the task's scope to what was added, notes the logins in it, and hands it over. */
  async take(): Promise<StartBatch> {
    const output = { entries: this.#entries.splice(0), rejects: this.#rejects.splice(0) };
    const urls = this.#urls.splice(0);
    this.#bytes = 0;
    const hostnames = urls.map(({ url }) => url.hostname);
    await Promise.all([widenScope(this.task, hostnames), this.task.startOrigins.note(urls)]);
    return output;
  }

  #isUnroutedSitemap(url: URL): boolean {
    return (
      SITEMAP_PATH.test(url.pathname) && ![...this.task.spider.routes.values()].some(({ matches }) => matches(url))
    );
  }
}
