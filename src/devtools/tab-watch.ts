import { setTimeout as sleep } from 'node:timers/promises';
import { findBanner } from '../fetch/browser/page/banners/autoconsent.js';
import { flattenPage } from '../fetch/browser/page/flatten/flatten-page.js';
import { pagingHints } from '../fetch/browser/paging/hints.js';
import type { Tab } from '../fetch/browser/tab.js';
import { everyCall, isFetch, type PageCall } from '../fetch/browser/work/call-log.js';
import { PageWork } from '../fetch/browser/work/page-work.js';
import { countMatches } from '../learn/near-selectors.js';
import { pageDom } from '../spider/page-dom.js';
import { createResponse } from '../spider/response.js';
import { succeedsWithin } from '../util/async.js';
import { readMessage } from '../util/errors.js';
import type { DryRun } from './dry-run.js';

/** A page that never goes quiet, and each step of `interact`, get this many times the patience. */
const BUSY_FACTOR = 5;
const LAST_QUIET_MS = 500;
const LAST_QUIET_LIMIT_MS = 3000;
const LAST_LOOK_MS = 60_000;
/** Painting all of a long page would take seconds. */
const PICTURE = { x: 0, y: 0, width: 1920, height: 4000 };
const MAX_CALLS = 200;
const MAX_PREVIEW_LENGTH = 200;

/** An XHR or fetch call of the page. */
export interface ApiCall {
  method: string;
  url: string;
  /** Absent if no answer came. */
  status?: number;
  /** The beginning of what was sent, and of the answer. */
  body?: string;
  answer?: string;
  /** Whether the route's `capture` matches it. */
  captured: boolean;
}

/** The page will evidently never give what its route waits for. */
export class WaitNeverMet extends Error {}

/** Looks over a dry run's tab: it lists the page's calls, ends a wait that will never be met, and keeps a picture of the end. */
export class TabWatch {
  readonly calls: ApiCall[] = [];
  screenshot: Buffer | undefined;
  /** The DOM at the very end, which may be later than the handler's. */
  last: { url: string; status: number; html: string } | undefined;
  /** The route's `waitFor`, if the page loaded and it never matched. */
  stillAwaited: string | undefined;
  /** For a selector that the handler did not find: where the live page has it all the same. */
  readonly elsewhere = new Map<string, string>();
  /** What suggests that the route needs `paginate`. */
  paging: string[] = [];
  /** The rule for the cookie banner that the page shows, if the route does not dismiss banners. */
  banner: string | undefined;
  readonly #answers: Promise<unknown>[] = [];
  #watched: { tab: Tab; work: PageWork; ended: AbortController } | undefined;

  constructor(
    private readonly dryRun: DryRun,
    private readonly patienceMs: number,
  ) {}

  /** Starts on a tab that has been leased. The request leases another after a new login, or to flatten the page. */
  start(tab: Tab): void {
    this.#watched?.ended.abort();
    for (const ofEarlierLoad of [this.calls, this.dryRun.skipped, this.dryRun.watch.submitted])
      ofEarlierLoad.length = 0;
    // The request's own record starts later than this, and may follow no calls. The tab serves no other request.
    const work = new PageWork(tab, this.dryRun, new AbortController().signal);
    work.calls.watch();
    work.calls.onStart = (call) => isFetch(call) && this.#note(call);
    const ended = new AbortController();
    this.#watched = { tab, work, ended };
    tab.page.setDefaultTimeout(BUSY_FACTOR * this.patienceMs);
    this.#endUnmetWait(tab, work, ended.signal).catch((error) => {
      if (!ended.signal.aborted && !tab.page.isClosed()) this.dryRun.attempt.cancel(error);
    });
  }

  /** Takes a last look at the tab, before it is released. */
  async finish(): Promise<void> {
    if (!this.#watched) return;
    const { tab, work, ended } = this.#watched;
    ended.abort();
    await succeedsWithin(LAST_LOOK_MS, this.#lastLook(tab, work));
  }

  async #endUnmetWait(tab: Tab, work: PageWork, ended: AbortSignal): Promise<void> {
    const { waitFor, capture, interact } = this.dryRun.route;
    while (!tab.navigation?.head) await sleep(20, undefined, { signal: ended });
    const limit = Date.now() + BUSY_FACTOR * this.patienceMs;
    await succeedsWithin(limit - Date.now(), work.wait({ until: limit, quietMs: this.patienceMs, calls: everyCall }));
    if (tab.navigation.raw) return;
    const when =
      Date.now() < limit
        ? `once the page had been quiet for ${this.patienceMs / 1000} s`
        : `in ${(BUSY_FACTOR * this.patienceMs) / 1000} s, with the page still busy`;
    if (waitFor && !tab.navigation.waited) {
      throw new WaitNeverMet(`waitFor "${waitFor}" matched nothing ${when}`);
    }
    if (capture && !interact && !this.calls.some(({ captured }) => captured)) {
      throw new WaitNeverMet(`capture ${capture} matched none of the page's calls ${when}`);
    }
  }

  #note({ request }: PageCall): void {
    const { capture } = this.dryRun.route;
    const captured = capture !== undefined && request.url().search(capture) >= 0;
    if (this.calls.length >= (captured ? 2 : 1) * MAX_CALLS) return;
    const body = request.postData()?.slice(0, MAX_PREVIEW_LENGTH);
    const call: ApiCall = { method: request.method(), url: request.url(), body, captured };
    this.calls.push(call);
    const read = async (): Promise<void> => {
      const response = await request.response();
      call.status = response?.status();
      if (!/json|text|xml/.test(response?.headers()['content-type'] ?? '')) return;
      call.answer = (await response?.text())?.slice(0, MAX_PREVIEW_LENGTH);
    };
    // A call that fails, or whose answer the page has dropped, is listed without it.
    this.#answers.push(read().catch(() => {}));
  }

  async #lastLook(tab: Tab, work: PageWork): Promise<void> {
    const { page, navigation } = tab;
    if (!navigation?.head || navigation.raw || !page.url().startsWith('http')) return;
    const awaited = navigation.waited ? undefined : this.dryRun.route.waitFor;
    const until = Date.now() + LAST_QUIET_LIMIT_MS;
    await succeedsWithin(LAST_QUIET_LIMIT_MS, work.wait({ until, quietMs: LAST_QUIET_MS, calls: everyCall }));
    const { flatten } = navigation.context.route;
    const html = flatten ? (await flattenPage(tab, flatten)).html : await page.content();
    this.last = { url: page.url(), status: navigation.head.status, html };
    const { watch, attempt } = this.dryRun;
    this.stillAwaited = awaited;
    const missed = watch.selectors.filter(({ by, matches, within }) => !matches && !within && by !== 'xpath');
    this.#noteLateMatches(html, awaited ? [awaited] : missed.map(({ selector }) => selector));
    this.screenshot = await page
      .screenshot({ fullPage: true, clip: PICTURE, timeout: LAST_LOOK_MS / 2 })
      .catch((error) => {
        attempt.task.log.warn(`no screenshot: ${readMessage(error)}`);
        return undefined;
      });
    await succeedsWithin(LAST_QUIET_MS, Promise.all(this.#answers));
    if (!this.dryRun.route.paginate) this.paging = await pagingHints(tab);
    if (!this.dryRun.route.dismissBanners) await succeedsWithin(LAST_QUIET_LIMIT_MS, this.#noteBanner(tab));
  }

  async #noteBanner({ page }: Tab): Promise<void> {
    const frames = page.frames().filter((frame) => frame.url().startsWith('http'));
    await Promise.allSettled(
      frames.map(async (frame) => {
        const rule = await findBanner(frame);
        this.banner ??= rule;
      }),
    );
  }

  /** Notes which of the selectors that found nothing the page has in the end. */
  #noteLateMatches(html: string, selectors: string[]): void {
    const { $ } = pageDom(createResponse({ url: '', status: 200, headers: {} }, html));
    for (const selector of selectors.filter((missed) => countMatches($, missed)))
      this.elsewhere.set(selector, 'it appears only later; the route must wait for it, with waitFor');
  }
}
