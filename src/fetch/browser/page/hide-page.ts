import type { Page } from 'playwright';
import type { FetchContext } from '../../fetch-context.js';
import type { Tab } from '../tab.js';
import { showPage } from './in-page.js';
import { PageActions } from './page-actions.js';
import { limitPageTimeout } from './page-timeout.js';

/** The tab's page, for a handler. From now on that handler's pages stay as they are. */
export function pageFor({ task, route }: FetchContext, tab: Tab): Page {
  limitPageTimeout(tab);
  unhide(tab);
  void tab.standby.wake();
  tab.actions ??= new PageActions(tab.page);
  task.asksForPage.set(route.handle, true);
  return tab.page;
}

export function unhide(tab: Tab): void {
  if (tab.hidden) tab.call(showPage).catch(() => {});
  tab.hidden = false;
}

export function handlerEnded({ task, route }: FetchContext): void {
  if (!task.asksForPage.has(route.handle)) task.asksForPage.set(route.handle, false);
}
