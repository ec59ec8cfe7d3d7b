import type { CDPSession, Page } from 'playwright';

/** A tab without its navigation, as that navigation and its parts see it. */
export interface BareTab {
  readonly page: Page;
  readonly cdp: CDPSession;
  readonly frameId: string;
  /** Adds listeners without retiring the tab. Whoever does so removes them. */
  readonly unwatched: Pick<Page, 'on' | 'setDefaultTimeout' | 'exposeBinding' | 'addInitScript'>;
  /** Whether it served another request before the present one. */
  readonly reused: boolean;
  /** Whether one of its pages has opened a window, which can send the tab elsewhere at any time. */
  readonly openedWindow: boolean;
  retire(): void;
  meter(keepBytes?: number): void;
  call<Args extends unknown[], R>(script: ((...args: Args) => R) | string, ...args: Args): Promise<Awaited<R>>;
}
