import type { PageSlot } from '../engine/extension.js';
import { finishPage } from '../engine/page/finish-page.js';
import { fromSite } from '../engine/page/source.js';
import { runPage } from '../engine/run-page.js';
import type { AttemptResult } from '../frontier/frontier.js';
import { checkQueue, redoQueue, renderQueue } from '../frontier/queue-names.js';
import { crawlInApp } from './app/crawl-in-app.js';
import { type AutoPage, type GivenPage, openAutoPage, type WayResult } from './auto-page.js';
import { crawlBrowserless, loadSample } from './crawl-browserless.js';
import { hasFasterWay } from './decision.js';
import { loadAfresh } from './fresh-load.js';
import { finishGuess } from './guess.js';
import type { FasterWay } from './way.js';
import { fastestWay } from './ways.js';

/** While a host is being sampled, its other pages wait for the decision instead of all going to the browser. */
const LEARNING_BACKOFF_MS = 1000;
const STAT_OF_WAY = { http: 'auto/http', api: 'auto/api', app: 'auto/app', browser: 'auto/rendered' } as const;

/** Crawls a page of an auto route, by the fastest way that is known to give what a fresh load in the browser does. */
export async function crawlAuto(given: GivenPage, slot: PageSlot): Promise<AttemptResult> {
  const { attempt, route, decisions } = given;
  const page = await openAutoPage(given);
  const { settings } = attempt.task.spider;
  if (page.decision.way !== 'browser' && !hasFasterWay(route, settings)) {
    const obstacle = fastestWay(page.decision, route)?.obstacle(route, settings);
    [, page.decision] = await decisions.update(page.subject, (now) => ({ ...now, ...obstacle, way: 'browser' }));
  }
  const { decision } = page;
  // Trying two ways would send a form twice.
  const mayGuess = (attempt.stored.method ?? 'GET') === 'GET' && attempt.lease.queue !== redoQueue(route.name);
  const fastest = fastestWay(decision, route);
  // A script may build its calls from a cookie, so those that were learnt in one session are wrong for another.
  const hasOwnCalls = fastest?.name === 'api' && attempt.stored.session !== undefined;
  const way = mayGuess && !hasOwnCalls ? fastest : undefined;

  const outcome = way && !way.needsBrowser ? await crawlBrowserless(page, way) : renderQueue(route.name);
  if (typeof outcome === 'string' && slot === 'static') {
    const backoffMs = decision.way === 'learning' && !hasOwnCalls ? LEARNING_BACKOFF_MS : undefined;
    return { result: 'released', queue: outcome, backoffMs };
  }
  const fetched = typeof outcome === 'string' ? await crawlInBrowser(page, way, outcome) : outcome;
  attempt.count(STAT_OF_WAY[fetched.way]);
  attempt.count(`auto/routes/${route.name}/${fetched.way}`);
  const { done, place } = fetched;
  return place ? finishGuess(attempt, route, done, place) : finishPage(attempt, route, done);
}

async function crawlInBrowser(page: AutoPage, way: FasterWay | undefined, queue: string): Promise<WayResult> {
  const { attempt, route, fetcher, decision } = page;
  if (way?.needsBrowser) return crawlInApp(page);
  if (way && queue === checkQueue(route.name)) return { way: 'browser', done: await loadSample(page, way) };
  if (decision.way !== 'browser') return { way: 'browser', done: await loadAfresh(page) };
  return { way: 'browser', done: await runPage(attempt, fromSite(route, fetcher)) };
}
