import type { CDPSession } from 'playwright';
import type { Request } from '../../../spider/request.js';
import type { FetchContext } from '../../fetch-context.js';
import type { ActivityReport } from '../work/activity.js';

/** By then V8 has spent more on the app's code than a new tab costs. */
const COMPILED_AFTER_PAGES = 10;
const MEASURE_EVERY = 4;
/** An app that caches or leaks each page is booted again once its heap and buffers have grown by this much. */
const MAX_GROWTH_BYTES = 96 * 2 ** 20;

/** What a page showed and was told, for comparison with the next one in its tab. */
export interface PageFacts {
  /** The values of each field of its items, and its links. */
  fields: Map<string, Set<string>>;
  /** The members of its calls' answers that held something, such as `.data.product.discount`, and their values. */
  members: Map<string, string>;
}

/** Who the site takes a tab for. It may change from page to page while the app stays booted. */
export type Identity = Record<'proxy' | 'user agent', string | undefined>;

/** Requests share a booted app only if this is the same. The tab's browser context gives the task and the login. */
export function makeAppKey({ url, headers }: Request, { route }: FetchContext): string {
  const { referer: _, ...sent } = headers;
  return JSON.stringify([new URL(url).origin, sent, route.block.media, `${route.block.urls}`]);
}

/** An app that is booted in a tab. */
export class WarmApp {
  /** Of the page that it shows. It is `unchecked` while a fresh load may yet prove it right. */
  state: 'unusable' | 'unchecked' | 'right' = 'unusable';
  /** The route of that page. */
  route = '';
  /** How many it has gone to since its boot. */
  pages = 0;
  /** The last page of each route. */
  readonly lastPages = new Map<string, PageFacts>();
  /** The kinds of call that have failed from the boot on, such as a blocked tracker's. */
  readonly #alwaysFailing: Set<string>;
  #firstHeapBytes: number | undefined;

  constructor(
    readonly key: string,
    readonly bootedAs: Identity,
    boot: ActivityReport,
  ) {
    this.#alwaysFailing = new Set(boot.calls.filter(({ failed }) => failed).map(({ kind }) => kind));
    this.failedCall(boot);
  }

  /** Whether another page may follow the one that it shows. */
  get ready(): boolean {
    return this.state === 'right';
  }

  get isCompiled(): boolean {
    return this.pages >= COMPILED_AFTER_PAGES;
  }

  /** Whether other requests had better leave its idle tab alone. */
  get isWorthKeeping(): boolean {
    return this.ready || (this.state === 'unchecked' && this.isCompiled);
  }

  /** A call that failed, and that the app does not always do without. */
  failedCall({ calls }: ActivityReport): string | undefined {
    for (const { kind, failed } of calls) if (!failed) this.#alwaysFailing.delete(kind);
    return calls.find(({ kind, failed }) => failed && !this.#alwaysFailing.has(kind))?.kind;
  }

  notePage(route: string, facts: PageFacts, state: WarmApp['state']): void {
    this.route = route;
    this.lastPages.set(route, facts);
    this.state = state;
  }

  /** Counts a page, and now and then measures the heap. Only closing its tab is sure to free what an app has leaked. */
  watchMemory(tab: { cdp: CDPSession; retire(): void }): void {
    if (this.pages++ % MEASURE_EVERY) return;
    this.#hasLeaked(tab.cdp).then(
      (hasLeaked) => hasLeaked && tab.retire(),
      // The tab has closed.
      () => {},
    );
  }

  async #hasLeaked(cdp: CDPSession): Promise<boolean> {
    const bytes = await measureHeap(cdp);
    this.#firstHeapBytes ??= bytes;
    const limit = this.#firstHeapBytes + MAX_GROWTH_BYTES;
    if (bytes <= limit) return false;
    await cdp.send('HeapProfiler.collectGarbage');
    return (await measureHeap(cdp)) > limit;
  }
}

async function measureHeap(cdp: CDPSession): Promise<number> {
  const { usedSize, embedderHeapUsedSize, backingStorageSize } = await cdp.send('Runtime.getHeapUsage');
  return usedSize + embedderHeapUsedSize + backingStorageSize;
}
