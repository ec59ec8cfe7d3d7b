import { messageOf } from '../../spider/errors.js';
import type { Request } from '../../spider/request.js';
import { createResponse, type Response } from '../../spider/response.js';
import { until } from '../deadline.js';
import { tooManyRedirects } from '../middleware/redirects.js';
import type { Trip } from '../trip.js';
import { Capture } from './capture.js';
import { Navigation } from './navigation.js';
import { Reader } from './reader.js';
import { scrollToEnd } from './scroll.js';
import type { Tab } from './tab.js';
import { Traffic } from './traffic.js';

/** Loads one request in a tab: navigate, look for an ended login, wait, interact, capture, read the DOM. */
export async function render(tab: Tab, request: Request, trip: Trip): Promise<Response> {
  const { waitFor, interact, capture: pattern, acceptStatuses } = trip.route;
  const headers = trip.repeat ? { 'cache-control': 'max-age=0', ...request.headers } : request.headers;
  const navigation = new Navigation(tab, { ...request, headers }, trip);
  const reader = new Reader(tab, navigation, trip);
  const traffic = waitFor === undefined || interact || acceptStatuses.length ? new Traffic(tab) : undefined;
  const capture = pattern && new Capture(tab, pattern, trip);
  try {
    await until([navigation.failed], navigate(tab, navigation, request));
    let reading = await until([navigation.failed], reader.first(traffic));
    navigation.handedOver = true;
    if (reading?.state === 'ready' && traffic && interact) {
      const scrollUntil = trip.deadline - trip.route.timeoutMs / 4;
      await interact({
        page: tab.page,
        request,
        params: trip.spider.params,
        scrollToEnd: (options) => scrollToEnd(tab, traffic, scrollUntil, options),
      });
      reading = await reader.when(null);
    }
    if (reading?.state === 'ready' && capture) {
      const waited = capture.pending;
      trip.exchanges = await capture.exchanges();
      if (waited) reading = await reader.when(null);
    }
    if (reading) return reading.response;
    const raw = await (navigation.raw as Promise<Response>);
    // The handler's `page` must not show the request before.
    await tab.page.goto('about:blank');
    return raw;
  } finally {
    traffic?.stop();
    capture?.stop();
  }
}

async function navigate(tab: Tab, navigation: Navigation, { url, headers }: Request): Promise<void> {
  await tab.begin(navigation);
  // A URL that differs only after "#" would load nothing, and leave the last request's DOM in place.
  if (url.includes('#') && tab.page.url().split('#')[0] === url.split('#')[0]) await tab.page.goto('about:blank');
  await open(tab, navigation, url, headers.referer);
}

async function open(tab: Tab, navigation: Navigation, url: string, referer: string | undefined): Promise<void> {
  await tab.page.goto(url, { waitUntil: 'commit', timeout: 0, referer }).catch(async (error) => {
    const { raw, lastHop } = navigation;
    if (raw) return;
    navigation.lastHop = undefined;
    if (lastHop) return open(tab, navigation, lastHop, referer);
    const cause = /net::\w+/.exec(messageOf(error))?.[0];
    if (cause === 'net::ERR_HTTP_RESPONSE_CODE_FAILURE' && navigation.head) {
      // Chromium puts a page of its own in place of an error that has no body.
      navigation.raw = Promise.resolve(createResponse(navigation.head, ''));
    } else if (cause === 'net::ERR_TOO_MANY_REDIRECTS') throw tooManyRedirects();
    else throw cause ? new Error(cause) : error;
  });
}
