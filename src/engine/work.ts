import type { Fetcher } from '../fetch/fetcher.js';
import type { AttemptResult } from '../frontier/frontier.js';
import { EVENT_HOOK_QUEUE, RUN_HOOK_QUEUE, routeNameOf, SITEMAP_QUEUE, START_QUEUE } from '../frontier/queue-names.js';
import { JOB_ROUTE, type JobRun } from '../spider/job.js';
import type { Attempt } from './attempt.js';
import { crawlAuto } from './auto/crawl-auto.js';
import { isAuto, queuesFor, type Slot } from './auto/queues.js';
import { crawlPage } from './crawl-page.js';
import { callEventHook, callRunHook } from './system/hooks.js';
import { runShard, seedShards } from './system/job.js';
import { isPushRetry, retryPush } from './system/pushed.js';
import { reroute } from './system/reroute.js';
import { readSitemap } from './system/sitemap.js';
import { seed } from './system/start-urls.js';
import { carryOutSubmission, isSubmission } from './system/submissions.js';
import type { Task } from './task.js';

/** The kinds of slot. Each is shared out apart from the others. */
export type SlotKind = Slot | 'shards' | 'chores';

/** The engine's own work, by queue. Every other queue is a route's. */
const CHORES = new Map<string, (attempt: Attempt, fetcher: Fetcher) => Promise<AttemptResult>>([
  [START_QUEUE, (attempt) => (attempt.task.spider.job ? seedShards : seed)(attempt)],
  [SITEMAP_QUEUE, readSitemap],
  [RUN_HOOK_QUEUE, callRunHook],
  [EVENT_HOOK_QUEUE, (attempt) => (isSubmission(attempt.lease) ? carryOutSubmission : callEventHook)(attempt)],
]);

export function kindsOf({ spider }: Task): SlotKind[] {
  return spider.job ? ['shards', 'chores'] : ['browser', 'static', 'chores'];
}

/** The queues of a task that a kind of slot serves just now. */
export function queuesServedBy(kind: SlotKind, task: Task, hasStaticSlots: boolean): string[] {
  if (kind === 'chores') return [...CHORES.keys(), ...(task.cluster?.formerQueues ?? [])];
  return kind === 'shards' ? [JOB_ROUTE] : queuesFor(kind, task, hasStaticSlots);
}

/** Does what a request's queue calls for. */
export function carryOut(attempt: Attempt, kind: SlotKind, fetcher: Fetcher): Promise<AttemptResult> {
  const { spider } = attempt.task;
  if (isPushRetry(attempt.lease)) return retryPush(attempt);
  if (kind === 'chores') return (CHORES.get(attempt.lease.queue) ?? reroute)(attempt, fetcher);
  if (kind === 'shards') return runShard(attempt, spider.job as JobRun);
  const route = spider.route(routeNameOf(attempt.lease));
  return isAuto(route) ? crawlAuto(attempt, fetcher, route, kind) : crawlPage(attempt, fetcher);
}
