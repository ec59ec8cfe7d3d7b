import type { Logger } from 'pino';
import type { Request } from '../../../spider/request.js';
import type { Trip } from '../../fetch-context.js';
import { Network } from '../../network/network.js';
import { blockingFlags } from '../page/blocking.js';
import type { Tab } from '../tab.js';
import { Seat } from './browser-instance.js';
import { Chromium } from './chromium.js';
import { launch } from './launch.js';

const TIDY_EVERY_MS = 5000;

export interface BrowserOptions {
  /** Open tabs in each browser. */
  tabs: number;
  /** Chromium's executable, when it is not to be searched for. */
  browserPath?: string;
}

export interface BrowserUse {
  openBrowsers: number;
  browserMemoryBytes: number;
}

/**
 * A process's browsers. The next one starts only when the others are full, so whoever bounds the requests
 * to `browsers × tabs` bounds the processes too, for each way of blocking images and fonts that is in use.
 */
export class BrowserPool {
  readonly #seats = new Set<Seat>();
  readonly #closing = new Set<Promise<void>>();
  readonly #timer = setInterval(() => this.#tidy(), TIDY_EVERY_MS).unref();

  constructor(
    private readonly options: BrowserOptions,
    private readonly log: Logger,
    private readonly network = new Network(),
  ) {}

  get size(): number {
    return this.#seats.size;
  }

  get use(): BrowserUse {
    const browserMemoryBytes = [...this.#seats].reduce((sum, seat) => sum + seat.memoryBytes, 0);
    return { openBrowsers: this.size, browserMemoryBytes };
  }

  /** Runs `use` with a tab for the request's task and identity. Past the trip's time, the tab is destroyed. */
  async withTab<Result>(request: Request, trip: Trip, use: (tab: Tab) => Promise<Result>): Promise<Result> {
    const { network } = this;
    const way = await network.wayOf(request, trip);
    trip.signal.throwIfAborted();
    // A context for each proxy of a long list would be opened for nearly every request.
    const rotating = way.proxy !== undefined && trip.session === undefined && request.proxy !== trip.route.proxy;
    // A new run gets a new context, so that no list page comes from the last one's HTTP cache.
    const key = `${trip.taskId} ${trip.run} ${trip.session ?? ''} ${rotating ? `rotating ${way.guarded}` : way.key}`;
    return this.#freeSeat(blockingFlags(trip.route.block))
      .withTab({ key, network, way, rotating }, trip, use)
      .finally(() => this.#tidy());
  }

  /** Starts a browser, and closes it again. */
  async canLaunch(): Promise<boolean> {
    const browser = await launch(this.options.browserPath, this.log).catch(() => undefined);
    await browser?.close();
    return browser !== undefined;
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    for (const seat of this.#seats) this.#retire(seat);
    await Promise.all(this.#closing);
  }

  #freeSeat(flags: string[]): Seat {
    const { tabs, browserPath } = this.options;
    const flavour = flags.join();
    for (const seat of this.#seats) if (seat.open && seat.flavour === flavour && seat.lent < tabs) return seat;
    const seat = new Seat(launch(browserPath, this.log, flags).then(Chromium.watch), tabs, flavour);
    this.#seats.add(seat);
    return seat;
  }

  #tidy(): void {
    for (const seat of this.#seats) {
      if (seat.spent) this.#retire(seat);
      else seat.tidy();
    }
  }

  #retire(seat: Seat): void {
    this.#seats.delete(seat);
    const closing = seat.close().finally(() => this.#closing.delete(closing));
    this.#closing.add(closing);
  }
}
