import type { Fetcher } from '../../fetch/fetcher.js';
import type { Verdict } from '../../frontier/frontier.js';
import type { ResolvedRoute } from '../../spider/spider.js';
import { until } from '../../util/async.js';
import { type Attempt, withTrip } from '../attempt.js';
import { visit } from '../crawl-page.js';
import { requestOf } from '../stored-request.js';
import { predict } from './api-template.js';
import { type Finding, isCheap, lackOf } from './decision.js';
import { Findings } from './mode-decisions.js';
import { checkQueue, renderQueue, type Slot } from './queues.js';
import { redo, type Study, study } from './sampling.js';
import { tryCheaply } from './strategies.js';

/** While a host is being studied, its other pages wait for the finding instead of all going to the browser. */
const LEARNING_REST_MS = 1000;

/** A page of an auto route: by the cheap way if that is known to do, and else in the browser. */
export async function visitAuto(
  attempt: Attempt,
  fetcher: Fetcher,
  route: ResolvedRoute,
  slot: Slot,
): Promise<Verdict> {
  const { task, lease } = attempt;
  const findings = Findings.of(task.frontier.notes);
  const on: Study = { attempt, fetcher, findings, subject: `${route.name} ${lease.host}` };
  const finding = await findings.get(on.subject);
  if (finding.redo) await redo(on, route.name);

  let queue = lease.queue;
  if (queue === route.name) {
    const outcome = await cheaply(on, route, finding);
    if (typeof outcome !== 'string') return outcome;
    queue = outcome;
  }
  if (slot === 'static') {
    return { result: 'released', queue, restMs: finding.way === 'learning' ? LEARNING_REST_MS : undefined };
  }
  attempt.stats['auto/rendered'] = 1;
  const studied = queue === checkQueue(route.name);
  return visit(attempt, fetcher, async (done, trip) => (studied && trip.tab ? study(on, done, trip) : undefined));
}

/** Returns the page's result, or the queue that it belongs in. */
async function cheaply(on: Study, route: ResolvedRoute, finding: Finding): Promise<Verdict | string> {
  const { attempt, fetcher, findings, subject } = on;
  const { url, method } = requestOf(attempt.lease);
  // Trying both ways would send a form twice.
  if (finding.way === 'browser' || method !== 'GET') return renderQueue(route.name);
  const calls = finding.api && predict(finding.api, url);
  if (!isCheap(finding) || (finding.way === 'api' && !calls) || findings.dueForCheck(subject))
    return checkQueue(route.name);

  const trial = await withTrip(attempt, route, (plan) =>
    until([plan.signal], tryCheaply(attempt, plan, fetcher, calls)),
  );
  const lack = 'parcel' in trial ? lackOf(finding, trial.parcel) : trial.failure;
  if ('parcel' in trial && !lack && (await findings.noteUnchecked(subject, attempt.lease))) {
    attempt.stats[`auto/${finding.way}`] = 1;
    return trial.parcel;
  }
  for (const stat of Object.keys(attempt.stats)) if (!stat.startsWith('downloader/')) delete attempt.stats[stat];
  attempt.stats['auto/fallback'] = 1;
  attempt.task.log.debug({ url }, `goes to the browser: ${lack ?? 'the route has gone back there'}`);
  return renderQueue(route.name);
}
