import { SHARED_BY } from '../../engine/redirects/landings.js';
import type { Task } from '../../engine/task.js';
import type { Status } from '../../frontier/frontier.js';
import { readRouteName } from '../../frontier/queue-names.js';
import type { Warning } from '../../frontier/review.js';
import { getOrCreate } from '../../util/maps.js';
import type { Baseline } from './baseline.js';
import type { RouteTally } from './tally.js';

/** Fewer pages than this may well all be gone, unless they are all that the task has. */
const MIN_FOR_OUTAGE = 3;
const MAX_LANDINGS_KEPT = 100;

interface Group {
  route: string;
  landing?: string;
  ids: string[];
}

/**
 * Pages go one by one. If all of a run's pages are gone, or most of a route's newly lead to one URL, the site is having
 * a bad day, so they have only failed. Gives a warning for each such URL, and the landings that were believed.
 */
export async function reviewDepartures(
  task: Task,
  { run, progress }: Status,
  tallies: RouteTally[],
  before: Baseline,
): Promise<{ warnings: Warning[]; landings: Baseline['landings'] }> {
  const groups = await groupDepartures(task, run);
  const warnings: Warning[] = [];
  const believed = new Map<string, Group>();
  for (const [subject, group] of groups) {
    const { route, landing, ids } = group;
    const tally = tallies.find((each) => each.route === route);
    const total = (tally?.get('pages') ?? 0) + (tally?.get('failed') ?? 0);
    const newly = ids.length - (before.landings?.[subject] ?? 0);
    const isMost = newly > total / 2 && newly >= Math.min(SHARED_BY, before.mostPages[route] || SHARED_BY);
    if (!landing || !isMost || before.believesDepartures) {
      believed.set(subject, group);
      continue;
    }
    const advice = 'the next run tries again. If the site has moved, change the URLs or the "match"';
    await task.frontier.review.doubt(ids, `it redirects to ${landing}, as most pages of its route now do; ${advice}`);
    const message = `${ids.length} of ${total} pages of route "${route}" now redirect to ${landing}, so they have failed; ${advice}`;
    warnings.push({ check: 'failures', route, message });
  }
  if (!progress.pages && !before.believesDepartures && isOutage(task, [...believed.values()], before)) {
    await task.frontier.review.doubt([...believed.values()].flatMap(({ ids }) => ids));
    believed.clear();
  }
  const counts = [...believed].flatMap(([subject, { landing, ids }]) =>
    landing ? [[subject, ids.length] as const] : [],
  );
  const greatest = Object.entries({ ...before.landings, ...Object.fromEntries(counts) }).sort(([, a], [, b]) => b - a);
  return { warnings, landings: Object.fromEntries(greatest.slice(0, MAX_LANDINGS_KEPT)) };
}

async function groupDepartures({ frontier }: Task, run: number): Promise<Map<string, Group>> {
  const groups = new Map<string, Group>();
  for await (const { id, queue, landing } of frontier.review.departures(run)) {
    const route = readRouteName({ queue });
    getOrCreate(groups, `${route} ${landing ?? ''}`, () => ({ route, landing, ids: [] })).ids.push(id);
  }
  return groups;
}

/** For a run in which no page was done. A task that has never had a page has nothing to lose. */
function isOutage({ spider }: Task, groups: Group[], { mostPages }: Baseline): boolean {
  const known = Object.values(mostPages).reduce((sum, pages) => sum + pages, 0);
  const gone = groups.reduce((sum, { ids }) => sum + ids.length, 0);
  const hasList = groups.some(({ route }) => spider.routes.get(route)?.list ?? true);
  return known > 0 && (hasList || gone >= Math.min(MIN_FOR_OUTAGE, known));
}
