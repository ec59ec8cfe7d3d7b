import { abortable } from '../../../util/async.js';
import type { RelayAddress } from '../launch/browser-provider.js';
import { IN_APP_USE, type Tab } from '../tab.js';
import type { Chromium } from './chromium.js';
import { relayAddressFor } from './relay.js';
import { TabLease } from './tab-lease.js';
import { type ContextPlan, TabPool } from './tab-pool.js';

/** A process slowly grows, however often its tabs are replaced. */
const MAX_USES = 2000;
const IDLE_MS = 30_000;
/** Chromium gives a context six HTTP/1.1 connections to a host, so further tabs would only queue for them. */
const TABS_PER_CONTEXT = 6;

/** One of the worker's browsers, from its launch to its retirement, with a context for each task that uses it. */
export class BrowserInstance {
  lent = 0;
  readonly #pools = new Set<TabPool>();
  #chromium: Chromium | undefined;
  #uses = 0;
  #mostLent = 0;
  #broken = false;
  #lastUsedAt = Date.now();

  constructor(
    private readonly launching: Promise<Chromium>,
    private readonly maxTabs: number,
    /** Tells apart browsers that were started with different flags. */
    readonly launchKey: string,
  ) {
    const broken = (): void => {
      this.#broken = true;
    };
    launching.then((chromium) => {
      this.#chromium = chromium;
      chromium.lost.addEventListener('abort', broken);
    }, broken);
  }

  get processes(): Chromium['processes'] {
    return this.#chromium?.processes;
  }

  /** Whether it takes new requests. */
  get open(): boolean {
    return !this.#broken && this.#uses < MAX_USES;
  }

  get spent(): boolean {
    return this.lent === 0 && (!this.open || Date.now() - this.#lastUsedAt > IDLE_MS);
  }

  /** A tab of the planned context. It rejects with a BrowserLost if the browser was at fault. */
  async acquire(plan: ContextPlan, signal: AbortSignal, onRelease: () => void): Promise<TabLease> {
    this.#mostLent = Math.max(this.#mostLent, ++this.lent);
    this.#uses += plan.appKey === undefined ? 1 : IN_APP_USE;
    let pool: TabPool | undefined;
    let acquiring: Promise<Tab> | undefined;
    const giveBack = (): void => {
      this.lent--;
      this.#lastUsedAt = Date.now();
      if (acquiring) pool?.release(acquiring);
      onRelease();
    };
    try {
      const chromium = await this.launching;
      const { remote, lost } = chromium;
      const relayAddress = remote && (await abortable([signal, lost], relayAddressFor(remote, plan.profile)));
      pool = this.#poolFor(plan, chromium, relayAddress);
      acquiring = pool.acquire(plan);
      const tab = await abortable([signal, lost], acquiring);
      pool.relay?.switchTo(plan.profile);
      return new TabLease(tab, chromium, pool.relay, giveBack);
    } catch (error) {
      giveBack();
      await this.#chromium?.check();
      this.#chromium?.lost.throwIfAborted();
      throw error;
    }
  }

  /** Closes the contexts that are dirty or long idle, and the oldest idle ones while there are too many tabs. */
  tidy(): void {
    const pools = [...this.#pools].sort((a, b) => a.lastUsedAt - b.lastUsedAt);
    let tabs = pools.reduce((sum, pool) => sum + pool.openTabs, 0);
    const keptTabs = 2 * Math.min(this.maxTabs, Math.max(this.#mostLent, TABS_PER_CONTEXT));
    for (const pool of pools) {
      const wanted = pool.reusable && Date.now() - pool.lastUsedAt < IDLE_MS && tabs <= keptTabs;
      if (pool.lent > 0 || wanted) continue;
      tabs -= pool.openTabs;
      this.#pools.delete(pool);
      void pool.close();
    }
  }

  async close(): Promise<void> {
    this.#broken = true;
    await this.launching.then(
      (chromium) => chromium.close(),
      () => {},
    );
    for (const pool of this.#pools) pool.relay?.close();
  }

  #poolFor(plan: ContextPlan, chromium: Chromium, relayAddress: RelayAddress | undefined): TabPool {
    const maxTabs = plan.rotating ? 1 : Math.min(this.maxTabs, plan.sharesStorage ? Infinity : TABS_PER_CONTEXT);
    const fitting = (plan.isolated ? [] : [...this.#pools]).filter(
      (pool) => pool.key === plan.key && pool.reusable && pool.lent < maxTabs,
    );
    const best = fitting.find((pool) => pool.appKey === plan.appKey) ?? fitting[0];
    if (best) return best;
    const pool = new TabPool(plan, chromium, maxTabs, relayAddress);
    this.#pools.add(pool);
    return pool;
  }
}
