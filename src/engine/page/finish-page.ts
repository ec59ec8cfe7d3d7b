import { PageGone, Requeue } from '../../fetch/errors.js';
import type { AttemptResult, Done, Failed, PageNote } from '../../frontier/frontier.js';
import { tracked } from '../../items/changes/tracking.js';
import { findKeyFields } from '../../items/pipeline/item-key.js';
import type { ResolvedRoute } from '../../spider/spider.js';
import { readMessage } from '../../util/errors.js';
import { extended } from '../../util/objects.js';
import type { Attempt } from '../attempt.js';
import { requestId, scopedId } from '../stored-request.js';
import { deferItemHooks } from '../system/hooks.js';
import type { PageResult } from './handled-page.js';
import { trimIfRepeated } from './repeated-pages.js';

/** The page of a tracked item is remembered even if it is never due, so that a fresh run can find it gone. */
const NEVER_DUE_MS = 100 * 365 * 86_400_000;

/** Which page a result is of. In a reparse that is not the request, and an earlier run fetched it. */
export interface PageIdentity {
  id: string;
  fetchedIn?: number;
}

/** Shows a page's final result to the observers, and readies it for its commit. */
export async function finishPage(
  attempt: Attempt,
  route: ResolvedRoute,
  result: PageResult,
  { id, fetchedIn }: PageIdentity = { id: identifyPage(attempt, route) },
): Promise<Done> {
  const { task, stored } = attempt;
  const { settings } = task.spider;
  const isAddition = stored.given !== undefined;
  const note: PageNote = { id, addition: isAddition || undefined };
  const observing = task.observers.notify('pageDone', { attempt, route, note, result, isAddition, fetchedIn });
  const trimming = isAddition ? undefined : trimIfRepeated(attempt, route, result, id);
  // A DOM that outlives the wait would cost the garbage collector more than parsing it did.
  result.handled = undefined;
  if (trimming) Object.assign(result, (await Promise.all([trimming, observing]))[0]);
  else if (observing) await observing;
  // With no note, the frontier takes the output for all that the request's own page gives.
  const isOwnPage = !isAddition && fetchedIn === undefined && id === attempt.lease.id;
  if (note.heldIn) Object.assign(result, deferItemHooks(result));
  else if (isOwnPage && !(settings.changes || settings.checks?.hold || note.archived)) return result;
  const items = result.items?.map((item) => tracked(item, settings, { page: id, fetchedIn })) ?? [];
  if (settings.changes) {
    const lacksKey = items.some(({ key, type }) => key === undefined && findKeyFields(type, settings.itemKey));
    note.itemKeys = [...new Set(items.flatMap(({ key }) => key ?? []))].join(' ');
    const lacksScreens =
      attempt.stats['paginate/max_screens_reached'] ||
      attempt.stats['paginate/stalled'] ||
      attempt.incidents?.unfinishedScrolls;
    note.partial = isAddition || lacksKey || !!lacksScreens || !!result.rejects?.length || undefined;
    note.list = route.list || undefined;
    if (note.itemKeys) result.revisitMs ??= NEVER_DUE_MS;
  }
  return extended(result, { items, page: note });
}

/** The same for a page that has failed for good. */
export async function finishFailure(attempt: Attempt, failed: Failed, error: unknown): Promise<AttemptResult> {
  const { task, stored, info, handlerFailure } = attempt;
  const route = task.spider.routes.get(info.route);
  if (!route || task.spider.job) return failed;
  const note: PageNote = { id: identifyPage(attempt, route) };
  if (error instanceof PageGone && error.url === stored.url)
    Object.assign(note, { gone: true, itemKeys: task.spider.settings.changes && '' });
  const handled = handlerFailure?.error === error ? handlerFailure?.handled : undefined;
  try {
    await task.observers.notify('pageFailed', { attempt, route, note, handled });
  } catch (cause) {
    if (!(cause instanceof Requeue)) attempt.log.warn(`an observer of the failure failed: ${readMessage(cause)}`);
    else {
      attempt.tally = {};
      return { result: 'released' };
    }
  }
  return { ...failed, page: note.gone || note.archived ? note : undefined };
}

/** The same in every run. The id of a request that has a nonce may not be. */
function identifyPage({ task: { spider }, lease, stored }: Attempt, route: ResolvedRoute): string {
  if (stored.nonce === undefined) return lease.id;
  return scopedId(spider, requestId(spider, route, { ...stored, url: new URL(stored.url) }), stored.category);
}
