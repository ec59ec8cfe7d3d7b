import { outOfScope } from '../../fetch/scope.js';
import type { InvalidInput, PageOutput } from '../../frontier/frontier.js';
import { withoutTimesBetween } from '../../frontier/output-comparison.js';
import { SITEMAP_QUEUE } from '../../frontier/queue-names.js';
import { EmittedItems, type ProcessedItems } from '../../items/pipeline/emitted.js';
import { serialise } from '../../items/pipeline/serialise.js';
import { BadUrl, crawlableUrl } from '../../spider/request.js';
import type { Response } from '../../spider/response.js';
import type { ResolvedRoute } from '../../spider/spider.js';
import type { Entry } from '../../store/entry.js';
import { hashToId } from '../../store/fingerprint.js';
import { FAILURE_KIND, toExample } from '../../store/incidents.js';
import { FailRequest } from '../../util/errors.js';
import { getOrCreate } from '../../util/maps.js';
import { redacted } from '../../util/redaction.js';
import type { Attempt } from '../attempt.js';
import { LinkBudget, RequestTooLarge } from '../request-size.js';
import { createEntry, type EntryOptions, unpackRequest } from '../stored-request.js';
import { withItemHooks } from '../system/hooks.js';
import { createRefetch, givenBy, notYetGiven } from '../system/refetch.js';
import { createSubmission } from '../system/submissions.js';
import { logSkip } from '../task.js';
import { orderLinks } from './link-order.js';
import type { Row } from './screen-overlap.js';

interface Found {
  url: URL;
  scoped: boolean;
  /** Absent if no route matches. That is reported only once the link is known to be in scope. */
  entry?: Entry;
  /** What a `match` or `deny` function threw on it, or the limit that it is past. */
  error?: string;
}

/** Collects what a handler emits and enqueues, for one commit. */
export class OutputCollector {
  /** The items of the screen that is being handled, if the route paginates. */
  screenRows: Row[] = [];
  readonly #emitted: EmittedItems;
  readonly #found: Found[] = [];
  readonly #submissions: Entry[] = [];
  readonly #pending: Promise<unknown>[] = [];
  readonly #budget = new LinkBudget();
  readonly #identity: string;
  readonly #firstScreens = new Map<string, number>();
  /** It stays 0 unless the route paginates. */
  #screen = 0;
  #screenReadAt = 0;

  constructor(
    private readonly attempt: Attempt,
    private readonly route: ResolvedRoute,
    private readonly pageUrl: string,
    /** Links are one deeper than this. */
    private readonly depth = attempt.lease.depth,
  ) {
    const { task, lease, stored } = attempt;
    this.#identity = `${task.uid} ${lease.run} ${lease.id} ${stored.nonce ?? ''}`;
    this.#emitted = new EmittedItems(this.#identity, task.spider.settings, route);
  }

  /** How many items and links it has taken. */
  get size(): number {
    return this.#emitted.ids.length + this.#found.length;
  }

  /** From now on, the links and submissions that an earlier screen gave are dropped. */
  nextScreen(): void {
    this.screenRows = [];
    this.#screen++;
    this.#screenReadAt = Date.now();
    this.attempt.count('paginate/screens');
  }

  emit(item: object, type = 'item'): void {
    this.#emitted.add(item, type);
    if (this.#screen) this.screenRows.push({ type, content: this.#hashOnScreen({ item }) });
  }

  /** Takes back these of `screenRows`. */
  dropRows(rows: Set<Row>): void {
    this.#emitted.dropLast(this.screenRows.map((row) => rows.has(row)));
  }

  submit(spiderName: string, options: unknown): void {
    if (this.#screen && this.#isRepeat({ spiderName, options })) return;
    const token = hashToId(`submit ${this.#identity} ${this.#submissions.length}`);
    this.#submissions.push(createSubmission(this.attempt.task, { url: this.pageUrl, token, spiderName, options }));
  }

  /** `optionsFor` is asked only about a URL that can be crawled. */
  link(href: string, base: string, scoped: boolean, optionsFor: (url: URL) => EntryOptions): void {
    // `output` throws for it, where a handler can't catch that.
    if (this.#budget.exceeded) return;
    const { task, lease, stored } = this.attempt;
    const parent = { request: stored, id: lease.id, url: this.pageUrl, depth: this.depth, route: this.route };
    let url: URL | undefined;
    try {
      url = crawlableUrl(href, base);
      if (task.spider.denies(url)) this.#skip(url.href, 'denied', 'it matches "deny"');
      else {
        const options = optionsFor(url);
        if (this.#screen && this.#isRepeat({ url, options })) return;
        const nonce = options.dedupe === false ? hashToId(`link ${this.#identity} ${this.#found.length}`) : '';
        const entry = createEntry(task.spider, url, options, { origin: 'link', nonce, scoped, parent });
        this.#budget.add(entry);
        this.#found.push({ url, scoped, entry });
      }
    } catch (error) {
      if (url && error instanceof RequestTooLarge) {
        this.#budget.addRefused();
        this.failLink(url, scoped, error);
      } else if (!(error instanceof BadUrl)) throw error;
      else if (url && error.kind === 'pattern_threw') this.failLink(url, scoped, error);
      else if (url) this.#found.push({ url, scoped });
      else {
        this.#skip(href.slice(0, 200), error.kind, error.message);
        // One that leads to another site would have been skipped anyway.
        const isLost =
          error.kind === 'too_long' && (!scoped || new URL(href, base).host === URL.parse(this.pageUrl)?.host);
        if (isLost) this.attempt.note('longUrls', `on ${this.pageUrl}`);
      }
    }
  }

  /** Puts a link in the failed list, and lets the rest of the page succeed. */
  failLink(url: URL, scoped: boolean, { message }: Error): void {
    this.#found.push({ url, scoped, error: redacted(`its link to ${url.href}: ${message}`) });
  }

  /** Has `output` wait for work that may yet add a link, and fail if it does. */
  include(work: Promise<unknown>): void {
    work.catch(() => {});
    this.#pending.push(work);
  }

  nofollowLink(href: string, base: string, reason: string): void {
    this.#skip(URL.parse(href, base)?.href ?? href, 'nofollow', reason);
  }

  logoutLink(url: URL): void {
    this.#skip(url.href, 'logout', 'it would end the login; if it is an ordinary page, queue it with enqueue');
  }

  repeatedLink(href: string, base: string): void {
    const shown = this.attempt.task.log.isLevelEnabled('debug') && URL.parse(href, base)?.href;
    this.#skip(shown || href, 'repeated', 'the page links to it twice');
  }

  /** Runs the item pipeline, drops the links that are out of scope, and returns what is to be committed. */
  async output(response?: Response): Promise<PageOutput> {
    if (this.#pending.length) await Promise.all(this.#pending);
    this.#budget.throwIfExceeded();
    const found = [...this.#found];
    const { items: kept, invalid, dropped } = await this.#emitted.process(this.attempt.signal);
    const hostnames = found.filter(({ scoped }) => scoped).map(({ url }) => url.hostname);
    const outside = await outOfScope(this.attempt.task, this.attempt.stored.site, hostnames);
    const entries = new Map<string, Entry>();
    const badLinks = new Map<string, string>();
    for (const { url, scoped, entry, error } of found) {
      if (scoped && outside.has(url.hostname)) this.#skip(url.href, 'offsite', 'outside the allowed domains');
      else if (error) badLinks.set(hashToId(`bad link ${this.attempt.lease.id} ${url.href}`), error);
      else if (!entry) this.#skip(url.href, 'no_route', 'no route matches it');
      else if (entries.has(entry.id)) this.#skip(url.href, 'repeated', 'the page links to it twice');
      else entries.set(entry.id, entry);
    }
    if (this.#isSitemap || !(entries.size || kept.length)) this.#noteSkipped(found, outside);
    if (dropped) this.attempt.count('item_dropped_count', dropped);
    const rejects = [
      ...this.#invalidItems(invalid, kept.length + dropped + entries.size > 0),
      ...this.#badLinks(badLinks),
    ];
    // `retry` fetches a page again for its rejects. `given` records what was committed, so that it is not repeated.
    const { given } = this.attempt.stored;
    const [first] = rejects;
    const body = ((given || first) && response?.text()) || '';
    const all = { body, emitted: this.#emitted.ids, items: kept, links: [...entries.values()] };
    const { secrets } = this.attempt.task.spider;
    if (first) first.retry = createRefetch(this.attempt.lease, givenBy(all, secrets), hashToId(this.#identity));
    const fresh = given ? notYetGiven(all, given, secrets) : all;
    const { hooks, checks } = this.attempt.task.spider.settings;
    const { items, hookRequests } = hooks.item
      ? withItemHooks(fresh.items, this.pageUrl, checks?.hold)
      : { items: fresh.items, hookRequests: [] };
    const links = orderLinks(fresh.links, this.attempt);
    return { entries: [...links, ...hookRequests, ...(given ? [] : this.#submissions)], items, rejects };
  }

  get #isSitemap(): boolean {
    return this.attempt.lease.queue === SITEMAP_QUEUE;
  }

  /** Most pages have links that are skipped. They explain something only where there is nothing else. */
  #noteSkipped(found: Found[], outside: Set<string>): void {
    for (const { url, scoped, entry, error } of found) {
      if (scoped && outside.has(url.hostname))
        this.attempt.note(this.#isSitemap ? 'offsiteSitemapUrls' : 'offsiteLinks', url.href);
      else if (!entry && !error) this.attempt.note('unroutedUrls', url.href);
    }
  }

  /** A page that gave only invalid items fails, so that it can be retried. Any other keeps what was good. */
  #invalidItems(invalid: ProcessedItems['invalid'], gaveMore: boolean): InvalidInput[] {
    const [first] = invalid;
    if (!first) return [];
    this.attempt.count('item_invalid_count', invalid.length);
    const summary = first.error + (invalid.length > 1 ? ` (and ${invalid.length - 1} more invalid items)` : '');
    if (!gaveMore) throw new FailRequest(summary);
    this.attempt.log.warn(`set aside: ${redacted(summary)}`);
    const data = JSON.stringify({ url: unpackRequest(this.attempt.lease.data).url });
    const listed = {
      data,
      keptUntil: 'fresh',
      kind: FAILURE_KIND.item,
      example: toExample(this.pageUrl, first.error),
    } as const;
    return invalid.map(({ id, error }) => ({ ...listed, id, error: redacted(error) }));
  }

  #badLinks(errors: Map<string, string>): InvalidInput[] {
    const [first] = errors.values();
    if (!first) return [];
    this.attempt.log.warn(`set aside: ${first}${errors.size > 1 ? ` (and ${errors.size - 1} more links)` : ''}`);
    const data = JSON.stringify({ url: unpackRequest(this.attempt.lease.data).url });
    const keptUntil = this.#isSitemap ? 'run' : 'fresh';
    const example = toExample(this.pageUrl, first);
    return [...errors].map(([id, error]) => ({ id, data, error, keptUntil, example }));
  }

  /** Whether an earlier screen has given this. */
  #isRepeat(content: object): boolean {
    return getOrCreate(this.#firstScreens, this.#hashOnScreen(content), () => this.#screen) < this.#screen;
  }

  /** A time since the screen was read is the handler's own, such as `scrapedAt`, and does not make a row new. */
  #hashOnScreen(content: object): string {
    return hashToId(withoutTimesBetween(serialise(content), this.#screenReadAt, Date.now()));
  }

  #skip(url: string, kind: string, reason: string): void {
    this.attempt.count(SCRAPY_NAMES[kind] ?? `skipped/${kind}`);
    logSkip(this.attempt.task.log, url, reason);
  }
}

const SCRAPY_NAMES: Record<string, string> = {
  offsite: 'offsite/filtered',
  repeated: 'dupefilter/filtered',
  too_long: 'urllength/request_ignored_count',
};
