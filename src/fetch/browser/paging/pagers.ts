import type { Pagination } from '../../../spider/settings/pagination.js';
import { messageOf } from '../../../util/errors.js';
import type { Tab } from '../tab.js';
import { firstEnabled, scrollViewport } from './in-page.js';

/** A way to get from one screen of a list to the next. */
export interface Pager {
  /** Whether each move should bring other rows. A scroll may only bring into view those that were there. */
  readonly changesRows: boolean;
  /** Why there is no further screen, if so. */
  obstacle(): Promise<string | undefined>;
  move(timeoutMs: number): Promise<void>;
}

export function pagerFor(tab: Tab, { next, scroll }: Pagination): Pager {
  return next === undefined ? scrollPager(tab, typeof scroll === 'string' ? scroll : null) : buttonPager(tab, next);
}

function buttonPager({ page }: Tab, selector: string): Pager {
  const buttons = page.locator(selector);
  let index = 0;
  return {
    changesRows: true,
    async obstacle() {
      index = await buttons.evaluateAll(firstEnabled);
      if (index >= 0) return undefined;
      return `"${selector}" ${(await buttons.count()) ? 'is disabled or hidden' : 'matches nothing'}`;
    },
    async move(timeout) {
      try {
        await buttons.nth(index).click({ timeout, noWaitAfter: true });
      } catch (error) {
        const cover = /<.*> .*intercepts pointer events/.exec(messageOf(error))?.[0];
        if (!cover) throw error;
        throw new Error(`paginate: can't click "${selector}", since ${cover}; use dismissBanners or interact`);
      }
    },
  };
}

function scrollPager(tab: Tab, container: string | null): Pager {
  const scroll = async (move: boolean): Promise<boolean> => {
    const position = await tab.call(scrollViewport, container, move);
    if (!position) throw new Error(`paginate: scroll "${container}" is not on the page; correct the selector`);
    return position.hasMore;
  };
  return {
    changesRows: false,
    obstacle: async () => ((await scroll(false)) ? undefined : 'it is scrolled to the end'),
    move: async () => void (await scroll(true)),
  };
}
