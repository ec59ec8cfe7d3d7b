import type { Fetcher } from '../../fetch/fetcher.js';
import type { AttemptResult } from '../../frontier/frontier.js';
import { checkQueue, renderQueue } from '../../frontier/queue-names.js';
import type { ResolvedRoute } from '../../spider/spider.js';
import type { Attempt } from '../attempt.js';
import { crawlPage } from '../crawl-page.js';
import { planFor } from './api/plan.js';
import { isCheap, lackOf, type ModeDecision } from './decision.js';
import type { Slot } from './queues.js';
import { redo, type Study, study } from './sampling.js';
import { tryCheaply } from './strategies.js';

/** While a host is being studied, its other pages wait for the finding instead of all going to the browser. */
const LEARNING_REST_MS = 1000;

/** A page of an auto route: by the cheap way if that is known to do, and else in the browser. */
export async function crawlAuto(
  attempt: Attempt,
  route: ResolvedRoute,
  fetcher: Fetcher,
  slot: Slot,
): Promise<AttemptResult> {
  const { task, lease } = attempt;
  const decisions = task.modeDecisions;
  const on: Study = { attempt, fetcher, decisions, subject: `${route.name} ${lease.host}` };
  const decision = await decisions.get(on.subject);
  if (decision.redo) await redo(on, route.name);

  let queue = lease.queue;
  // Thousands of pages of a new shape can reach the check queue while the first few confirm it.
  const waited =
    queue === checkQueue(route.name) && decision.way === 'api' && !(await decisions.takeCheck(on.subject, lease));
  if (queue === route.name || waited) {
    const outcome = await cheaply(on, route, decision, slot);
    if (typeof outcome !== 'string') return outcome;
    queue = outcome;
  }
  if (slot === 'static') {
    return { result: 'released', queue, backoffMs: decision.way === 'learning' ? LEARNING_REST_MS : undefined };
  }
  attempt.stats['auto/rendered'] = 1;
  const studied = queue === checkQueue(route.name);
  return crawlPage(attempt, route, fetcher, async (done, context) =>
    studied && context.tab ? study(on, done, context) : undefined,
  );
}

/** Returns the page's result, or the queue that it belongs in. */
async function cheaply(
  on: Study,
  route: ResolvedRoute,
  decision: ModeDecision,
  slot: Slot,
): Promise<AttemptResult | string> {
  const { attempt, fetcher, decisions, subject } = on;
  const { url, method = 'GET' } = attempt.stored;
  // Trying both ways would send a form twice.
  if (decision.way === 'browser' || method !== 'GET') return renderQueue(route.name);
  const plan = planFor(decision.api, url);
  if (!isCheap(decision) || (decision.way === 'api' && !plan)) return checkQueue(route.name);
  if (decisions.dueForCheck(subject)) {
    if (plan && slot === 'static') await decisions.markCheck(subject, attempt.lease);
    return checkQueue(route.name);
  }

  const trial = await attempt.withTimeout(route.timeoutMs, () => tryCheaply(attempt, route, fetcher, plan));
  const lack = 'output' in trial ? lackOf(decision, trial.output) : trial.failure;
  if ('output' in trial && !lack && (await decisions.noteUnchecked(subject, attempt.lease))) {
    attempt.stats[`auto/${decision.way}`] = 1;
    return trial.output;
  }
  for (const stat of Object.keys(attempt.stats)) if (!stat.startsWith('downloader/')) delete attempt.stats[stat];
  attempt.stats['auto/fallback'] = 1;
  attempt.task.log.debug({ url }, `goes to the browser: ${lack ?? 'the route has gone back there'}`);
  return 'failure' in trial && trial.unforeseen ? checkQueue(route.name) : renderQueue(route.name);
}
