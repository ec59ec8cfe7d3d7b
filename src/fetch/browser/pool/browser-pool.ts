import type { Request } from '../../../spider/request.js';
import { Requeue } from '../../errors.js';
import type { FetchContext } from '../../fetch-context.js';
import { jarKey } from '../../network/identity.js';
import type { Network } from '../../network/network.js';
import { emulationOf, visitorKey } from '../../visitor.js';
import type { BrowserProvider } from '../launch/browser-provider.js';
import type { ProcessWatch } from '../launch/process-watch.js';
import { blockingFlags } from '../page/blocking.js';
import { BrowserInstance } from './browser-instance.js';
import { Chromium } from './chromium.js';
import { RelayUnreachable } from './relay.js';
import type { TabLease } from './tab-lease.js';

const TIDY_EVERY_MS = 5000;

/** Of all browsers together. */
export type BrowserLoad = Pick<ProcessWatch, 'memoryBytes' | 'waitingForCpu'>;

/**
 * A process's browsers. The next one starts only when the others are full, so whoever bounds the requests
 * to `browsers × tabs` bounds the processes too, for each way of blocking images and fonts that is in use.
 */
export class BrowserPool {
  readonly #browsers = new Set<BrowserInstance>();
  readonly #closing = new Set<Promise<void>>();
  readonly #timer = setInterval(() => this.#tidy(), TIDY_EVERY_MS).unref();

  constructor(
    private readonly provider: BrowserProvider,
    /** Open tabs in each browser. */
    private readonly tabs: number,
    private readonly network: Network,
  ) {}

  get size(): number {
    return this.#browsers.size;
  }

  get load(): BrowserLoad {
    const total = (field: keyof BrowserLoad): number =>
      [...this.#browsers].reduce((sum, { processes }) => sum + (processes?.[field] ?? 0), 0);
    return { memoryBytes: total('memoryBytes'), waitingForCpu: total('waitingForCpu') };
  }

  /** A tab for the request's task and identity. The lease must be released. */
  async acquire(request: Request, context: FetchContext, appKey?: string): Promise<TabLease> {
    const { network } = this;
    const { task, attempt, route, sessionKey } = context;
    const profile = await network.chooseProfile(request, context);
    attempt.signal.throwIfAborted();
    // A context for each proxy of a long list would be opened for nearly every request.
    const rotating = profile.proxy !== undefined && sessionKey === undefined && request.proxy !== route.proxy;
    const connection = rotating ? `rotating ${profile.guarded}` : profile.key;
    const { settings } = task.spider;
    const identity = [jarKey(request, context), ...visitorKey(settings)];
    // A new run gets a new context, so that no list page comes from the last one's HTTP cache.
    const key = [task.id, attempt.info.run, identity, connection, route.isolate].join(' ');
    const browser = this.#freeBrowser(this.provider.ignoresFlags ? [] : blockingFlags(route.block));
    const { serviceWorkers } = settings;
    // A service worker from an earlier page would answer this one's navigation unseen, with its status and its body.
    const isolated = route.isolate || serviceWorkers;
    const sharesStorage = route.isolate === false;
    const emulation = emulationOf(settings);
    const plan = { key, network, profile, rotating, appKey, isolated, sharesStorage, serviceWorkers, emulation };
    try {
      return await browser.acquire({ ...plan, keepsTab: task.keepsTab }, attempt.signal, () => this.#tidy());
    } catch (error) {
      if (!(error instanceof RelayUnreachable)) throw error;
      // Every page would fail in the same way.
      attempt.log.error(error.message);
      await task.pause(error.message);
      throw new Requeue(undefined, error.message);
    }
  }

  /** Starts a browser, and closes it again. */
  async canLaunch(): Promise<boolean> {
    const handle = await this.provider.open([]).catch(() => undefined);
    await handle?.browser.close();
    return handle !== undefined;
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    for (const browser of this.#browsers) this.#retire(browser);
    await Promise.all(this.#closing);
  }

  #freeBrowser(flags: string[]): BrowserInstance {
    const { tabs, provider } = this;
    const launchKey = flags.join();
    for (const browser of this.#browsers)
      if (browser.open && browser.launchKey === launchKey && browser.lent < tabs) return browser;
    const browser = new BrowserInstance(provider.open(flags).then(Chromium.watch), tabs, launchKey);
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
