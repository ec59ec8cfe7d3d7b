import { randomUUID } from 'node:crypto';
import type { Logger } from 'pino';
import type { Request } from '../spider/request.js';
import type { Response } from '../spider/response.js';
import { RESPONSE_DEFAULTS } from '../spider/settings/responses.js';
import type { Login } from '../spider/settings/session.js';
import { abortable } from '../util/async.js';
import { render } from './browser/page/render.js';
import { type BrowserOptions, BrowserPool } from './browser/pool/browser-pool.js';
import { TabLease } from './browser/pool/tab-lease.js';
import type { Tab } from './browser/tab.js';
import { chain, type FetchContext, type FetchPlan, type Next } from './fetch-context.js';
import { HttpTransport } from './http/http-transport.js';
import { accountIndex, chooseAccount } from './middleware/account.js';
import { cache } from './middleware/cache.js';
import { conditional } from './middleware/conditional.js';
import { dropConnectionHeaders } from './middleware/connection-headers.js';
import { apartWithoutCookies, cookies } from './middleware/cookies.js';
import { defaultHeaders } from './middleware/headers.js';
import { loggedIn, restoreLogin } from './middleware/login.js';
import { politeness } from './middleware/politeness.js';
import { chooseProxy, watchProxy } from './middleware/proxy.js';
import { redirects } from './middleware/redirects.js';
import { robots } from './middleware/robots.js';
import { stats } from './middleware/stats.js';
import { status } from './middleware/status.js';
import { chooseUserAgent, sendUserAgent } from './middleware/user-agent.js';
import { asFetchMiddleware } from './middleware/user-middleware.js';
import { Network } from './network/network.js';
import { type Credentials, performLogin } from './session/perform-login.js';

const LOGIN_TIMEOUT_MS = 60_000;

/** Fetches requests by either transport, through the middleware. One serves all the tasks of a process. */
export class Fetcher {
  readonly browsers: BrowserPool;
  readonly #network = new Network();
  readonly #http = new HttpTransport(this.#network);

  readonly #apart = apartWithoutCookies();

  constructor(
    private readonly options: BrowserOptions & { browsers: number },
    log: Logger,
  ) {
    this.browsers = new BrowserPool(options, log, this.#network);
  }

  /** Fetches `request` and runs `use` on the response, all within the trip's time. A tab is `use`'s until it ends. */
  async fetch<Result>(
    request: Request,
    plan: FetchPlan,
    use: (response: Response, context: FetchContext) => Promise<Result>,
  ): Promise<Result> {
    const context = this.tripOf(plan, plan.route.mode === 'static' ? 'http' : 'browser');
    const hold = new TabLease(this.browsers);
    const send = chain([status, conditional], this.#send(context, hold), context);
    try {
      const result = await abortable(
        [context.signal],
        send(request).then((response) => use(response, context)),
      );
      await hold.release();
      return result;
    } catch (error) {
      await hold.release({ error });
      throw error;
    }
  }

  /** One more plain HTTP call within a trip. */
  fetchSubrequest(request: Request, plan: FetchPlan): Promise<Response> {
    return this.#send(this.tripOf({ ...plan, tab: undefined }, 'http'), new TabLease(this.browsers))(request);
  }

  async close(): Promise<void> {
    await Promise.all([this.#http.close(), this.browsers.close()]);
  }

  /** The chain, outermost first. A spider's middleware sees the identity that was chosen, and may change it. */
  #send(context: FetchContext, hold: TabLease): Next {
    const identity = [chooseAccount, chooseProxy, chooseUserAgent, defaultHeaders];
    const login = loggedIn({
      logIn: this.options.browsers > 0 ? (request) => this.#logIn(request, context) : undefined,
      releaseTab: () => hold.release(),
    });
    const outer = [...identity, ...context.spider.settings.middleware.map(asFetchMiddleware), cache, login, watchProxy];
    const inner = [dropConnectionHeaders, sendUserAgent, cookies, politeness, stats];
    if (context.transport === 'http') {
      return chain([...outer, redirects, robots, ...inner], (hop) => this.#http.fetch(hop, context), context);
    }
    const steps = [...outer, robots, this.#apart, hold.borrow, restoreLogin, ...inner];
    return chain(steps, (request) => render(context.tab as Tab, request, context), context);
  }

  /** Opens the login page in a new context, with the request's identity but in a trip of its own. */
  #logIn(request: Request, from: FetchContext): Promise<Credentials> {
    const login = from.spider.settings.login as Login;
    const account = login.accounts[accountIndex(login, request)] ?? {};
    const timeoutMs = Math.max(LOGIN_TIMEOUT_MS, from.route.timeoutMs);
    const context: FetchContext = {
      ...from,
      transport: 'browser',
      route: {
        ...from.route,
        waitFor: 'html',
        handle() {},
        interact: undefined,
        capture: undefined,
        acceptStatuses: [401, 403],
        timeoutMs,
      },
      session: randomUUID(),
      signal: AbortSignal.timeout(timeoutMs),
      deadline: Date.now() + timeoutMs,
      referer: undefined,
      endsWait: undefined,
    };
    const form: Request = { ...request, url: login.url, method: 'GET', headers: {}, body: undefined };
    return this.browsers.withTab(form, context, async (tab) => {
      context.tab = tab;
      const steps = [status, defaultHeaders, dropConnectionHeaders, sendUserAgent];
      await chain(steps, (opening) => render(tab, opening, context), context)(form);
      return performLogin(tab, login, account, context);
    });
  }

  tripOf(plan: FetchPlan, transport: FetchContext['transport']): FetchContext {
    const fetchInternal: Next = (request) => {
      const aside = this.tripOf(
        { ...plan, route: { ...plan.route, ...RESPONSE_DEFAULTS }, tab: undefined, spool: undefined },
        'http',
      );
      return chain([redirects, sendUserAgent], (hop) => this.#http.fetch(hop, aside), aside)(request);
    };
    return { ...plan, transport, fetchInternal };
  }
}
