import { abortable } from '../../../util/async.js';
import { PermanentFailure, Requeue } from '../../errors.js';
import type { FetchContext } from '../../fetch-context.js';
import type { Tab } from '../tab.js';
import type { Chromium } from './chromium.js';
import { explainingFailure } from './load-failure.js';
import { type ContextPlan, TabPool } from './tab-pool.js';

/** A process slowly grows, however often its tabs are replaced. */
const MAX_USES = 2000;
const IDLE_MS = 30_000;

/** One of the worker's browsers, from its launch to its retirement, with a context for each task that uses it. */
export class BrowserInstance {
  lent = 0;
  readonly #pools = new Set<TabPool>();
  #chromium: Chromium | undefined;
  #uses = 0;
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

  get memoryBytes(): number {
    return this.#chromium?.memoryBytes ?? 0;
  }

  /** Whether it takes new requests. */
  get open(): boolean {
    return !this.#broken && this.#uses < MAX_USES;
  }

  get spent(): boolean {
    return this.lent === 0 && (!this.open || Date.now() - this.#lastUsedAt > IDLE_MS);
  }

  /** Runs `use` with a tab of the planned context. It rejects with a BrowserLost if the browser was at fault. */
  async withTab<Result>(plan: ContextPlan, context: FetchContext, use: (tab: Tab) => Promise<Result>): Promise<Result> {
    this.lent++;
    this.#uses++;
    try {
      const chromium = await this.launching;
      const pool = this.#poolFor(plan, chromium);
      const explained = (tab: Tab): Promise<Result> => {
        pool.relay?.switchTo(plan.profile);
        return explainingFailure(tab, pool.relay, use);
      };
      return await this.#lend(pool, context, chromium.lost, explained).catch(async (error) => {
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

  async #lend<Result>(
    pool: TabPool,
    context: FetchContext,
    lost: AbortSignal,
    use: (tab: Tab) => Promise<Result>,
  ): Promise<Result> {
    pool.lent++;
    const acquiring = pool.acquire();
    const signals = [context.signal, lost];
    let tab: Tab | undefined;
    let examining: Promise<unknown> | undefined;
    let clean = false;
    try {
      tab = await abortable(signals, acquiring);
      const result = await abortable([...signals, tab.crashed], use(tab));
      clean = true;
      return result;
    } catch (error) {
      // An error page, which is never rendered, or a host that must wait, leaves the tab as good as it was.
      clean = error instanceof PermanentFailure || (error instanceof Requeue && error.backoffMs !== undefined);
      examining = tab && context.onTabFailure?.(tab, context, error);
      throw error;
    } finally {
      const giveBack = (): void => {
        pool.lent--;
        pool.lastUsedAt = Date.now();
        acquiring.then((lent) => pool.release(lent, clean)).catch(() => {});
      };
      // Not awaited: the trip's time could run out meanwhile, and that would hide the real cause.
      if (examining) examining.then(giveBack, giveBack);
      else giveBack();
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
