import { until } from '../deadline.js';
import { HandBack, LastingFailure } from '../errors.js';
import type { Chromium } from './chromium.js';
import { explainingFailure } from './load-failure.js';
import type { Tab } from './tab.js';
import { type ContextPlan, TabPool } from './tab-pool.js';

/** A process slowly grows, however often its tabs are replaced. */
const MAX_USES = 2000;
const IDLE_MS = 30_000;

/** One of the worker's browsers, from its launch to its retirement, with a context for each task that uses it. */
export class Seat {
  lent = 0;
  readonly #pools = new Set<TabPool>();
  #uses = 0;
  #broken = false;
  #lastUsedAt = Date.now();

  constructor(
    private readonly launching: Promise<Chromium>,
    private readonly maxTabs: number,
    /** Tells apart browsers that were started with different flags. */
    readonly flavour: string,
  ) {
    const broken = (): void => {
      this.#broken = true;
    };
    launching.then((chromium) => chromium.lost.addEventListener('abort', broken), broken);
  }

  /** Whether it takes new requests. */
  get open(): boolean {
    return !this.#broken && this.#uses < MAX_USES;
  }

  get spent(): boolean {
    return this.lent === 0 && (!this.open || Date.now() - this.#lastUsedAt > IDLE_MS);
  }

  /** Runs `use` with a tab of the planned context. It rejects with a BrowserLost if the browser was at fault. */
  async withTab<Result>(plan: ContextPlan, signal: AbortSignal, use: (tab: Tab) => Promise<Result>): Promise<Result> {
    this.lent++;
    this.#uses++;
    try {
      const chromium = await this.launching;
      const pool = this.#poolFor(plan, chromium);
      const explained = (tab: Tab): Promise<Result> => {
        pool.relay?.switchTo(plan.way);
        return explainingFailure(tab, pool.relay, use);
      };
      return await this.#lend(pool, [signal, chromium.lost], explained).catch(async (error) => {
        await chromium.check();
        chromium.lost.throwIfAborted();
        throw error;
      });
    } finally {
      this.lent--;
      this.#lastUsedAt = Date.now();
    }
  }

  /** Closes the contexts that are spoilt or long idle, and the oldest idle ones while there are too many tabs. */
  tidy(): void {
    const pools = [...this.#pools].sort((a, b) => a.lastUsedAt - b.lastUsedAt);
    let tabs = pools.reduce((sum, pool) => sum + pool.openTabs, 0);
    for (const pool of pools) {
      const wanted = pool.reusable && Date.now() - pool.lastUsedAt < IDLE_MS && tabs <= 2 * this.maxTabs;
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

  async #lend<Result>(pool: TabPool, signals: AbortSignal[], use: (tab: Tab) => Promise<Result>): Promise<Result> {
    pool.lent++;
    const acquiring = pool.acquire();
    let clean = false;
    try {
      const tab = await until(signals, acquiring);
      const result = await until([...signals, tab.crashed], use(tab));
      clean = true;
      return result;
    } catch (error) {
      // An error page, which is never rendered, or a host that must wait, leaves the tab as good as it was.
      clean = error instanceof LastingFailure || (error instanceof HandBack && error.restMs !== undefined);
      throw error;
    } finally {
      pool.lent--;
      pool.lastUsedAt = Date.now();
      acquiring.then((tab) => pool.release(tab, clean)).catch(() => {});
    }
  }

  #poolFor(plan: ContextPlan, chromium: Chromium): TabPool {
    for (const pool of this.#pools) {
      if (pool.key === plan.key && pool.reusable && !(plan.rotating && pool.lent > 0)) return pool;
    }
    const pool = new TabPool(plan, chromium, this.maxTabs);
    this.#pools.add(pool);
    return pool;
  }
}
