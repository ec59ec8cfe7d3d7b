import type { Page } from 'playwright';
import type { Pagination } from '../../../spider/settings.js';
import { FailRequest, readMessage } from '../../../util/errors.js';
import type { Tab } from '../tab.js';
import { unlessNavigated } from '../work/page-work.js';
import { firstEnabled, scrollVirtualGrid } from './in-page.js';
import { createScroller } from './scroll.js';

/** A way to get from one screen of a list to the next. */
export interface Pager {
  /** Whether the latest move should bring other rows. A scroll may only bring into view those that were there. */
  readonly changesRows: boolean;
  /** Why there is no further screen, if so. */
  obstacle(): Promise<string | undefined>;
  move(timeoutMs: number): Promise<void>;
}

export function pagerFor(tab: Tab, { next, scroll }: Pagination): Pager {
  if (next !== undefined) return withinGridFirst(tab, buttonPager(tab, next));
  const scrollBy = createScroller(tab, typeof scroll === 'string' ? scroll : null, 'paginate: scroll');
  return {
    changesRows: false,
    obstacle: async () => ((await scrollBy('none')).hasMore ? undefined : 'it is scrolled to the end'),
    move: async () => void (await scrollBy('one viewport')),
  };
}

/** Each page of a grid may hold more rows than it draws. */
function withinGridFirst(tab: Tab, button: Pager): Pager {
  let hasMore = false;
  const pager = {
    changesRows: true,
    async obstacle() {
      hasMore = await tab.call(scrollVirtualGrid, 'none');
      return hasMore ? undefined : button.obstacle();
    },
    async move(timeoutMs: number) {
      pager.changesRows = !hasMore;
      if (!hasMore) await button.move(timeoutMs);
      await unlessNavigated(tab.call(scrollVirtualGrid, hasMore ? 'one viewport' : 'back to the top'));
    },
  };
  return pager;
}

function buttonPager(tab: Tab, selector: string): Pager {
  const { page } = tab;
  const buttons = page.locator(selector);
  let index = 0;
  let wasFound = false;
  return {
    changesRows: true,
    async obstacle() {
      index = await buttons.evaluateAll(firstEnabled);
      wasFound ||= index >= 0;
      if (index >= 0) return undefined;
      if (tab.work.frames && !wasFound) await refuseButtonInFrame(page, selector);
      return `"${selector}" ${(await buttons.count()) ? 'is disabled or hidden' : 'matches nothing'}`;
    },
    async move(timeout) {
      try {
        await buttons.nth(index).click({ timeout, noWaitAfter: true });
      } catch (error) {
        const cover = /<.*> .*intercepts pointer events/.exec(readMessage(error))?.[0];
        if (!cover) throw error;
        throw new Error(`paginate: can't click "${selector}", since ${cover}; use dismissBanners or interact`);
      }
    },
  };
}

/** `flatten` shows the handler a frame's list, whose first screen would pass for all of it. */
async function refuseButtonInFrame(page: Page, selector: string): Promise<void> {
  if (await page.locator(selector).count()) return;
  for (const frame of page.frames().filter((each) => each.parentFrame() && each.url())) {
    if (await frame.locator(selector).count())
      throw new FailRequest(`paginate: "${selector}" is in the frame ${frame.url()}; follow that, and paginate it`);
  }
}
