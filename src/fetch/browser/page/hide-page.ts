import type { Page } from 'playwright';
import type { ResolvedRoute } from '../../../spider/spider.js';
import type { Tab } from '../tab.js';
import { showPage } from './in-page.js';

// Half of a renderer's time goes on styling, laying out and painting a page whose DOM has already been read. So a
// page is hidden in the moment that it is read, if its route's handler has so far never asked for `page`.

const asksForPage = new WeakMap<ResolvedRoute['handle'], boolean>();

export function mayHide({ handle, waitFor, interact, capture }: ResolvedRoute): boolean {
  return asksForPage.get(handle) === false && waitFor !== undefined && !interact && !capture;
}

/** The tab's page, for a handler. From now on that handler's pages stay as they are. */
export function pageFor({ handle }: ResolvedRoute, tab: Tab): Page {
  if (tab.hidden) tab.call(showPage).catch(() => {});
  tab.hidden = false;
  asksForPage.set(handle, true);
  return tab.page;
}

export function handlerEnded({ handle }: ResolvedRoute): void {
  if (!asksForPage.has(handle)) asksForPage.set(handle, false);
}
