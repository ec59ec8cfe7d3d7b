import { handlerEnded } from '../../fetch/browser/page/hide-page.js';
import type { FetchContext } from '../../fetch/fetch-context.js';
import type { Fetcher } from '../../fetch/fetcher.js';
import { Saver } from '../../fetch/files/save.js';
import type { Done } from '../../frontier/frontier.js';
import type { Context } from '../../spider/context.js';
import type { Response } from '../../spider/response.js';
import { fingerprint } from '../../store/fingerprint.js';
import { redacted } from '../../util/redaction.js';
import type { Attempt } from '../attempt.js';
import { requestOf, type StoredRequest, scopedId, unpackRequest } from '../stored-request.js';
import { logSkip, type Task } from '../task.js';
import { createContext } from './handler-context.js';
import { OutputCollector } from './output-collector.js';
import { marksOf } from './paging.js';
import { outOfScope } from './scope.js';

export type { Done };

/** The handler asked for `page`, where there is none. */
export class NeedsPage extends Error {}

/** Runs the route's handler on a response, and returns what is to be committed. */
export async function handlePage(
  { task, lease }: Attempt,
  response: Response,
  context: FetchContext,
  fetcher: Fetcher,
): Promise<Done> {
  const stored = unpackRequest(lease.data);
  const request = requestOf(lease);
  context.count('response_received_count');
  if (await leftScope(task, stored, response, context)) return { result: 'done' };
  const landedOn = landingOf(stored, response, context);
  const collector = new OutputCollector(task, lease, stored, response.url, context);
  const saver = new Saver(request, response, context, fetcher);
  await handle(createContext({ request, response, context, fetcher }, collector, saver), context);
  if (context.tab) handlerEnded(context.route);
  await saver.finish();
  const parcel = await collector.parcel(response);
  const { list, stopEarly, revisitAfter } = context.route;
  const listedIds = stopEarly ? marksOf(parcel, stored, lease) : undefined;
  return { result: 'done', landedOn, revisitMs: (!list && revisitAfter) || undefined, listedIds, ...parcel };
}

async function handle(handlerContext: Context, { route, tab }: FetchContext): Promise<unknown> {
  const couldHavePage = route.mode === 'auto' || (route.mode === 'browser' && (route.cache || route.conditional));
  if (tab || !couldHavePage) return route.handle(handlerContext);
  let needed: NeedsPage | undefined;
  Object.defineProperty(handlerContext, 'page', {
    enumerable: true,
    get() {
      needed = new NeedsPage('its handler uses page');
      throw needed;
    },
  });
  try {
    await route.handle(handlerContext);
  } catch (error) {
    if (!needed) throw error;
  }
  // The handler may have caught it.
  if (needed) throw needed;
}

async function leftScope(
  task: Task,
  request: StoredRequest,
  { url }: Response,
  context: FetchContext,
): Promise<boolean> {
  if (!request.scoped || url === request.url) return false;
  if (!(await outOfScope(task, request.site, [new URL(url).hostname])).size) return false;
  context.count('offsite/filtered');
  logSkip(task.log, request.url, `it redirects outside the allowed domains, to ${redacted(url)}`);
  return true;
}

/** The id of the page that a redirect led to. A form's result page says nothing about the form that was sent. */
function landingOf(request: StoredRequest, response: Response, { spider, route }: FetchContext): string | undefined {
  if (response.url === request.url || request.keyed || (request.method ?? 'GET') !== 'GET') return undefined;
  return scopedId(spider, fingerprint({ url: new URL(response.url) }, route.mode !== 'static'), request.category);
}
