import { setTimeout as sleep } from 'node:timers/promises';
import { FailRequest, messageOf } from '../../spider/errors.js';
import type { Request } from '../../spider/request.js';
import { createResponse, type Response } from '../../spider/response.js';
import { MAX_REDIRECTS } from '../middleware/redirects.js';
import type { Trip } from '../trip.js';
import { type Snapshot, snapshotWhenReady } from './in-page.js';
import { Navigation } from './navigation.js';
import { scrollToEnd } from './scroll.js';
import type { Tab } from './tab.js';
import { Traffic } from './traffic.js';

const QUIET_MS = 500;
const QUIET_LIMIT_MS = 5000;
const LOOK_EVERY_MS = 1000;
const NAVIGATED = /context was destroyed|navigated or closed|Cannot find (default execution )?context/i;

/** Loads one request in a tab: navigate, wait, interact, read the DOM. */
export async function render(tab: Tab, request: Request, trip: Trip): Promise<Response> {
  const { waitFor, interact } = trip.route;
  const headers = trip.repeat ? { 'cache-control': 'max-age=0', ...request.headers } : request.headers;
  const navigation = new Navigation(tab.cdp, tab.frameId, { ...request, headers });
  const reader = new Reader(tab, navigation, trip);
  const traffic = waitFor === undefined || interact ? new Traffic(tab) : undefined;
  try {
    await navigate(tab, navigation, request.url);
    let snapshot = await reader.when(waitFor ?? null);
    if (snapshot && traffic && waitFor === undefined) snapshot = await reader.whenQuiet(traffic);
    navigation.handedOver = true;
    if (snapshot && traffic && interact) {
      const scrollUntil = trip.deadline - trip.route.timeoutMs / 4;
      await interact({
        page: tab.page,
        request,
        params: trip.spider.params,
        scrollToEnd: (options) => scrollToEnd(tab, traffic, scrollUntil, options),
      });
      snapshot = await reader.when(null);
    }
    if (snapshot) return reader.responseOf(snapshot);
    const raw = await (navigation.raw as Promise<Response>);
    // The handler's `page` must not show the request before.
    await tab.page.goto('about:blank');
    return raw;
  } finally {
    traffic?.stop();
  }
}

async function navigate(tab: Tab, navigation: Navigation, url: string): Promise<void> {
  await tab.begin(navigation);
  // A URL that differs only after "#" would load nothing, and leave the last request's DOM in place.
  if (url.includes('#') && tab.page.url().split('#')[0] === url.split('#')[0]) await tab.page.goto('about:blank');
  await tab.page.goto(url, { waitUntil: 'commit', timeout: 0 }).catch((error) => {
    if (navigation.raw) return;
    const cause = /net::\w+/.exec(messageOf(error))?.[0];
    if (cause === 'net::ERR_TOO_MANY_REDIRECTS') throw new FailRequest(`past the limit of ${MAX_REDIRECTS} redirects`);
    throw cause ? new Error(cause) : error;
  });
}

/** Reads the DOM once it is ready, following the page if it moves on meanwhile. A raw answer gives no snapshot. */
class Reader {
  constructor(
    private readonly tab: Tab,
    private readonly navigation: Navigation,
    private readonly trip: Trip,
  ) {}

  async when(selector: string | null): Promise<Snapshot | undefined> {
    const { route, deadline, signal } = this.trip;
    const patience = Math.min(0.9 * (deadline - Date.now()), Math.max(30_000, route.timeoutMs / 2));
    const giveUpAt = Date.now() + patience;
    while (!this.navigation.raw) {
      signal.throwIfAborted();
      const left = giveUpAt - Date.now();
      if (left <= 0 && selector !== null) {
        throw new Error(`waitFor "${selector}" not found in ${Math.round(patience / 100) / 10} s`);
      }
      const snapshot = await this.#look(selector, left > 0 ? Math.min(left, LOOK_EVERY_MS) : LOOK_EVERY_MS);
      if (snapshot?.url.startsWith('chrome-error:')) throw new Error('the page moved on to one that did not load');
      if (!snapshot || this.navigation.leaving) await sleep(10);
      else if (snapshot.state === 'ready') return snapshot;
    }
    return undefined;
  }

  async whenQuiet(traffic: Traffic): Promise<Snapshot | undefined> {
    const limit = Date.now() + Math.min(QUIET_LIMIT_MS, (this.trip.deadline - Date.now()) / 2);
    while (!(await unlessNavigated(traffic.settle(QUIET_MS, limit).then(() => true)))) await sleep(10);
    return this.when(null);
  }

  responseOf({ url, html }: Snapshot): Response {
    const { status = 200, headers = {} } = this.navigation.head ?? {};
    return createResponse({ url, status, headers }, html);
  }

  async #look(selector: string | null, ms: number): Promise<Snapshot | undefined> {
    const snapshot = await unlessNavigated(this.tab.call(snapshotWhenReady, selector, ms));
    if (snapshot?.state !== 'unknown' || selector === null) return snapshot;
    // Not CSS, so one of Playwright's own selectors, such as text=Price.
    if (await unlessNavigated(this.tab.page.locator(selector).count())) return this.#look(null, ms);
    await sleep(50);
    return snapshot;
  }
}

function unlessNavigated<Result>(work: Promise<Result>): Promise<Result | undefined> {
  return work.catch((error) => {
    if (NAVIGATED.test(messageOf(error))) return undefined;
    throw error;
  });
}
