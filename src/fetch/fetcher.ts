import { randomUUID } from 'node:crypto';
import type { Logger } from 'pino';
import type { Request } from '../spider/request.js';
import type { Response } from '../spider/response.js';
import { RESPONSE_DEFAULTS } from '../spider/settings/responses.js';
import type { Login } from '../spider/settings/session.js';
import { until } from '../util/async.js';
import { render } from './browser/page/render.js';
import { type BrowserOptions, BrowserPool } from './browser/pool/browser-pool.js';
import { TabHold } from './browser/pool/tab-lease.js';
import type { Tab } from './browser/tab.js';
import { chain, type Next, type Trip, type TripPlan } from './fetch-context.js';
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
import { asStep } from './middleware/user-middleware.js';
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
    plan: TripPlan,
    use: (response: Response, trip: Trip) => Promise<Result>,
  ): Promise<Result> {
    const trip = this.tripOf(plan, plan.route.mode === 'static' ? 'http' : 'browser');
    const hold = new TabHold(this.browsers);
    const send = chain([status, conditional], this.#send(trip, hold), trip);
    try {
      const result = await until(
        [trip.signal],
        send(request).then((response) => use(response, trip)),
      );
      await hold.release();
      return result;
    } catch (error) {
      await hold.release({ error });
      throw error;
    }
  }

  /** One more plain HTTP call within a trip. */
  fetchAlso(request: Request, plan: TripPlan): Promise<Response> {
    return this.#send(this.tripOf({ ...plan, tab: undefined }, 'http'), new TabHold(this.browsers))(request);
  }

  async close(): Promise<void> {
    await Promise.all([this.#http.close(), this.browsers.close()]);
  }

  /** The chain, outermost first. A spider's middleware sees the identity that was chosen, and may change it. */
  #send(trip: Trip, hold: TabHold): Next {
    const identity = [chooseAccount, chooseProxy, chooseUserAgent, defaultHeaders];
    const login = loggedIn({
      logIn: this.options.browsers > 0 ? (request) => this.#logIn(request, trip) : undefined,
      releaseTab: () => hold.release(),
    });
    const outer = [...identity, ...trip.spider.settings.middleware.map(asStep), cache, login, watchProxy];
    const inner = [dropConnectionHeaders, sendUserAgent, cookies, politeness, stats];
    if (trip.transport === 'http') {
      return chain([...outer, redirects, robots, ...inner], (hop) => this.#http.fetch(hop, trip), trip);
    }
    const steps = [...outer, robots, this.#apart, hold.borrow, restoreLogin, ...inner];
    return chain(steps, (request) => render(trip.tab as Tab, request, trip), trip);
  }

  /** Opens the login page in a new context, with the request's identity but in a trip of its own. */
  #logIn(request: Request, from: Trip): Promise<Credentials> {
    const login = from.spider.settings.login as Login;
    const account = login.accounts[accountIndex(login, request)] ?? {};
    const timeoutMs = Math.max(LOGIN_TIMEOUT_MS, from.route.timeoutMs);
    const trip: Trip = {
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
    return this.browsers.withTab(form, trip, async (tab) => {
      trip.tab = tab;
      const steps = [status, defaultHeaders, dropConnectionHeaders, sendUserAgent];
      await chain(steps, (opening) => render(tab, opening, trip), trip)(form);
      return performLogin(tab, login, account, trip);
    });
  }

  tripOf(plan: TripPlan, transport: Trip['transport']): Trip {
    const sendAside: Next = (request) => {
      const aside = this.tripOf(
        { ...plan, route: { ...plan.route, ...RESPONSE_DEFAULTS }, tab: undefined, spool: undefined },
        'http',
      );
      return chain([redirects, sendUserAgent], (hop) => this.#http.fetch(hop, aside), aside)(request);
    };
    return { ...plan, transport, sendAside };
  }
}
