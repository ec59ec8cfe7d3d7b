import { randomUUID } from 'node:crypto';
import type { Request } from '../spider/request.js';
import type { Response } from '../spider/response.js';
import type { Login } from '../spider/settings/session.js';
import { RESPONSE_DEFAULTS } from '../spider/settings.js';
import type { ResolvedRoute } from '../spider/spider.js';
import { AttemptState } from './attempt-state.js';
import { BrowserTransport } from './browser/browser-transport.js';
import type { BrowserProvider } from './browser/launch/browser-provider.js';
import { BrowserPool } from './browser/pool/browser-pool.js';
import { TabScope } from './browser/pool/tab-scope.js';
import type { Tab } from './browser/tab.js';
import { type ChainContext, closeFetch, type Fetched, type FetchServices, type Transport } from './chain.js';
import type { FetchContext } from './fetch-context.js';
import { HttpTransport } from './http/http-transport.js';
import { accountIndex } from './middleware/account.js';
import { runChain } from './middleware/order.js';
import { Network } from './network/network.js';
import type { Shortages } from './network/shortages.js';
import { createRulesCache } from './robots/rules-cache.js';
import type { Credentials } from './session/credentials.js';
import { performLogin } from './session/perform-login.js';
import type { FetchTask } from './task-caches.js';

const LOGIN_TIMEOUT_MS = 60_000;

export interface FetcherOptions {
  browsers: number;
  /** Open tabs in each browser. */
  tabs: number;
  /** Plain HTTP requests in flight. */
  concurrency?: number;
}

export interface FetchOptions extends Pick<FetchContext, 'spool' | 'isElsewhere' | 'isWaitForHidden'> {
  /** In place of the one that the route's mode gives. */
  transport?: Transport;
  /** Called with each tab that is leased, before it loads anything. */
  onTab?(tab: Tab): void;
}

/** Fetches requests through the middleware, by any transport. One serves all the tasks of a process. */
export class Fetcher implements FetchServices {
  readonly browsers: BrowserPool;
  readonly http: HttpTransport;
  readonly browser: BrowserTransport;
  readonly robotsCache = createRulesCache();
  readonly shortages: Shortages;
  readonly hasBrowser: boolean;

  constructor({ browsers, tabs, concurrency = 0 }: FetcherOptions, provider: BrowserProvider, network = new Network()) {
    network.idle.slots = concurrency;
    this.shortages = network.shortages;
    this.browsers = new BrowserPool(provider, tabs, network);
    this.http = new HttpTransport(network);
    this.browser = new BrowserTransport(this.browsers);
    this.hasBrowser = browsers > 0;
  }

  /** The caller must pass it to `closeFetch` in the end. */
  createContext(attempt: AttemptState<FetchTask>, route: ResolvedRoute, options: FetchOptions = {}): ChainContext {
    const {
      transport = route.mode === 'static' ? this.http : this.browser,
      spool,
      isElsewhere,
      isWaitForHidden,
      onTab,
    } = options;
    const { task, info } = attempt;
    const tabs = new TabScope(onTab);
    return {
      task,
      attempt,
      route,
      referer: info.referer,
      spool,
      isElsewhere,
      isWaitForHidden,
      transport,
      fetcher: this,
      tabs,
    };
  }

  /** In a browser, `context.tabs` then has the tab that shows the page, even if this rejects. */
  fetchPage(request: Request, context: ChainContext): Promise<Fetched> {
    return runChain('page', request, context);
  }

  async fetchSubrequest(request: Request, parent: FetchContext, referer = parent.referer): Promise<Response> {
    const context = this.createContext(parent.attempt, parent.route, { transport: this.http, spool: parent.spool });
    return (await runChain('subrequest', request, { ...context, referer })).response;
  }

  /** It never waits for a tab: if all are lent, perhaps to requests that wait for this one, another browser starts. */
  async fetchInternal(request: Request, { attempt, route }: FetchContext, by: Transport['name']): Promise<Response> {
    const plain = { ...route, ...RESPONSE_DEFAULTS, interact: undefined, capture: undefined };
    const context = this.createContext(attempt, plain, { transport: this[by] });
    const fetching = runChain('internal', request, { ...context, asSent: true });
    return (await fetching.finally(() => closeFetch(context))).response;
  }

  /** Opens the login page in a new browser context, with the request's proxy and user agent. */
  async logIn(request: Request, parent: FetchContext): Promise<Credentials> {
    const login = parent.task.spider.settings.login as Login;
    const account = login.accounts[accountIndex(login, request)] ?? {};
    const route = makeLoginRoute(parent.route);
    const attempt = new AttemptState(parent.task, { ...parent.attempt.info, referer: undefined });
    const context = this.createContext(attempt, route, { transport: this.browser });
    const opening = { ...request, url: login.url, method: 'GET', headers: {}, body: undefined };
    try {
      return await attempt.withTimeout(route.timeoutMs, async () => {
        await runChain('login', opening, { ...context, sessionKey: randomUUID() });
        return performLogin(context.tabs.current as Tab, login, account, parent.task.spider.params);
      });
    } catch (error) {
      throw await context.tabs.explainFailure(error);
    } finally {
      await closeFetch(context);
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.http.close(), this.browsers.close()]);
  }
}

function makeLoginRoute(route: ResolvedRoute): ResolvedRoute {
  return {
    ...route,
    waitFor: 'html',
    settle: false,
    // What the login stores is read from the context's real storage.
    isolate: true,
    handle() {},
    interact: undefined,
    paginate: undefined,
    capture: undefined,
    acceptStatuses: [401, 403],
    timeoutMs: Math.max(LOGIN_TIMEOUT_MS, route.timeoutMs),
  };
}
