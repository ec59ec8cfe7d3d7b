import type { Request } from '../../../spider/request.js';
import { createResponse } from '../../../spider/response.js';
import { abortable } from '../../../util/async.js';
import type { ChainContext, Fetched, Transport } from '../../chain.js';
import { NeedsFreshLoad } from '../../errors.js';
import type { FetchContext } from '../../fetch-context.js';
import { type BrowserTransport, leaseTab } from '../browser-transport.js';
import { Capture } from '../page/capture.js';
import { Navigation } from '../page/navigation.js';
import { maxDomLength } from '../page/reader.js';
import { render } from '../page/render.js';
import { markStyledAway } from '../page/styled-away.js';
import type { Tab } from '../tab.js';
import type { ActivityReport } from '../work/activity.js';
import { learnTrust } from '../work/learn.js';
import { type Arrival, INSTALL_NAVIGATION, type NavigationStyle, navigateAsInstalled } from './navigate-script.js';
import { type Identity, makeAppKey, WarmApp } from './warm-app.js';

const NAVIGATION_LIMIT_MS = 10_000;
/** The document's own headers were sent for another URL. */
const HEADERS = { 'content-type': 'text/html; charset=utf-8' };

/** A page that was loaded afresh. */
export interface Boot {
  app: WarmApp;
  activity: ActivityReport;
  /** Whether anything in it listens for a change of the URL. */
  hasRouter: boolean;
  /** From the site's robots.txt. */
  crawlDelayMs: number;
  /** How long it took. */
  ms: number;
}

/**
 * The transport of one page of an auto route. Given a `style`, it navigates inside the app if a tab has it booted.
 * Otherwise, and whenever the request is sent again, it loads the page afresh, which boots the app.
 */
export class AppTransport implements Transport {
  readonly name = 'browser';
  readonly renders = true;
  readonly middleware: Transport['middleware'];
  /** Set if the response came, or was to come, from inside the app. */
  inApp: { app: WarmApp; sentAs: Identity; ms: number; arrival?: Arrival } | undefined;
  boot: Boot | undefined;

  constructor(
    browser: BrowserTransport,
    private style?: NavigationStyle,
  ) {
    const wanted = (request: Request, context: FetchContext): string | undefined =>
      this.style && makeAppKey(request, context);
    this.middleware = { ...browser.middleware, tab: leaseTab(browser.pool, wanted) };
  }

  send(request: Request, context: ChainContext): Promise<Fetched> {
    const tab = context.tabs.current as Tab;
    const { style } = this;
    [this.style, this.inApp, this.boot] = [undefined, undefined, undefined];
    const key = makeAppKey(request, context);
    const isWarm = style && tab.app?.ready && tab.app.key === key && request.method === 'GET';
    const fetching = isWarm ? this.#navigate(tab, request, context, style) : this.#boot(tab, request, context, key);
    return abortable([context.attempt.signal], fetching);
  }

  /** Takes a tab's booted app to the request's URL. Throws NeedsFreshLoad unless the app plainly got there. */
  async #navigate(tab: Tab, request: Request, context: FetchContext, style: NavigationStyle): Promise<Fetched> {
    const began = performance.now();
    const { route, attempt } = context;
    const app = tab.app as WarmApp;
    const inApp = { app, sentAs: readIdentity(tab, request), ms: 0 };
    this.inApp = inApp;
    app.state = 'unusable';
    if (!app.pages) await tab.call(INSTALL_NAVIGATION);
    app.watchMemory(tab);
    const navigation = new Navigation(tab, request, context);
    const { work } = navigation;
    navigation.stayInDocument();
    await tab.begin(navigation);
    const capture = route.capture && new Capture(tab, route.capture, navigation);
    const arrival = await work.withTracker(navigateAsInstalled, {
      url: request.url,
      waitFor: route.waitFor,
      known: work.lessons.known,
      blockMedia: route.block.media,
      hidden: style.hidden,
      // Without `waitFor` nothing shows that a page is gone. A teardown's calls would be captured.
      teardown: style.teardown && route.waitFor !== undefined && !capture,
      // The rest of the time is for the fresh load.
      ms: Math.min(NAVIGATION_LIMIT_MS, (attempt.deadline - Date.now()) / 3),
      maxLength: maxDomLength(route),
    });
    learnTrust(work.lessons, { work: arrival.activity.work, steps: [], url: request.url });
    Object.assign(inApp, { arrival, ms: performance.now() - began });
    const failure =
      navigation.leaving || tab.app !== app ? 'the app loads a new document' : findFailure(arrival, request, app);
    if (failure) throw new NeedsFreshLoad(failure);
    if (capture?.isEmpty) throw new NeedsFreshLoad(`the app made no call that matches ${route.capture}`);
    const html = await markStyledAway(arrival.html, tab, route);
    const response = createResponse({ url: arrival.url, status: 200, headers: { ...HEADERS } }, html);
    return { response, exchanges: await capture?.exchanges() };
  }

  async #boot(tab: Tab, request: Request, context: FetchContext, key: string): Promise<Fetched> {
    const began = performance.now();
    const fetched = await render(tab, request, context, true);
    if (!tab.navigation?.isReady) return fetched;
    const { response } = fetched;
    const activity = await tab.work.report();
    const ms = performance.now() - began;
    // A redirect may have led to another site's app.
    const isOwnApp = new URL(response.url).origin === new URL(request.url).origin;
    tab.app = new WarmApp(isOwnApp ? key : '', readIdentity(tab, request), activity);
    const crawlDelayMs = context.crawlDelayMs?.() ?? 0;
    this.boot = { app: tab.app, activity, hasRouter: await hasRouter(tab), crawlDelayMs, ms };
    return fetched;
  }
}

const readIdentity = ({ userAgent }: Tab, { proxy }: Request): Identity => ({ proxy, 'user agent': userAgent });

function findFailure({ failure, url, activity }: Arrival, request: Request, app: WarmApp): string | undefined {
  const failedCall = app.failedCall(activity);
  if (failedCall) return `the call ${failedCall} failed`;
  if (failure) return failure;
  // An app may add its defaults to the query, as it does on a fresh load.
  const added = url.startsWith(request.url) ? url.slice(request.url.length) : undefined;
  if (added === undefined || !/^($|[?&])/.test(added)) return 'the app redirects';
  return activity.interference ? "an earlier page's timer or call was still at work" : undefined;
}

async function hasRouter({ cdp }: Tab): Promise<boolean> {
  const expression = 'Object.keys({ ...getEventListeners(window), ...getEventListeners(navigation) }).join()';
  const { result } = await cdp.send('Runtime.evaluate', { expression, includeCommandLineAPI: true });
  return /popstate|hashchange|navigate|currententrychange/.test(result.value);
}
