import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import { createTaskCaches, type FetchTask } from '../fetch/task-caches.js';
import { type BloomSize, overCapacity } from '../frontier/bloom.js';
import type { Frontier, FrontierRules, SkipListener, Status } from '../frontier/frontier.js';
import type { NewSnapshot } from '../frontier/redis/task-log-store.js';
import type { SinkBindings } from '../items/delivery/bindings.js';
import { Delivery } from '../items/delivery/delivery.js';
import { namedSinks } from '../items/delivery/sinks.js';
import type { SinkContext } from '../items/sinks/built-in-sink.js';
import type { Params } from '../spider/context.js';
import type { Parents } from '../spider/parents.js';
import type { Sink } from '../spider/sink.js';
import type { Spider } from '../spider/spider.js';
import { hashToId } from '../store/fingerprint.js';
import { redacted } from '../util/redaction.js';
import { WarnOnce } from '../util/warn-once.js';
import type { Crawler, Extensions, TaskExtension } from './extension.js';
import { Observers } from './observers.js';
import type { RouteLandings } from './redirects/landings.js';
import { unpackRequest } from './stored-request.js';

/** A task as one process works on it. */
export interface Task extends FetchTask {
  /** Tells this task from any other, on any cluster. */
  uid: string;
  /** A hash of its spider's code and params. */
  version: string;
  frontier: Frontier;
  /** Takes its committed items to its sinks. */
  delivery: Delivery;
  landings: LRUCache<string, RouteLandings>;
  observers: Observers;
  /** What its extensions do in place of the engine. */
  crawlers: Crawler[];
  systemWork: NonNullable<TaskExtension['systemWork']>;
  /** When this process took its latest snapshots of failed pages. */
  snapshotTimes: number[];
  /** Absent in a run with no cluster. */
  cluster?: ClusterMembership;
  /** Absent where there is nowhere to keep one. */
  keepSnapshot?: (snapshot: NewSnapshot) => void;
}

type TaskParts = Pick<Task, 'id' | 'uid' | 'spider' | 'frontier' | 'shared' | 'log' | 'cluster' | 'keepSnapshot'>;

type SinkConnections = Pick<SinkContext, 'redis' | 'sqlPools' | 'taskLabel'>;

interface TaskSinks extends SinkConnections {
  sinks: readonly Sink[];
  bindings?: SinkBindings;
}

export function createTask(
  parts: TaskParts,
  { sinks, bindings, ...connections }: TaskSinks,
  extensions: Extensions,
): Task {
  const { spider, frontier, shared, log } = parts;
  const { kv } = frontier;
  // Each partition stops at its own share.
  const maxBacklog = Math.ceil(spider.settings.maxBacklog / spider.settings.partitions);
  const context = createSinkContext(parts, connections);
  const task: Task = {
    ...parts,
    ...createTaskCaches(kv, spider),
    kv,
    version: hashToId(JSON.stringify([spider.codeHash, spider.params])),
    async pause(reason) {
      const { run, state } = await frontier.status();
      await frontier.control({ action: 'pause', reason });
      if (state !== 'paused') await task.observers.notify('paused', { run, reason });
    },
    delivery: new Delivery(sinks, { store: frontier, maxBacklog, context, ttlStore: shared.ttlStore, log }, bindings),
    landings: new LRUCache({ max: 1000 }),
    snapshotTimes: [],
    observers: new Observers(log),
    crawlers: [],
    systemWork: {},
  };
  for (const extension of Object.values(extensions)) {
    const { observers, crawler, systemWork } = extension.open(task);
    task.observers.add(observers);
    if (crawler) task.crawlers.push(crawler);
    Object.assign(task.systemWork, systemWork);
  }
  return task;
}

export function createSinkContext(
  { id, uid, spider }: Pick<Task, 'id' | 'uid' | 'spider'>,
  connections: SinkConnections,
): SinkContext {
  return { taskid: id, uid, spider: spider.name, params: spider.params, folder: spider.folder, ...connections };
}

/** A task's place in its cluster. */
export interface ClusterMembership {
  weight: number;
  priority: number;
  /** The name of this worker. */
  worker: string;
  /** Of a job. */
  shards: number;
  parents: Parents;
  /** Queues that an earlier version of the spider had, and this one lacks. */
  formerQueues: string[];
  /** Starts a task, once for each token. */
  submit(spiderName: string, params: Params, token: string): Promise<void>;
}

export function toRules(spider: Spider, extensions: Extensions): FrontierRules {
  const { settings, job } = spider;
  const { queue: order, politeness, startUrls, sitemaps, hooks, maxDepth, maxPages, maxBacklog, adaptive } = settings;
  return {
    order,
    hostConcurrency: politeness.concurrency,
    allOrNothing: job && true,
    mustGive: !job,
    maxFailedShare: settings.checks?.maxFailedShare,
    seeded: !!job || [startUrls, sitemaps].some((urls) => (Array.isArray(urls) ? urls.length > 0 : urls !== undefined)),
    hooks: {
      runStarted: !!hooks.runStarted,
      runFinished: !!hooks.runFinished || Object.values(extensions).some((each) => each.observesRunEnd?.(spider)),
      requestFailed: !!hooks.requestFailed,
    },
    sinks: [...namedSinks(settings.sinks).keys()],
    maxBacklog,
    maxDepth,
    maxPages,
    budgets: deriveBudgets(settings),
    blooms: { task: findBloom(settings.dedupe), run: findBloom(settings.listDedupe) },
    shared: deriveSharing(settings),
    stopEarly: Object.values(settings.routes).some(({ stopEarly }) => stopEarly) || undefined,
    adaptive: adaptive && { maxRuns: adaptive.maxRuns, minMs: adaptive.minInterval, maxMs: adaptive.maxInterval },
    checks: settings.checks && true,
    hold: settings.checks?.hold || undefined,
    changes: settings.changes && {
      keepMs: settings.changes.keepMs,
      toSinks: settings.sinks.some(({ changes }) => changes),
    },
  };
}

export function deriveBudgets({ routes, maxPagesPerHost: perHost }: Spider['settings']): FrontierRules['budgets'] {
  const limits = Object.entries(routes).flatMap(([name, { maxPages }]) => (maxPages ? [[name, maxPages]] : []));
  return limits.length || perHost ? { routes: Object.fromEntries(limits), perHost } : undefined;
}

/** The terms are the settings that decide where in the filter a page is kept. They are stored, so keep their form. */
function deriveSharing({ sharedDedupe, dedupe, dedupeScope, partitions }: Spider['settings']): FrontierRules['shared'] {
  if (sharedDedupe === undefined) return undefined;
  const bloom = findBloom(dedupe);
  const kind = bloom ? `{ bloom: { capacity: ${bloom.capacity}, errorRate: ${bloom.errorRate} } }` : "'exact'";
  return {
    name: sharedDedupe,
    settings: `{ dedupe: ${kind}, dedupeScope: '${dedupeScope}', partitions: ${partitions} }`,
  };
}

function findBloom(filter: Spider['settings']['dedupe']): BloomSize | undefined {
  return filter === 'exact' ? undefined : filter.bloom;
}

/** Gives a function to call with each status. It logs once for each filter that is over its capacity. */
export function capacityLogger(log: Logger): (status: Status) => void {
  const once = new WarnOnce();
  return ({ filters = [] }) => {
    for (const filter of filters) {
      const warning = overCapacity(filter);
      if (warning) once.warn(log, filter.setting, warning);
    }
  };
}

export function logSkip(log: Logger, url: string, reason: string): void {
  if (log.isLevelEnabled('debug')) log.debug({ url: redacted(url) }, `skipped: ${reason}`);
}

/** Reasons cost Redis time, so they are asked for only when the log will show them. */
export function skipLogger(log: Logger): SkipListener | undefined {
  return log.isLevelEnabled('debug') ? (data, reason) => logSkip(log, unpackRequest(data).url, reason) : undefined;
}
