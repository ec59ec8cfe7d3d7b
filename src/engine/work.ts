import type { Fetcher } from '../fetch/fetcher.js';
import type { AttemptResult } from '../frontier/frontier.js';
import { readBatch } from '../frontier/guesses.js';
import { redoQueue, SPOT_CHECK_QUEUE } from '../frontier/queue-names.js';
import { JOB_ROUTE, type JobRun } from '../spider/job.js';
import type { ResolvedRoute } from '../spider/spider.js';
import { FailRequest } from '../util/errors.js';
import type { Attempt } from './attempt.js';
import type { Crawler, PageSlot, SystemWork } from './extension.js';
import { finishPage } from './page/finish-page.js';
import { fromSite } from './page/source.js';
import { runPage } from './run-page.js';
import { callEventHook, finishRun, startRun } from './system/hooks.js';
import { runShard, seedShards } from './system/job.js';
import { kindOf, SYSTEM_QUEUES, type SystemKind } from './system/kind.js';
import { retryPush } from './system/pushed.js';
import { reroute } from './system/reroute.js';
import { readSitemap } from './system/sitemap.js';
import { seed } from './system/start-urls.js';
import { runSubmission } from './system/submissions.js';
import type { Task } from './task.js';

/** Browser or static pages, job shards, or system requests. Each kind has its own slots and its own dispatcher. */
export type SlotKind = PageSlot | 'shards' | 'system';

const SYSTEM_WORK: Record<SystemKind, SystemWork> = {
  start: (attempt) => (attempt.task.spider.job ? seedShards : seed)(attempt),
  startReader: seed,
  pushRetry: retryPush,
  sitemap: readSitemap,
  runStarted: startRun,
  runFinished: finishRun,
  eventHook: callEventHook,
  submission: runSubmission,
  // Extensions do these three.
  async spotCheck({ task, lease }) {
    await task.frontier.guesses.decide('withdraw', readBatch(lease), Number.MAX_SAFE_INTEGER);
    return { result: 'done' };
  },
  async review({ task, lease, signal }) {
    while (await task.frontier.review.accept(lease, false)) signal.throwIfAborted();
    return { result: 'done', verdict: {} };
  },
  reparse: () =>
    Promise.reject(new FailRequest('the spider has no archive any more; bring that setting back, then retry')),
};

/** Loads each page afresh, by the transport of its route's mode. */
const PLAIN_CRAWLER: Crawler = {
  takes: () => true,
  queues: ({ name, mode }, slot) => ((mode === 'static') === (slot === 'static') ? [name] : []),
  crawl: async (attempt, route, fetcher) =>
    finishPage(attempt, route, await runPage(attempt, fromSite(route, fetcher))),
};

function crawlerFor({ crawlers }: Task, route: ResolvedRoute): Crawler {
  return crawlers.find((crawler) => crawler.takes(route)) ?? PLAIN_CRAWLER;
}

export function slotKindsFor({ spider }: Task): SlotKind[] {
  return spider.job ? ['shards', 'system'] : ['browser', 'static', 'system'];
}

/** The queues of a task that a kind of slot serves just now. */
export function queuesServedBy(slot: SlotKind, task: Task, hasStaticSlots: boolean): string[] {
  if (slot === 'system') return [...new Set([...SYSTEM_QUEUES, ...listFormerQueues(task)])];
  if (slot === 'shards') return [JOB_ROUTE];
  const queues = [...task.spider.routes.values()].flatMap((route) =>
    crawlerFor(task, route).queues(route, slot, hasStaticSlots),
  );
  return [...new Set(queues)];
}

/** A spider that has left auto mode may still have guesses, which no record of its queues need tell of. */
function listFormerQueues(task: Task): string[] {
  const served = queuesServedBy('browser', task, false);
  const ofGuesses = [SPOT_CHECK_QUEUE, ...[...task.spider.routes.keys()].map(redoQueue)];
  return [...(task.cluster?.formerQueues ?? []), ...ofGuesses.filter((queue) => !served.includes(queue))];
}

/** Crawls a page, runs a shard of a job, or does a system request: whichever the lease is for. */
export async function runAttempt(attempt: Attempt, slot: SlotKind, fetcher: Fetcher): Promise<AttemptResult> {
  const { task } = attempt;
  if (attempt.secretError) throw attempt.secretError;
  const kind = kindOf(attempt.lease);
  if (kind !== 'page') return (task.systemWork[kind] ?? SYSTEM_WORK[kind])(attempt, fetcher);
  // A page gets a system slot only if its queue is one that the spider no longer has.
  if (slot === 'system') return reroute(attempt);
  if (slot === 'shards') return runShard(attempt, task.spider.job as JobRun);
  const route = task.spider.route(attempt.info.route);
  return crawlerFor(task, route).crawl(attempt, route, fetcher, slot);
}
