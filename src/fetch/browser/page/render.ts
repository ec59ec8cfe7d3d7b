import type { Request } from '../../../spider/request.js';
import { createResponse, type Response } from '../../../spider/response.js';
import { readsFrames } from '../../../spider/settings/flatten.js';
import type { ResolvedRoute } from '../../../spider/spider.js';
import { abortable } from '../../../util/async.js';
import { withoutFragment } from '../../../util/url.js';
import type { Fetched } from '../../chain.js';
import type { FetchContext } from '../../fetch-context.js';
import { TooManyRedirects } from '../../redirect-rules.js';
import { Screens } from '../paging/screens.js';
import type { Tab } from '../tab.js';
import { Finishing } from '../work/finishing.js';
import { trackerScript } from '../work/page-work.js';
import { BannerWatch } from './banners/banner-watch.js';
import { Capture } from './capture.js';
import { runInteract } from './interact.js';
import { Navigation } from './navigation.js';
import { Reader } from './reader.js';

/**
 * Loads one request in a tab: navigate, look for an ended login, wait, interact, capture, read the DOM. The document of
 * an app that `boots` is used for further pages.
 */
export async function render(tab: Tab, request: Request, context: FetchContext, boots = false): Promise<Fetched> {
  const { waitFor, interact, capture: pattern, paginate, settle } = context.route;
  const headers = context.attempt.repeat ? { 'cache-control': 'max-age=0', ...request.headers } : request.headers;
  const navigation = new Navigation(tab, { ...request, headers }, context);
  const reader = new Reader(tab, navigation, context, boots);
  const capture = pattern && new Capture(tab, pattern, navigation);
  const screens = paginate && new Screens(tab, context, navigation.released, reader, capture, paginate);
  let exchanges: Fetched['exchanges'];
  const { work } = navigation;
  const finishes = settle !== false && !context.asSent;
  if (finishes) await work.lessons.load();
  const finishing = finishes || boots || paginate ? new Finishing(tab, work, context, boots) : undefined;
  if (finishes) navigation.finishing = finishing;
  if (finishing || waitsForCalls(context.route)) work.calls.watch();
  await abortable([navigation.failed], prepare(tab, navigation, request));
  await tab.setInitScript(finishing && trackerScript(finishing.plan));
  await abortable([navigation.failed], open(navigation, request.url, request.headers.referer));
  context.attempt.awaiting = waitFor === undefined ? 'the page to load' : `waitFor "${waitFor}"`;
  const banners = context.route.dismissBanners ? new BannerWatch(tab, navigation.released, context) : undefined;
  let reading = await abortable([navigation.failed], reader.first());
  navigation.waited = true;
  if (reading?.state === 'ready' && banners && (await abortable([navigation.failed], banners.dismiss()))) {
    context.attempt.awaiting = 'the page after its cookie banner';
    reading = await abortable([navigation.failed], reader.first());
  }
  if (reading?.state === 'ready' && (interact || paginate || capture)) reading = await reader.beforeUse(reading);
  navigation.handedOver = true;
  if (reading?.state === 'ready' && interact) {
    await runInteract(tab, request, context);
    reading = await reader.finished(null);
  }
  if (reading?.state === 'ready' && screens) reading = await screens.first();
  if (reading?.state === 'ready' && capture) {
    const waited = capture.pending;
    context.attempt.awaiting = `a call that matches capture ${pattern}`;
    exchanges = await capture.exchanges();
    if (waited) reading = await reader.when(null);
  }
  navigation.isReady = reading?.state === 'ready';
  if (reading) return { response: reading.response, exchanges, screens };
  const raw = await (navigation.raw as Promise<Response>);
  // The handler's `page` must not show the request before.
  await abortable([navigation.failed], navigation.documents.load('about:blank'));
  return { response: raw, exchanges, screens };
}

/** With `settle: false`, a page that has a `waitFor` and nothing else is spared the cost of following its calls. */
function waitsForCalls(route: ResolvedRoute): boolean {
  const { waitFor, interact, paginate, acceptStatuses } = route;
  return Boolean(waitFor === undefined || interact || paginate || acceptStatuses.length || readsFrames(route));
}

/** Unloading the earlier page first costs a navigation, so it is done only where that page would be in the way. */
async function prepare(tab: Tab, navigation: Navigation, { url, method }: Request): Promise<void> {
  await tab.begin(navigation);
  // A URL that differs only after "#" would load nothing, and leave the earlier page's DOM in place.
  const isSameDocument = url.includes('#') && withoutFragment(tab.page.url()) === withoutFragment(url);
  // A web worker outlives its page for a moment, and its calls would be captured.
  const hasWorkers = navigation.context.route.capture !== undefined && tab.page.workers().length > 0;
  // A conflict with the earlier page would send a form twice.
  if (tab.reused && (isSameDocument || hasWorkers || method !== 'GET')) await navigation.documents.load('about:blank');
}

async function open(navigation: Navigation, url: string, referer: string | undefined): Promise<void> {
  const cause = await navigation.documents.load(url, referer);
  const { raw, lastHop, head } = navigation;
  if (!cause || raw) return;
  navigation.lastHop = undefined;
  if (lastHop) return open(navigation, lastHop, referer);
  if (cause === 'net::ERR_HTTP_RESPONSE_CODE_FAILURE' && head) {
    // Chromium puts a page of its own in place of an error that has no body.
    navigation.raw = Promise.resolve(createResponse(head, ''));
    return;
  }
  if (cause === 'net::ERR_ABORTED' && !navigation.failed.aborted) navigation.documents.conflict('stopped the load');
  throw cause === 'net::ERR_TOO_MANY_REDIRECTS' ? new TooManyRedirects() : new Error(cause);
}
