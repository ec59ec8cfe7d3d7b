import type { Fetcher } from '../fetch/fetcher.js';
import type { Trip } from '../fetch/trip.js';
import { fingerprint } from '../frontier/fingerprint.js';
import type { Verdict } from '../frontier/frontier.js';
import type { Response } from '../spider/response.js';
import { type Attempt, withTrip } from './attempt.js';
import { createContext } from './context.js';
import { Harvest } from './harvest.js';
import { outOfScope } from './scope.js';
import { requestOf, type StoredRequest, shownUrl, unpackRequest } from './stored-request.js';
import { logSkip, type Task } from './task.js';

/** Fetches a page and runs its handler. */
export async function visit(attempt: Attempt, fetcher: Fetcher): Promise<Verdict> {
  const { task, lease } = attempt;
  const stored = unpackRequest(lease.data);
  const request = requestOf(lease);
  return withTrip(attempt, task.spider.route(lease.queue), (plan) =>
    fetcher.fetch<Verdict>(request, plan, async (response, trip) => {
      trip.count('response_received_count');
      if (await leftScope(task, stored, response, trip)) return { result: 'done' };
      const landedOn = landingOf(stored, response, trip);
      const harvest = new Harvest(task, lease, stored, response.url, trip);
      await trip.route.handle(createContext({ request, response, trip, fetcher }, harvest));
      return { result: 'done', landedOn, ...(await harvest.parcel()) };
    }),
  );
}

async function leftScope(task: Task, request: StoredRequest, { url }: Response, trip: Trip): Promise<boolean> {
  if (!request.scoped || url === request.url) return false;
  if (!(await outOfScope(task, request.site, [new URL(url).hostname])).size) return false;
  trip.count('offsite/filtered');
  logSkip(task.log, request.url, `it redirects outside the allowed domains, to ${shownUrl(url)}`);
  return true;
}

/** The id of the page that a redirect led to. A form's result page says nothing about the form that was sent. */
function landingOf(request: StoredRequest, response: Response, { route }: Trip): string | undefined {
  if (response.url === request.url || request.keyed || (request.method ?? 'GET') !== 'GET') return undefined;
  return fingerprint({ url: new URL(response.url) }, route.mode !== 'static');
}
