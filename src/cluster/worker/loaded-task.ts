import { access, constants } from 'node:fs/promises';
import type { DestinationStream, Logger } from 'pino';
import type { Engine } from '../../engine/engine.js';
import { listQueues } from '../../engine/extension.js';
import { type ClusterMembership, createTask, type Task } from '../../engine/task.js';
import * as extensions from '../../extensions.js';
import type { SharedServices } from '../../fetch/task-services.js';
import { amended } from '../../frontier/amended.js';
import type { Frontier } from '../../frontier/frontier.js';
import type { RedisFrontier } from '../../frontier/redis/redis-frontier.js';
import type { Bundle } from '../../spider/bundle.js';
import type { Spider } from '../../spider/spider.js';
import { succeedsWithin } from '../../util/async.js';
import { InputError, readMessage } from '../../util/errors.js';
import { onEach } from '../placement/on-each.js';
import { onOne } from '../placement/on-one.js';
import { canRun, type Placement } from '../placement/placement.js';
import { type TaskRecord, taskUid } from '../registry/task-record.js';
import { openParents } from '../scheduling/dependencies.js';
import type { SubmissionServices } from '../submission/dry-load.js';
import { submitKnown } from '../submission/from-handler.js';
import { completeProvisional } from '../submission/provisional.js';
import { verify } from '../submission/signing.js';
import { loadTaskSpider, rulesFor, type TaskSpider } from '../submission/task-spider.js';
import type { Loads } from './loads.js';

const LOAD_WITHIN_MS = 30_000;

/** A worker's process, as its tasks see it. */
export interface WorkerServices extends SubmissionServices {
  /** The worker's. */
  name: string;
  engine: Engine;
  loads: Loads;
  shared: SharedServices;
  /** A logger whose lines also go to `copy`. */
  createLog(copy?: DestinationStream): Logger;
}

/** One revision of a task, ready for the engine. */
export interface LoadedTask {
  task: Task;
  placement: Placement;
  isStale(latest: TaskRecord): Promise<boolean>;
  /** Lets go of the spider's code. */
  unload(): void;
}

async function loadVerified(
  services: WorkerServices,
  record: TaskRecord,
  unloaded: AbortSignal,
): Promise<TaskSpider & { bundle: Bundle }> {
  const bundle = await services.registry.bundle(record.bundle);
  if (!bundle.code) throw new Error('its code has just been replaced');
  verify(record, bundle);
  const loaded = await services.loads.run(record.id, () => inTime(loadTaskSpider(services, bundle, record, unloaded)));
  return { ...loaded, bundle };
}

/** Loads a provisional task only to complete its record. */
export async function completeTask(services: WorkerServices, record: TaskRecord): Promise<void> {
  const unloaded = new AbortController();
  try {
    const { bundle, spider } = await loadVerified(services, record, unloaded.signal);
    await completeProvisional(services.registry, record, bundle, spider);
  } finally {
    unloaded.abort();
  }
}

export async function loadTask(
  services: WorkerServices,
  record: TaskRecord,
  whole: RedisFrontier,
  log: Logger,
): Promise<LoadedTask> {
  const { shared, connections } = services;
  const { id, revision, weight, priority, shards = 1, after = [] } = record;
  const unloaded = new AbortController();
  const { spider, isStale } = await loadVerified(services, record, unloaded.signal);
  spider.adopt({ trackingParams: record.trackingParams, folder: await folderHere(record) });
  // Whoever made the revision may not have lived to do this.
  if (revision) await whole.configure(rulesFor(record, spider), revision);
  const uid = taskUid(record);
  // Or a retry that follows an update at once would be done by the old code.
  const revised = amended(whole, { claim: (claim) => whole.claim({ ...claim, revision }) });
  const placement = createPlacement(services, record, revised, spider, log);
  const queues = listQueues(spider, extensions);
  const cluster: ClusterMembership = {
    weight,
    priority,
    worker: services.name,
    shards,
    parents: openParents(services.registry, after),
    formerQueues: record.queues.filter((queue) => !queues.includes(queue)),
    submit: (name, params, token) => submitKnown(services, whole.kv, name, params, token),
  };
  const keepSnapshot: Task['keepSnapshot'] = (snapshot) => {
    whole.logs.addSnapshot(snapshot).catch((error) => log.debug(`could not keep a snapshot: ${readMessage(error)}`));
  };
  return {
    task: createTask(
      { id, uid, spider, frontier: placement.frontier, shared, log, cluster, keepSnapshot },
      {
        sinks: spider.settings.sinks,
        bindings: record.sinks,
        redis: connections.get,
        sqlPools: connections.sqlPools,
      },
      extensions,
    ),
    placement,
    isStale: async (latest) => latest.revision !== revision || isStale(),
    unload: () => unloaded.abort(),
  };
}

/** A worker on another machine, or in a container, lacks the folder that a task came from. It then uses its own. */
async function folderHere({ folder }: TaskRecord): Promise<string | undefined> {
  if (folder === undefined) return undefined;
  return access(folder, constants.W_OK).then(
    () => folder,
    () => undefined,
  );
}

function createPlacement(
  { name, registry }: WorkerServices,
  record: TaskRecord,
  frontier: Frontier,
  spider: Spider,
  log: Logger,
): Placement {
  const able = async (): Promise<Set<string>> =>
    new Set((await registry.workers()).filter((worker) => canRun(worker, spider)).map((worker) => worker.name));
  if (record.spread === 'one') return onOne(frontier, { self: name, able }, log);
  if (record.spread === 'each') return onEach(frontier, { self: name, able }, record.queues, log);
  return { frontier, maintain: async () => false };
}

async function inTime<Result>(loading: Promise<Result>): Promise<Result> {
  if (await succeedsWithin(LOAD_WITHIN_MS, Promise.allSettled([loading]))) return loading;
  throw new InputError(
    `the spider did not load in ${LOAD_WITHIN_MS / 1000} s; move slow work into startUrls or a hook`,
  );
}
