import type { Exchange } from '../fetch/browser/page/capture.js';
import type { Done } from '../frontier/frontier.js';
import { checkQueue, renderQueue } from '../frontier/queue-names.js';
import { learnFromCalls, type RenderedCalls } from './api/learn.js';
import type { CallPlan } from './api/plan.js';
import { type AutoPage, decide, tryAlso, type WayResult } from './auto-page.js';
import { blockedBy, type Trial } from './decision.js';
import { loadAfresh } from './fresh-load.js';
import { isSameWay, screen, submitComparison } from './judge.js';
import type { FasterWay } from './way.js';

/** A guest gets a result too, so nothing would show that the login had ended. */
const MISSES_LOGOUT = blockedBy({ reason: 'login.expired needs the rendered page' });
const TOO_SLOW: Trial = { failure: 'it takes too long' };

/** Gives the page's result by a way that needs no browser, or else the browser's queue that it belongs in. */
export async function crawlBrowserless(page: AutoPage, way: FasterWay): Promise<WayResult | string> {
  const { attempt, route, decision, local, plan } = page;
  const { lease } = attempt;
  const [toCheck, toRender] = [checkQueue(route.name), renderQueue(route.name)];
  // Thousands of pages with a new shape or script can reach the check queue while the first few confirm it.
  if (lease.queue !== route.name && lease.queue !== toCheck) return lease.queue;
  if (decision.way === 'learning' || (decision.way === 'api' && !plan)) return toCheck;

  const place = local.batcher.takePlace(way.name, lease.host);
  const trial = screen(decision, await attempt.withTimeout(route.timeoutMs, () => way.try(page)));
  if ('output' in trial) return { way: way.name, done: trial.output, place };
  attempt.discardStats();
  if (lease.queue !== toCheck) attempt.count('auto/fallback');
  attempt.log.debug(`goes to the browser: ${trial.failure}`);
  return trial.unlikeSamples ? toCheck : toRender;
}

/** Loads a page afresh, tries it by a way that needs no browser too, and tells the cluster what that shows. */
export function loadSample(began: AutoPage, way: FasterWay): Promise<Done> {
  const compare = async (
    fresh: Done,
    exchanges: Exchange[] = [],
    listCalls: () => Promise<string[]>,
  ): Promise<void> => {
    const { decisions, subject } = began;
    const page = { ...began, decision: await decisions.get(subject) };
    if (!isSameWay(page.decision, began.decision)) return;
    const calls = page.route.capture && gatherCalls(page, way, fresh, exchanges);
    const trial = await (calls ? learnFromCalls(calls) : trySample(page, way));
    const readCalls = !calls && page.decision.way === 'learning' ? await listCalls() : undefined;
    if (trial) await submitComparison(page, { way, trial, fresh, readCalls });
  };
  return loadAfresh(began, compare);
}

async function trySample(page: AutoPage, way: FasterWay, plan?: CallPlan): Promise<Trial> {
  const { attempt, route, decision } = page;
  const { settings } = attempt.task.spider;
  const obstacle = way.obstacle(route, settings);
  if (obstacle) return blockedBy(obstacle);
  const tryAs = async (asGuest: boolean): Promise<Trial> =>
    (await tryAlso(attempt, (extra) => way.try({ ...page, attempt: Object.assign(extra, { asGuest }), plan }))) ??
    TOO_SLOW;
  const trial = await tryAs(false);
  if (!('output' in trial) || !settings.login?.expired || decision.way !== 'learning') return trial;
  return 'output' in (await tryAs(true)) ? MISSES_LOGOUT : trial;
}

function gatherCalls(page: AutoPage, way: FasterWay, rendered: Done, exchanges: Exchange[]): RenderedCalls {
  const { attempt, decisions, decision, subject } = page;
  return {
    url: attempt.stored.url,
    exchanges,
    rendered,
    api: decision.api,
    inUse: decision.way === 'api',
    samples: decisions.samples(subject),
    update: (next) => decide(page, (now) => (isSameWay(now, decision) ? { ...now, api: next(now.api) } : now)),
    tryPlan: (plan) => trySample(page, way, plan),
  };
}
