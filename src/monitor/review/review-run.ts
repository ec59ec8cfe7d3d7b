import type { Attempt } from '../../engine/attempt.js';
import type { Task } from '../../engine/task.js';
import type { AttemptResult, Frontier, Status } from '../../frontier/frontier.js';
import { REASON } from '../../frontier/messages.js';
import { readRouteName } from '../../frontier/queue-names.js';
import type { Warning } from '../../frontier/review.js';
import { getOrCreate } from '../../util/maps.js';
import { redacted } from '../../util/redaction.js';
import { warnOfNewRoutes } from '../first-run/warnings.js';
import { type Baseline, readBaseline, writeBaseline } from './baseline.js';
import { emittedIn, failedChecks } from './checks.js';
import { reviewDepartures } from './departures.js';
import { keepExamples } from './examples.js';
import { countLeftOut, isSoundIncrement } from './incremental.js';
import { keepGoodPages } from './last-good.js';
import { type RouteReview, reviewRoute } from './route-review.js';
import { suspectGroup } from './suspects.js';
import { countListed, RouteTally } from './tally.js';

const MAX_WARNINGS = 50;
const MAX_FAILURES_READ = 1000;
const MAX_ERROR_LENGTH = 200;

/**
 * The system request that the frontier queues when a run's pages are all done. It compares the run with earlier ones,
 * applies `checks`, and if the run passes, accepts its held items and removals. Every step is safe to repeat.
 */
export async function reviewRun({ task, lease, signal }: Attempt): Promise<AttemptResult> {
  const { frontier, kv, log, spider } = task;
  const [stats, before] = await Promise.all([frontier.stats(), readBaseline(kv, lease.run)]);
  const tallies = RouteTally.split(await frontier.review.tally());
  const departures = await reviewDepartures(task, await frontier.status(), tallies, before);
  // Only now, since that may have added to the failures.
  const status = await frontier.status();
  const released = !!JSON.parse(lease.data).released;
  const { failures } = status.progress;
  const errors = countListed(status) ? await commonestErrors(frontier, status.run) : undefined;
  const routes = await Promise.all(
    tallies.map((tally) => reviewRoute(task, tally, before, status, errors?.get(tally.route))),
  );
  const after: Baseline = { ...structuredClone(before), ...countLeftOut(stats, status), landings: departures.landings };
  after.believesDepartures = released && failures > 0;
  const isIncrement = isSoundIncrement(spider, status, routes, before, after);
  const { checks } = spider.settings;
  const failed = checks && !released ? failedChecks(checks, routes, status.progress, before, isIncrement) : [];
  const isExplained = ({ route }: Warning): boolean => departures.warnings.some((warning) => warning.route === route);
  const collect = (which: 'warnings' | 'collapses'): Warning[] => [
    ...departures.warnings,
    ...routes.flatMap((route) => route[which]).filter((warning) => !isExplained(warning)),
  ];
  const failure = released ? undefined : describeFailure(failed, collect('collapses'));
  const warnings = [...failed, ...collect('warnings'), ...(await warnOfNewRoutes(kv, lease.run, tallies, before))]
    .slice(0, MAX_WARNINGS)
    .map((warning) => ({ ...warning, message: redacted(warning.message) }));
  for (const [index, { message, ...about }] of released ? [] : warnings.entries()) {
    if (index < failed.length) log.error(about, `check failed: ${message}`);
    else log.warn(about, message);
  }

  if (!failure) {
    for (const route of routes) route.learn(after, released);
    // A reparse covers pages that no one run fetches, and an increment only some of them.
    if (!status.reparse && !isIncrement) after.passed = { run: lease.run, items: emittedIn(routes) };
  }
  await writeBaseline(kv, { run: lease.run, before, after });

  if (!failure) {
    for (const group of status.held === undefined ? [] : await frontier.held.groups())
      if (group.startsWith(suspectGroup(lease.run))) await frontier.held.decide('release', group);
    const listsComplete = after.listsLeftOut === (before.listsLeftOut ?? 0) && readAllQueued(task, status, routes);
    const isPending = status.held !== undefined || spider.settings.changes;
    while (isPending && (await frontier.review.accept(lease, listsComplete))) signal.throwIfAborted();
  }
  for (const { tally, sound } of routes)
    for (const keep of [keepExamples, keepGoodPages]) await keep(kv, tally.route, released || (sound && !failure));

  return { result: 'done', verdict: { failure, warnings: warnings.length ? JSON.stringify(warnings) : undefined } };
}

function describeFailure(failedChecks: Warning[], collapses: Warning[]): string | undefined {
  const [start, causes] = failedChecks.length ? [REASON.checksFailed, failedChecks] : [REASON.broken, collapses];
  const messages = causes.slice(0, MAX_WARNINGS).map(({ message }) => redacted(message));
  return messages.length ? start + messages.join('. Also, ') : undefined;
}

const isList = ({ spider }: Task, { route }: RouteTally): boolean => !!spider.routes.get(route)?.list;

/** Whether the run read every list page that it queued. The review is in flight, so what is queued is left over. */
function readAllQueued(task: Task, status: Status, routes: RouteReview[]): boolean {
  const { reparse, cutOff, queued } = status;
  const harmless = routes.reduce((sum, { tally }) => sum + tally.get(isList(task, tally) ? 'gone' : 'failed'), 0);
  return !reparse && !cutOff && !queued && countListed(status) <= harmless;
}

/** By route. */
async function commonestErrors(frontier: Frontier, run: number): Promise<Map<string, string>> {
  const counts = new Map<string, { route: string; error: string; count: number }>();
  let read = 0;
  for await (const { queue, error, run: failedIn } of frontier.failures()) {
    if (++read > MAX_FAILURES_READ) break;
    if (queue === undefined || failedIn !== run) continue;
    const [route, short] = [readRouteName({ queue }), error.slice(0, MAX_ERROR_LENGTH)];
    getOrCreate(counts, `${route} ${short}`, () => ({ route, error: short, count: 0 })).count++;
  }
  const rarestFirst = [...counts.values()].sort((a, b) => a.count - b.count);
  return new Map(rarestFirst.map(({ route, error }) => [route, error]));
}
