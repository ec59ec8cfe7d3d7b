import type { Logger } from 'pino';
import type { Request } from '../spider/request.js';
import type { Response } from '../spider/response.js';
import { type BrowserOptions, BrowserPool } from './browser/browser-pool.js';
import { render } from './browser/render.js';
import type { Tab } from './browser/tab.js';
import { TabHold } from './browser/tab-hold.js';
import { until } from './deadline.js';
import { HttpTransport } from './http/http-transport.js';
import { cache } from './middleware/cache.js';
import { conditional } from './middleware/conditional.js';
import { cookies } from './middleware/cookies.js';
import { defaultHeaders } from './middleware/headers.js';
import { chooseAccount, login } from './middleware/login.js';
import { politeness } from './middleware/politeness.js';
import { chooseProxy, watchProxy } from './middleware/proxy.js';
import { redirects } from './middleware/redirects.js';
import { robots } from './middleware/robots.js';
import { stats } from './middleware/stats.js';
import { status } from './middleware/status.js';
import { chooseUserAgent, sendUserAgent } from './middleware/user-agent.js';
import { asStep } from './middleware/user-middleware.js';
import { chain, type Next, type Step, type Trip, type TripPlan } from './trip.js';

/** Fetches requests by either transport, through the middleware. One serves all the tasks of a process. */
export class Fetcher {
  readonly browsers: BrowserPool;
  readonly #http = new HttpTransport();

  constructor(options: BrowserOptions, log: Logger) {
    this.browsers = new BrowserPool(options, log);
  }

  /** Fetches `request` and runs `use` on the response, all within the trip's time. A tab is `use`'s until it ends. */
  async fetch<Result>(
    request: Request,
    plan: TripPlan,
    use: (response: Response, trip: Trip) => Promise<Result>,
  ): Promise<Result> {
    const trip = this.#trip(plan, plan.route.mode === 'static' ? 'http' : 'browser');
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
    return this.#send(this.#trip({ ...plan, tab: undefined }, 'http'), new TabHold(this.browsers))(request);
  }

  async close(): Promise<void> {
    await Promise.all([this.#http.close(), this.browsers.close()]);
  }

  /** The chain, outermost first. A spider's middleware sees the identity that was chosen, and may change it. */
  #send(trip: Trip, hold: TabHold): Next {
    const identity = [chooseAccount, chooseProxy, chooseUserAgent, defaultHeaders];
    const outer: Step[] = [...identity, ...trip.spider.settings.middleware.map(asStep), cache, login, watchProxy];
    const inner = [sendUserAgent, cookies, politeness, stats];
    return trip.transport === 'http'
      ? chain([...outer, redirects, robots, ...inner], (hop) => this.#http.fetch(hop, trip), trip)
      : chain([...outer, robots, hold.borrow, ...inner], (request) => render(trip.tab as Tab, request, trip), trip);
  }

  #trip(plan: TripPlan, transport: Trip['transport']): Trip {
    const sendAside: Next = (request) => {
      const aside = this.#trip({ ...plan, tab: undefined }, 'http');
      return chain([redirects, sendUserAgent], (hop) => this.#http.fetch(hop, aside), aside)(request);
    };
    return { ...plan, transport, sendAside };
  }
}
