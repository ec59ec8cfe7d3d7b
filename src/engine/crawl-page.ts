import type { FetchContext } from '../fetch/fetch-context.js';
import type { Fetcher } from '../fetch/fetcher.js';
import { Spool } from '../fetch/files/spool.js';
import type { AttemptResult } from '../frontier/frontier.js';
import { routeNameOf } from '../frontier/queue-names.js';
import type { ResolvedRoute } from '../spider/spider.js';
import { type Attempt, withTrip } from './attempt.js';
import { type Done, handlePage, NeedsPage } from './page/handle-page.js';
import { examineTab } from './page/snapshots.js';
import { requestOf } from './stored-request.js';

/** Sees a page's result while its trip is still open. */
type Review = (done: Done, context: FetchContext) => Promise<void>;

/** Fetches a page and runs its handler. One that asks a stored copy for its `page` is run again on the live page. */
export async function crawlPage(attempt: Attempt, fetcher: Fetcher, review?: Review): Promise<AttemptResult> {
  const route = attempt.task.spider.route(routeNameOf(attempt.lease));
  return visitBy(route, attempt, fetcher, review).catch((error) => {
    if (!(error instanceof NeedsPage)) throw error;
    attempt.stats['httpcache/needs_page'] = 1;
    attempt.stats.response_received_count = 0;
    return visitBy({ ...route, cache: false, conditional: false }, attempt, fetcher, review);
  });
}

function visitBy(route: ResolvedRoute, attempt: Attempt, fetcher: Fetcher, review?: Review): Promise<AttemptResult> {
  const { files, maxFileBytes } = attempt.task.spider.settings;
  const spool = files === undefined ? undefined : new Spool(files, maxFileBytes);
  const onTabFailure: FetchContext['onTabFailure'] = (tab, context, error) => examineTab(attempt, tab, context, error);
  return withTrip(attempt, route, (plan) =>
    fetcher.fetch(requestOf(attempt.lease), { ...plan, spool, onTabFailure }, async (response, context) => {
      const done = await handlePage(attempt, response, context, fetcher);
      await review?.(done, context);
      return done;
    }),
  ).finally(() => spool?.close());
}
