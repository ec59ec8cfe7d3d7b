import type { Request } from '../../../spider/request.js';
import type { FetchContext } from '../../fetch-context.js';
import { scrollToEnd } from '../paging/scroll.js';
import type { Tab } from '../tab.js';
import { limitPageTimeout } from './page-timeout.js';

/** Runs the route's `interact` on the page that the tab shows. */
export async function runInteract(tab: Tab, request: Request, context: FetchContext): Promise<void> {
  const { attempt, route, task } = context;
  attempt.awaiting = 'interact';
  limitPageTimeout(tab);
  await route.interact?.({
    page: tab.page,
    request,
    params: task.spider.params,
    async scrollToEnd(options) {
      if (!(await scrollToEnd(tab, context, options))) attempt.note('unfinishedScrolls');
    },
  });
}
