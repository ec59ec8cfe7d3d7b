import { handlerEnded } from '../../fetch/browser/page/hide-page.js';
import type { Trip } from '../../fetch/fetch-context.js';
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
import { Harvest } from './output-collector.js';
import { marksOf } from './paging.js';
import { outOfScope } from './scope.js';

export type { Done };

/** The handler asked for `page`, where there is none. */
export class NeedsPage extends Error {}

/** Runs the route's handler on a response, and returns what is to be committed. */
export async function handlePage(
  { task, lease }: Attempt,
  response: Response,
  trip: Trip,
  fetcher: Fetcher,
): Promise<Done> {
  const stored = unpackRequest(lease.data);
  const request = requestOf(lease);
  trip.count('response_received_count');
  if (await leftScope(task, stored, response, trip)) return { result: 'done' };
  const landedOn = landingOf(stored, response, trip);
  const harvest = new Harvest(task, lease, stored, response.url, trip);
  const saver = new Saver(request, response, trip, fetcher);
  await handle(createContext({ request, response, trip, fetcher }, harvest, saver), trip);
  if (trip.tab) handlerEnded(trip.route);
  await saver.finish();
  const parcel = await harvest.parcel(response);
  const { list, stopEarly, revisitAfter } = trip.route;
  const marks = stopEarly ? marksOf(parcel, stored, lease) : undefined;
  return { result: 'done', landedOn, revisitMs: (!list && revisitAfter) || undefined, marks, ...parcel };
}

async function handle(context: Context, { route, tab }: Trip): Promise<unknown> {
  const couldHavePage = route.mode === 'auto' || (route.mode === 'browser' && (route.cache || route.conditional));
  if (tab || !couldHavePage) return route.handle(context);
  let needed: NeedsPage | undefined;
  Object.defineProperty(context, 'page', {
    enumerable: true,
    get() {
      needed = new NeedsPage('its handler uses page');
      throw needed;
    },
  });
  try {
    await route.handle(context);
  } catch (error) {
    if (!needed) throw error;
  }
  // The handler may have caught it.
  if (needed) throw needed;
}

async function leftScope(task: Task, request: StoredRequest, { url }: Response, trip: Trip): Promise<boolean> {
  if (!request.scoped || url === request.url) return false;
  if (!(await outOfScope(task, request.site, [new URL(url).hostname])).size) return false;
  trip.count('offsite/filtered');
  logSkip(task.log, request.url, `it redirects outside the allowed domains, to ${redacted(url)}`);
  return true;
}

/** The id of the page that a redirect led to. A form's result page says nothing about the form that was sent. */
function landingOf(request: StoredRequest, response: Response, { spider, route }: Trip): string | undefined {
  if (response.url === request.url || request.keyed || (request.method ?? 'GET') !== 'GET') return undefined;
  return scopedId(spider, fingerprint({ url: new URL(response.url) }, route.mode !== 'static'), request.category);
}
