import { type Done, handlePage } from '../engine/page/handle-page.js';
import type { Exchange } from '../fetch/browser/page/capture.js';
import type { Fetcher } from '../fetch/fetcher.js';
import type { Response } from '../spider/response.js';
import { abortable } from '../util/async.js';
import type { DryRun } from './dry-run.js';

/** A route's changes for a page that has no tab. On an auto route, a handler that asks for `page` gets NeedsPage. */
export const WITHOUT_TAB = { mode: 'auto' } as const;

/** Runs a rehearsal's handler on a response that is already in hand. */
export function replay(dryRun: DryRun, response: Response, fetcher: Fetcher, exchanges?: Exchange[]): Promise<Done> {
  return dryRun.run((plan) => {
    const context = fetcher.tripOf({ ...plan, exchanges }, 'http');
    return abortable([plan.signal], handlePage(dryRun.attempt, response, context, fetcher));
  });
}
