import type { Fetcher } from '../fetch/fetcher.js';
import { Saver } from '../fetch/files/save.js';
import { Spool } from '../fetch/files/spool.js';
import type { Trip } from '../fetch/trip.js';
import { fingerprint } from '../frontier/fingerprint.js';
import type { Verdict } from '../frontier/frontier.js';
import type { Context } from '../spider/context.js';
import type { Response } from '../spider/response.js';
import { redacted } from '../spider/secret.js';
import type { ResolvedRoute } from '../spider/spider.js';
import { type Attempt, withTrip } from './attempt.js';
import { createContext } from './context.js';
import { Harvest } from './harvest.js';
import { outOfScope } from './scope.js';
import { requestOf, type StoredRequest, unpackRequest } from './stored-request.js';
import { logSkip, type Task } from './task.js';

/** Fetches a page and runs its handler. One that asks a stored copy for its `page` is run again on the live page. */
export async function visit(attempt: Attempt, fetcher: Fetcher): Promise<Verdict> {
  const route = attempt.task.spider.route(attempt.lease.queue);
  return visitBy(route, attempt, fetcher).catch((error) => {
    if (!(error instanceof NeedsPage)) throw error;
    attempt.stats['httpcache/needs_page'] = 1;
    attempt.stats.response_received_count = 0;
    return visitBy({ ...route, cache: false, conditional: false }, attempt, fetcher);
  });
}

class NeedsPage extends Error {}

function visitBy(route: ResolvedRoute, attempt: Attempt, fetcher: Fetcher): Promise<Verdict> {
  const { task, lease } = attempt;
  const stored = unpackRequest(lease.data);
  const request = requestOf(lease);
  const { files, maxFileBytes } = task.spider.settings;
  const spool = files === undefined ? undefined : new Spool(files, maxFileBytes);
  return withTrip(attempt, route, (plan) =>
    fetcher.fetch<Verdict>(request, { ...plan, spool }, async (response, trip) => {
      trip.count('response_received_count');
      if (await leftScope(task, stored, response, trip)) return { result: 'done' };
      const landedOn = landingOf(stored, response, trip);
      const harvest = new Harvest(task, lease, stored, response.url, trip);
      const saver = new Saver(request, response, trip, fetcher);
      await handle(createContext({ request, response, trip, fetcher }, harvest, saver), trip);
      await saver.finish();
      return { result: 'done', landedOn, ...(await harvest.parcel()) };
    }),
  ).finally(() => spool?.close());
}

async function handle(context: Context, { route, transport, tab }: Trip): Promise<unknown> {
  if (transport === 'http' || tab || !(route.cache || route.conditional)) return route.handle(context);
  let needed: NeedsPage | undefined;
  Object.defineProperty(context, 'page', {
    enumerable: true,
    get() {
      needed = new NeedsPage('a stored copy has no page');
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
function landingOf(request: StoredRequest, response: Response, { route }: Trip): string | undefined {
  if (response.url === request.url || request.keyed || (request.method ?? 'GET') !== 'GET') return undefined;
  return fingerprint({ url: new URL(response.url) }, route.mode !== 'static');
}
