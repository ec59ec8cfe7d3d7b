import type { Stats, Status } from '../../frontier/frontier.js';
import { STAT } from '../../frontier/messages.js';
import { LOOK_AHEAD } from '../../frontier/run-state.js';
import type { Spider } from '../../spider/spider.js';
import type { Baseline } from './baseline.js';
import type { RouteReview } from './route-review.js';

/** The warnings which say that a run has few items because its pages broke. */
const LOSSES: readonly string[] = ['noItems', 'noLinks', 'failures'];

/** What the next run is compared with, to tell whether it has left pages out. */
export function countLeftOut(stats: Stats, { startedAt }: Status): Partial<Baseline> {
  const listsLeftOut = (stats[STAT.pagingStopped] ?? 0) + (stats[STAT.notDue] ?? 0);
  return { listsLeftOut, linksLeftOut: stats[STAT.duplicate] ?? 0, startedAt };
}

/**
 * Whether a run left out pages that gave items in earlier runs, and lost nothing on those that it fetched. Its number
 * of items then only says how much is new.
 */
export function isSoundIncrement(
  spider: Spider,
  status: Status,
  routes: RouteReview[],
  before: Baseline,
  after: Baseline,
): boolean {
  if (!before.passed || status.reparse || status.freshRun === status.run) return false;
  if (routes.some(({ warnings }) => warnings.some(({ check }) => LOSSES.includes(check)))) return false;
  if (after.listsLeftOut !== (before.listsLeftOut ?? 0)) return true;
  if (after.linksLeftOut === before.linksLeftOut) return false;
  const sinceLastRun = (after.startedAt ?? 0) - (before.startedAt ?? Number.POSITIVE_INFINITY);
  return Object.keys(before.shares).some((name) => {
    const [routeName, metric]: [string, string] = JSON.parse(name);
    const route = spider.routes.get(routeName);
    if (metric !== 'items' || !route || route.list) return false;
    if (typeof route.revisitAfter !== 'number') return true;
    const tally = routes.find(({ tally }) => tally.route === routeName)?.tally;
    const fetched = tally ? tally.get('pages') + tally.get('failed') : 0;
    return route.revisitAfter > sinceLastRun * (1 + LOOK_AHEAD) && fetched < (before.mostPages[routeName] ?? 0);
  });
}
