import type { Fetcher } from '../fetch/fetcher.js';
import type { Trip } from '../fetch/trip.js';
import { fingerprint } from '../frontier/fingerprint.js';
import type { Lease, Stats, Verdict } from '../frontier/frontier.js';
import type { Response } from '../spider/response.js';
import { createContext } from './context.js';
import { Harvest } from './harvest.js';
import { outOfScope } from './scope.js';
import { requestOf, type StoredRequest, shownUrl, unpackRequest } from './stored-request.js';
import { logSkip, type Task } from './task.js';

/** One attempt at a leased request. */
export interface Attempt {
  task: Task;
  lease: Lease;
  /** Aborted to end the attempt early. */
  control: AbortController;
  stats: Stats;
}

/** Fetches a page and runs its handler. */
export async function visit(attempt: Attempt, fetcher: Fetcher): Promise<Verdict> {
  const { task, lease, control } = attempt;
  const stored = unpackRequest(lease.data);
  const request = requestOf(lease);
  const trip = tripOf(attempt, stored);
  const { timeoutMs, handle } = trip.route;
  const timer = setTimeout(() => control.abort(new Error(`timed out after ${timeoutMs} ms (timeoutMs)`)), timeoutMs);
  try {
    return await fetcher.fetch<Verdict>(request, trip, async (response, page) => {
      trip.count('response_received_count');
      if (await leftScope(task, stored, response, trip)) return { result: 'done' };
      const landedOn = landingOf(stored, response, trip);
      const harvest = new Harvest(task, lease, stored, trip);
      await handle(createContext({ request, response, page }, trip, harvest));
      return { result: 'done', landedOn, ...(await harvest.parcel()) };
    });
  } finally {
    clearTimeout(timer);
  }
}

function tripOf({ task, lease, control, stats }: Attempt, { url, nonce }: StoredRequest): Trip {
  const route = task.spider.route(lease.queue);
  return {
    taskId: task.id,
    run: lease.run,
    spider: task.spider,
    route,
    notes: task.frontier.notes,
    repeat: lease.attempts > 0 || nonce !== undefined,
    signal: control.signal,
    deadline: Date.now() + route.timeoutMs,
    log: task.log.child({ route: route.name, url: shownUrl(url) }),
    count(stat, amount = 1) {
      stats[stat] = (stats[stat] ?? 0) + amount;
    },
  };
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
