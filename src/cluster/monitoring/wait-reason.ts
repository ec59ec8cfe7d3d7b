// Why a task is not moving, in one sentence.
import { isAborted } from '../../frontier/frontier.js';
import { readDelays } from '../../frontier/redis/reports.js';
import { readStates } from '../../frontier/redis/status.js';
import type { TaskInfo, TaskView } from '../client/task-view.js';
import type { WorkerInfo } from '../registry/fleet.js';
import { pagesByMode } from './backlog.js';
import type { StoreReport } from './store-report.js';

/** What all tasks depend on. */
export interface FleetState {
  workers: WorkerInfo[];
  store?: StoreReport;
}

/** A task that is moving, or has nothing left to do, gets none. */
export async function withWaitReason(view: TaskView, task: TaskInfo, fleet: FleetState): Promise<TaskInfo> {
  return { ...task, waitReason: (await findObstacle(view, task, fleet)) ?? (await findDelay(view, task, fleet)) };
}

/** What holds a task until somebody acts, or until other tasks have ended. */
export async function findObstacle(view: TaskView, task: TaskInfo, fleet: FleetState): Promise<string | undefined> {
  const { taskid, state, reason, blocked, after, on, failed, sinks, schedule, inFlight, queued } = task;
  const { provisional, startKey } = view.record;
  if (state === 'paused') return `paused${reason ? `: ${reason}` : ''}; "crawl-cluster resume ${taskid}" continues it`;
  if (isAborted(task)) return undefined;
  const workers = fleet.workers.filter(({ name }) => name === (on ?? name));
  const pushed = state !== 'running' && (await view.hasPushed());
  const isDue = schedule !== undefined && Date.parse(schedule.next) <= Date.now();
  const isNew = provisional && state === 'waiting';
  const hasWork =
    state === 'running' || pushed || isDue || isNew || blocked || sinks.some(({ backlog }) => backlog > 0);
  if (hasWork && !workers.length) {
    if (on) return `waiting for "crawl-cluster worker --name ${on}"`;
    return `no worker is alive${pushed ? ' to take the URLs that were pushed' : ''}; start one with "crawl-cluster worker"`;
  }
  if (blocked) return `waiting for task ${after?.join(' and ')}`;
  // One request in flight may be the one that reads the start URLs, and only waits.
  if (hasWork && inFlight <= 1 && fleet.store?.pressure === 'full') return fleet.store.warning;
  if (state === 'waiting' && !hasWork) {
    if (task.pushesGoTo)
      return `URLs pushed to ${startKey} go to task ${task.pushesGoTo}, which is newer; cancel whichever you don't need`;
    const refused = failed ? `; "crawl-cluster failed ${taskid}" lists some that were refused` : '';
    return `waiting for start URLs to be pushed to ${startKey}${refused}`;
  }
  if (inFlight) return undefined;
  const sink = sinks.find(({ backlog, error }) => backlog > 0 && error);
  if (sink) return `items are waiting for sink "${sink.name}": ${sink.error}`;
  return queued ? missingSlots(view, workers) : undefined;
}

async function missingSlots({ record, frontier }: TaskView, workers: WorkerInfo[]): Promise<string | undefined> {
  const pages = pagesByMode(record, await readStates(frontier.partitions));
  const modes = Object.values(record.routeModes ?? {});
  // A task that is spread goes only to the workers that can run all of it.
  const needsBrowser = record.spread ? modes.some((mode) => mode !== 'static') : pages.browser + pages.auto > 0;
  const needsStatic = record.spread ? modes.includes('static') : pages.static > 0;
  const nobody = record.on ? `worker ${record.on} does not have` : 'no live worker has';
  if (needsBrowser && !workers.some(({ browsers }) => browsers)) {
    return `${nobody} a browser, which browser routes need; start one with --browsers, or see "crawl-cluster doctor"`;
  }
  if (needsStatic && !workers.some(({ concurrency }) => concurrency)) {
    return `${nobody} a slot for plain HTTP, which static routes need; start one with --concurrency above 0`;
  }
  if (record.spread && needsBrowser && needsStatic && !workers.some((each) => each.browsers && each.concurrency)) {
    return 'no live worker has both a browser and slots for plain HTTP, which this task needs; start one that has';
  }
  return undefined;
}

/** What holds a task for now, and passes by itself. */
async function findDelay(
  { frontier, record }: TaskView,
  task: TaskInfo,
  { workers }: FleetState,
): Promise<string | undefined> {
  const { state, queued, inFlight, sinks } = task;
  if (record.provisional && state === 'waiting') return 'waiting for a worker to load it';
  if (state !== 'running' || inFlight || !queued) return undefined;
  const { retries, host } = await readDelays(frontier.partitions);
  if (retries >= queued) return 'its requests have failed, and wait to be tried again; its log says why';
  if (host)
    return `waiting to ask ${host} again, because of a rate limit, a Retry-After or proxies that are cooling down`;
  const pages = pagesByMode(record, await readStates(frontier.partitions));
  const isBusy = (worker: WorkerInfo): boolean =>
    worker.inFlight >= (pages.static ? worker.concurrency : worker.browserSlots);
  if (workers.every(isBusy)) return "other tasks are using the workers' slots; add a worker, or raise its priority";
  const sink = sinks.find(({ backlog }) => backlog > 0);
  return sink && `waiting for sink "${sink.name}" to catch up`;
}
