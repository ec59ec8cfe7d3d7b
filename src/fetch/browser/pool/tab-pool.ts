import { createPool, type Pool } from 'generic-pool';
import type { BrowserContext, BrowserContextOptions, Page } from 'playwright';
import { succeedsWithin } from '../../../util/async.js';
import type { ConnectionProfile, Network } from '../../network/network.js';
import { IdleApps } from '../app/idle-apps.js';
import type { RelayAddress } from '../launch/browser-provider.js';
import { Consent } from '../storage/consent.js';
import { STORAGE_SCRIPT } from '../storage/tab-storage.js';
import { type BrowserContextState, Tab } from '../tab.js';
import { PERSISTENT_METHODS, watchMethods } from '../watch-methods.js';
import type { Chromium } from './chromium.js';
import { proxySetting, Relay } from './relay.js';

const CLOSE_TAB_WITHIN_MS = 3000;
/** An idle tab's last page runs on, and may keep calling its site. A busy crawl needs the tab again long before this. */
const IDLE_TAB_MS = 3000;
/** WebRTC's UDP would go round the relay, and a remote browser can't be given the flag that forbids it. */
const WITHOUT_WEBRTC = 'delete window.RTCPeerConnection; delete window.webkitRTCPeerConnection;';

/** The context that a request needs. */
export interface ContextPlan {
  key: string;
  network: Network;
  profile: ConnectionProfile;
  /** Whether its proxy changes between requests, so that it can serve only one at a time. */
  rotating: boolean;
  /** Whether it serves this one request, so that no storage is left from another or for another. */
  isolated?: boolean;
  /** Whether its pages are to see what the others have stored, so that a second context won't do. */
  sharesStorage?: boolean;
  serviceWorkers?: boolean;
  /** Its language, time zone, viewport and position. */
  emulation?: BrowserContextOptions;
  /** The app that its tab had best have booted. */
  appKey?: string;
  /** Whether a blank tab takes the place of the last idle one. */
  keepsTab?: boolean;
}

/** One browser context, which holds one task's cookies and storage, and the tabs that it lends. */
export class TabPool {
  /** Whether the context may serve further requests. */
  reusable: boolean;
  lent = 0;
  lastUsedAt = Date.now();
  readonly key: string;
  readonly relay: Relay | undefined;
  readonly #context: Promise<Pick<BrowserContext, 'newPage' | 'newCDPSession' | 'close'>>;
  // generic-pool retries a factory that rejects for ever, so a failure is lent as a value.
  readonly #tabs: Pool<Tab | Error>;
  /** These are held back from the pool, which can't choose among tabs. */
  readonly #warm = new IdleApps<Tab>();
  readonly #lentAt = new Map<Tab, number>();
  readonly #idleTimers = new WeakMap<Tab, NodeJS.Timeout>();
  #keepsTab = false;

  constructor(
    plan: ContextPlan,
    private readonly chromium: Chromium,
    maxTabs: number,
    relayAddress?: RelayAddress,
  ) {
    const { key, network, profile, isolated } = plan;
    this.key = key;
    this.reusable = !isolated;
    this.relay = chromium.remote && !relayAddress ? undefined : new Relay(network, profile, relayAddress);
    this.#context = this.#open(plan).then((context) =>
      watchMethods(context, PERSISTENT_METHODS, () => {
        this.reusable = false;
      }),
    );
    const state: BrowserContextState = { agreedCookies: new Map(), consent: new Consent() };
    this.#tabs = createPool<Tab | Error>(
      {
        create: () =>
          this.#context.then((context) => Tab.open(context, state, this.relay?.login)).catch((error: Error) => error),
        validate: async (tab) => tab instanceof Error || tab.reusable,
        destroy: (tab) => this.#closeTab(tab),
      },
      { max: maxTabs, fifo: false, testOnBorrow: true },
    );
  }

  get openTabs(): number {
    return this.#tabs.size;
  }

  /** That of an app which an idle tab has ready. */
  get appKey(): string | undefined {
    return this.#warm.bestKey;
  }

  /** Each call needs a `release`, even if it fails. */
  async acquire({ appKey, keepsTab = false }: Pick<ContextPlan, 'appKey' | 'keepsTab'>): Promise<Tab> {
    this.lent++;
    this.#keepsTab = keepsTab;
    const tab = await this.#take(appKey);
    clearTimeout(this.#idleTimers.get(tab));
    this.#lentAt.set(tab, performance.now());
    return tab;
  }

  async #take(appKey: string | undefined): Promise<Tab> {
    const warm = this.#warm.takeBest(appKey);
    const isFull = this.#tabs.available + this.#tabs.spareResourceCapacity <= this.#tabs.pending;
    // An app that was passed over is one too many, so the next load may have its tab.
    const spare = warm ? this.#warm.takeSpare(appKey) : isFull && this.#warm.takeLeastUsed();
    if (spare) void this.#tabs.release(spare);
    const tab = warm ?? (await this.#tabs.acquire());
    if (!(tab instanceof Error)) return tab;
    this.reusable = false;
    await this.#tabs.destroy(tab);
    throw tab;
  }

  /** Takes back what `acquire` gave, or has yet to give. */
  release(acquiring: Promise<Tab>): void {
    this.lent--;
    this.lastUsedAt = Date.now();
    acquiring.then((tab) => this.#takeBack(tab)).catch(() => {});
  }

  /** Closes the context and its tabs. If that hangs, the whole process is killed. */
  async close(): Promise<void> {
    await this.chromium.killUnless(this.#context.then((context) => context.close()));
    this.relay?.close();
  }

  async #takeBack(tab: Tab): Promise<void> {
    this.#lentAt.delete(tab);
    this.relay?.pagesBeganAt(Math.min(performance.now(), ...this.#lentAt.values()));
    if (!tab.reusable) return this.#tabs.destroy(tab);
    this.#idleTimers.set(tab, setTimeout(() => this.#closeIdle(tab), IDLE_TAB_MS).unref());
    if (tab.app?.isWorthKeeping && !this.#tabs.pending) this.#warm.add(tab);
    else await this.#tabs.release(tab);
  }

  /** generic-pool destroys only what it has lent. It drops a closed tab of its own when that is next in turn. */
  #closeIdle(tab: Tab): void {
    tab.retire();
    void (this.#warm.remove(tab) ? this.#tabs.destroy(tab) : this.#closeTab(tab));
    if (this.#keepsTab && this.reusable && !this.lent) this.#openSpare().catch(() => {});
  }

  async #openSpare(): Promise<void> {
    await this.#tabs.release(await this.#take(undefined));
  }

  async #open({ profile, serviceWorkers, emulation }: ContextPlan): Promise<BrowserContext> {
    const context = await this.chromium.browser.newContext({
      ...emulation,
      acceptDownloads: false,
      serviceWorkers: serviceWorkers ? 'allow' : 'block',
      ignoreHTTPSErrors: !profile.verifyTls,
      proxy: this.relay && proxySetting(await this.relay.listen()),
    });
    if (this.relay && this.chromium.remote) await context.addInitScript(WITHOUT_WEBRTC);
    await context.addInitScript(STORAGE_SCRIPT);
    closeOrphans(context);
    return context;
  }

  async #closeTab(tab: Tab | Error): Promise<void> {
    if (tab instanceof Error || (await succeedsWithin(CLOSE_TAB_WITHIN_MS, tab.close()))) return;
    this.reusable = false;
  }
}

/**
 * Closes each popup that appears only after its opener has gone. Playwright tells no page of it, so no tab would.
 * Such a popup differs from a page that was asked for only in that nobody is waiting for it.
 */
function closeOrphans(context: BrowserContext): void {
  const asked = new Set<Promise<Page | undefined>>();
  const newPage = context.newPage.bind(context);
  context.newPage = (): Promise<Page> => {
    const opening = newPage();
    const settled = opening.catch(() => undefined).finally(() => asked.delete(settled));
    asked.add(settled);
    return opening;
  };
  context.on('page', async (page) => {
    const [opener, ...opened] = await Promise.all([page.opener(), ...asked]);
    if (!opener && !opened.includes(page)) await page.close().catch(() => {});
  });
}
