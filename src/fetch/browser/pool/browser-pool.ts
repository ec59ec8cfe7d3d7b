import type { Logger } from 'pino';
import type { Request } from '../../../spider/request.js';
import type { FetchContext } from '../../fetch-context.js';
import { Network } from '../../network/network.js';
import { blockingFlags } from '../page/blocking.js';
import type { Tab } from '../tab.js';
import { BrowserInstance } from './browser-instance.js';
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
  readonly #browsers = new Set<BrowserInstance>();
  readonly #closing = new Set<Promise<void>>();
  readonly #timer = setInterval(() => this.#tidy(), TIDY_EVERY_MS).unref();

  constructor(
    private readonly options: BrowserOptions,
    private readonly log: Logger,
    private readonly network = new Network(),
  ) {}

  get size(): number {
    return this.#browsers.size;
  }

  get use(): BrowserUse {
    const browserMemoryBytes = [...this.#browsers].reduce((sum, browser) => sum + browser.memoryBytes, 0);
    return { openBrowsers: this.size, browserMemoryBytes };
  }

  /** Runs `use` with a tab for the request's task and identity. Past the trip's time, the tab is destroyed. */
  async withTab<Result>(request: Request, context: FetchContext, use: (tab: Tab) => Promise<Result>): Promise<Result> {
    const { network } = this;
    const profile = await network.profileOf(request, context);
    context.signal.throwIfAborted();
    // A context for each proxy of a long list would be opened for nearly every request.
    const rotating =
      profile.proxy !== undefined && context.session === undefined && request.proxy !== context.route.proxy;
    // A new run gets a new context, so that no list page comes from the last one's HTTP cache.
    const key = `${context.taskId} ${context.run} ${context.session ?? ''} ${rotating ? `rotating ${profile.guarded}` : profile.key}`;
    return this.#freeBrowser(blockingFlags(context.route.block))
      .withTab({ key, network, profile, rotating }, context, use)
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
    for (const browser of this.#browsers) this.#retire(browser);
    await Promise.all(this.#closing);
  }

  #freeBrowser(flags: string[]): BrowserInstance {
    const { tabs, browserPath } = this.options;
    const launchKey = flags.join();
    for (const browser of this.#browsers)
      if (browser.open && browser.launchKey === launchKey && browser.lent < tabs) return browser;
    const browser = new BrowserInstance(launch(browserPath, this.log, flags).then(Chromium.watch), tabs, launchKey);
    this.#browsers.add(browser);
    return browser;
  }

  #tidy(): void {
    for (const browser of this.#browsers) {
      if (browser.spent) this.#retire(browser);
      else browser.tidy();
    }
  }

  #retire(browser: BrowserInstance): void {
    this.#browsers.delete(browser);
    const closing = browser.close().finally(() => this.#closing.delete(closing));
    this.#closing.add(closing);
  }
}
