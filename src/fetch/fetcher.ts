import type { Logger } from 'pino';
import type { Page } from 'playwright';
import type { Request } from '../spider/request.js';
import type { Response } from '../spider/response.js';
import { type BrowserOptions, BrowserPool } from './browser/browser-pool.js';
import { render } from './browser/render.js';
import { until } from './deadline.js';
import { HttpTransport } from './http/http-transport.js';
import { redirects } from './middleware/redirects.js';
import { stats } from './middleware/stats.js';
import { status } from './middleware/status.js';
import { chain, type Trip } from './trip.js';

/** Fetches requests by either transport, through the middleware. One serves all the tasks of a process. */
export class Fetcher {
  readonly browsers: BrowserPool;
  readonly #http = new HttpTransport();

  constructor(options: BrowserOptions, log: Logger) {
    this.browsers = new BrowserPool(options, log);
  }

  /** Fetches `request` and runs `use` on the response, all within the trip's time. A page is `use`'s until it ends. */
  fetch<Result>(
    request: Request,
    trip: Trip,
    use: (response: Response, page?: Page) => Promise<Result>,
  ): Promise<Result> {
    if (trip.route.mode === 'static') {
      const send = chain([status, redirects, stats], (hop) => this.#http.fetch(hop, trip), trip);
      return until([trip.signal], send(request).then(use));
    }
    // A new run gets a new context, so that no list page comes from the last one's HTTP cache.
    return this.browsers.withTab(`${trip.taskId} ${trip.run}`, trip.signal, async (tab) => {
      const send = chain([status, stats], (outgoing) => render(tab, outgoing, trip), trip);
      return use(await send(request), tab.page);
    });
  }

  async close(): Promise<void> {
    await Promise.all([this.#http.close(), this.browsers.close()]);
  }
}
