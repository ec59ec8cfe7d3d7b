import type { Logger } from 'pino';
import type { Exchange } from '../fetch/browser/page/capture.js';
import type { Fetcher } from '../fetch/fetcher.js';
import type { AttemptResult, Done, Frontier, Status } from '../frontier/frontier.js';
import type { Bundle } from '../spider/bundle.js';
import type { Params } from '../spider/context.js';
import type { ResolvedRoute, Settings, Spider } from '../spider/spider.js';
import type { StoredWebhook } from '../spider/webhook.js';
import type { TaskKv } from '../store/task-kv.js';
import type { TtlStore } from '../store/ttl-store/ttl-store.js';
import type { Attempt } from './attempt.js';
import type { Observer } from './observers.js';
import type { TaskReport } from './reports/report.js';
import type { SystemKind } from './system/kind.js';
import type { Task } from './task.js';

/**
 * A feature that stands beside the engine. `src/extensions.ts` registers them. Every command loads them, so one
 * imports what fetches pages only when it needs that.
 */
export interface Extension {
  /** Called in each process that loads a task, and again for each revision of the task. */
  open(task: Task): TaskExtension;
  /** Whether its observers need `runEnded`, which costs each run a system request. */
  observesRunEnd?(spider: Spider): boolean;
  /** The queues, besides the route's own, that its crawler may move a route's pages to. */
  queues?(route: ResolvedRoute, spider: Settings): string[];
  /** What it adds to the `stat` of one task. The spider is not loaded for this. */
  report?(kv: TaskKv, stats: TaskReport['stats']): Promise<Partial<TaskReport>>;
  notifier?: Notifier;
  /** What `inspect` says about faster ways to fetch a page that it has rendered. */
  inspect?(page: InspectedPage): Promise<Advice>;
}

/** By name. */
export type Extensions = Readonly<Record<string, Extension>>;

/** What an extension does for one task, in one process. */
export interface TaskExtension {
  observers?: Observer[];
  /** Takes the place of the engine's own work for these kinds of system request. */
  systemWork?: Partial<Record<SystemKind, SystemWork>>;
  crawler?: Crawler;
}

export type SystemWork = (attempt: Attempt, fetcher: Fetcher) => Promise<AttemptResult>;

/** The slots that pages are fetched in. */
export type PageSlot = 'browser' | 'static';

/** Fetches the pages of some routes in its own way. */
export interface Crawler {
  takes(route: ResolvedRoute): boolean;
  /** The route's queues that a kind of slot serves just now. */
  queues(route: ResolvedRoute, slot: PageSlot, hasStaticSlots: boolean): string[];
  /** A page that is done must have been through `finishPage`. */
  crawl(attempt: Attempt, route: ResolvedRoute, fetcher: Fetcher, slot: PageSlot): Promise<AttemptResult>;
}

export interface InspectedPage {
  fetcher: Fetcher;
  rendered: Done;
  exchanges: Exchange[] | undefined;
  /** A further attempt at it, of which nothing is committed. */
  again(): { attempt: Attempt; route: ResolvedRoute };
}

/** Whether each way would do. That is null if this page can't tell. */
export type Advice = { [Way in 'plainHttp' | 'inApp']?: { wouldDo: boolean | null; reason: string } };

/** Tells a cluster's user of a task, even of one whose spider does not load. */
export interface Notifier {
  /** What is stored with the task for that case. */
  store(spider: Spider, bundle: Bundle, params: Params): StoredWebhook[];
  /** How many events have yet to be sent. The task stays active until none has. */
  backlog(kv: TaskKv): Promise<number>;
  /** Every process calls this until it is not `pending`. Once it is `tried`, only retries are left. */
  reportAbort(abort: Abort): Promise<{ tried: boolean; pending: boolean }>;
}

/** A task that has failed with no run's end to say so: its spider does not load, or a parent has failed. */
export interface Abort {
  task: { id: number; uid: string; name: string };
  /** If it has loaded. */
  spider: Spider | undefined;
  stored: StoredWebhook[];
  status: Status;
  /** Tells it from the task's other aborts. */
  name: string;
  /** Whether this process may send, or only asks. */
  maySend: boolean;
  frontier: Frontier;
  ttlStore: TtlStore;
  log: Logger;
}

export function findNotifier(extensions: Extensions): Notifier | undefined {
  return Object.values(extensions).find(({ notifier }) => notifier)?.notifier;
}

/** Every queue that a spider's pages can be in. */
export function listQueues({ routes, settings }: Spider, extensions: Extensions): string[] {
  const queues = [...routes.values()].flatMap((route) => [
    route.name,
    ...Object.values(extensions).flatMap(({ queues }) => queues?.(route, settings) ?? []),
  ]);
  return [...new Set(queues)];
}

export async function extendReport<Report extends TaskReport>(
  report: Report,
  kv: TaskKv,
  extensions: Extensions,
): Promise<Report> {
  const parts = await Promise.all(Object.values(extensions).map((each) => each.report?.(kv, report.stats)));
  return Object.assign({}, report, ...parts);
}
