import { Gauge, Registry } from 'prom-client';
import { DIRECTIONS, readTraffic, type Traffic } from '../../fetch/network/traffic.js';
import type { Status } from '../../frontier/frontier.js';
import { REASON } from '../../frontier/messages.js';
import type { Client } from '../client/client.js';
import type { Backlog } from './backlog.js';

/** Tasks that get series of their own. The totals count them all. */
const MAX_LABELLED_TASKS = 50;
/** Of each task's proxies, the busiest get series of their own. */
const MAX_LABELLED_PROXIES = 100;
/** The newest tasks, whose latest runs are reported. Each costs one read of Redis. */
const NEWEST_READ = 200;
const TRANSPORTS = ['browser', 'static', 'auto'] as const;

const COUNTS = {
  queued: ['queued_requests', 'Requests that are queued or waiting for a retry, except those of paused tasks.'],
  inFlight: ['in_flight_requests', 'Requests that workers hold, except those of paused tasks.'],
  pushed: ['pushed_urls', 'Pushed URLs that a task could accept now.'],
  sinkBacklog: ['sink_backlog_items', 'Items that sinks have yet to take, once for each sink.'],
  webhookBacklog: ['webhook_backlog_events', 'Events that webhooks have yet to take.'],
} as const;

/** A backlog of sinks or webhooks counts as 1: delivery needs a worker, but more workers do not make it faster. */
function countDemand({ running, queued, inFlight, pushed, sinkBacklog, webhookBacklog, due }: Backlog): number {
  // A run with nothing left to fetch still needs a worker to end it.
  return Math.max(queued + inFlight, Number(running)) + pushed + Number(due) + Number(sinkBacklog + webhookBacklog > 0);
}

function total<Name extends string>(members: Record<NoInfer<Name>, number | boolean>[], name: Name): number {
  return members.reduce((sum, member) => sum + Number(member[name]), 0);
}

type LatestRun = Status & { labels: { task: number; spider: string } };

/** Of the newest tasks and those that have a schedule, newest first. */
async function readLatestRuns({ registry }: Client): Promise<LatestRun[]> {
  const [newest, triggers] = await Promise.all([
    registry.newestIds(NEWEST_READ),
    registry.scheduleStore.triggers('all'),
  ]);
  const ids = [...newest, ...triggers.map(({ id }) => id)].sort((a, b) => b - a);
  return registry.visit(ids, async (record) => ({
    ...(await registry.openFrontier(record).status()),
    labels: { task: record.id, spider: record.name },
  }));
}

/** Of the tasks that are running, and then the newest. */
function readTaskTraffic({ registry }: Client, runs: LatestRun[]): Promise<(Traffic & Pick<LatestRun, 'labels'>)[]> {
  const chosen = [...new Set([...runs.filter(({ state }) => state === 'running'), ...runs])];
  const ids = chosen.slice(0, MAX_LABELLED_TASKS).map(({ labels }) => labels.task);
  return registry.visit(ids, async (record) => ({
    ...readTraffic(await registry.openFrontier(record).stats()),
    labels: { task: record.id, spider: record.name },
  }));
}

/** The cluster's backlog and fleet, in Prometheus's text format. It needs no worker. */
export async function clusterMetrics(client: Client): Promise<string> {
  const [tasks, workers, runs, store] = await Promise.all([
    client.backlog(),
    client.workers(),
    readLatestRuns(client),
    client.store(),
  ]);
  const registry = new Registry();
  const gauge = (name: string, help: string, ...labelNames: string[]): Gauge =>
    new Gauge({ name: `crawl_cluster_${name}`, help, labelNames, registers: [registry] });

  const busy = tasks
    .map((task) => ({ ...task, ...task.pages, demand: countDemand(task) }))
    .filter(({ demand }) => demand > 0);
  busy.sort((a, b) => b.demand - a.demand);
  gauge('demand', 'All the work that needs a worker. At 0, none is needed.').set(total(busy, 'demand'));
  gauge('busy_tasks', 'Tasks that need a worker.').set(busy.length);
  gauge('due_tasks', 'Tasks whose next run is due, by a schedule or their parents.').set(total(busy, 'due'));
  for (const field of Object.keys(COUNTS) as (keyof typeof COUNTS)[]) {
    const [name, help] = COUNTS[field];
    gauge(name, help).set(total(busy, field));
    const byTask = gauge(`task_${name}`, `${help} For the ${MAX_LABELLED_TASKS} busiest tasks.`, 'task', 'spider');
    for (const task of busy.slice(0, MAX_LABELLED_TASKS)) byTask.set({ task: task.id, spider: task.name }, task[field]);
  }
  const pages = gauge('pending_pages', "Pages that are queued or in flight, by their route's mode.", 'transport');
  for (const transport of TRANSPORTS) pages.set({ transport }, total(busy, transport));

  const ended = runs.filter(({ state, complete }) => complete !== undefined && state !== 'cancelled');
  const incomplete = ended.filter(({ complete }) => !complete);
  gauge('incomplete_tasks', 'Tasks whose latest run is incomplete or has failed.').set(incomplete.length);
  const complete = gauge('task_complete', '1 if the latest run is complete, and 0 if not.', 'task', 'spider');
  const causes = gauge('task_causes', 'The count of each cause of the latest run.', 'task', 'spider', 'cause');
  const gone = gauge('task_gone_pages', 'Pages that the latest run found gone.', 'task', 'spider');
  for (const { labels, ...run } of [...new Set([...incomplete, ...ended])].slice(0, MAX_LABELLED_TASKS)) {
    complete.set(labels, Number(run.complete));
    for (const { kind, count } of run.causes) causes.set({ ...labels, cause: kind }, count);
    gone.set(labels, run.progress.gone ?? 0);
  }

  const flagged = runs.filter((run) => run.warnings.length);
  const warnings = gauge('task_warnings', 'Warnings and failed checks of the latest run.', 'task', 'spider', 'check');
  const checksFailed = gauge('task_checks_failed', '1 if the latest run failed its checks.', 'task', 'spider');
  const held = gauge('task_held_items', 'Items that wait for "release" or "discard".', 'task', 'spider');
  gauge('warnings', 'Warnings and failed checks, in the latest runs of all tasks.').set(
    flagged.flatMap((task) => task.warnings).length,
  );
  for (const { labels, ...task } of flagged.slice(0, MAX_LABELLED_TASKS)) {
    for (const { check } of task.warnings) warnings.inc({ ...labels, check });
    checksFailed.set(labels, Number(!!task.reason?.startsWith(REASON.checksFailed)));
    held.set(labels, task.held ?? 0);
  }

  const bytesLabels = ['task', 'spider', 'direction'];
  const wire = gauge('task_wire_bytes', 'Bytes to and from sites and proxies, in all runs.', ...bytesLabels);
  const proxied = gauge('task_proxy_bytes', 'The part that went through each proxy.', ...bytesLabels, 'proxy');
  for (const { labels, proxies, ...all } of await readTaskTraffic(client, runs)) {
    for (const direction of DIRECTIONS) {
      wire.set({ ...labels, direction }, all[direction]);
      for (const { proxy, ...part } of proxies.slice(0, MAX_LABELLED_PROXIES))
        proxied.set({ ...labels, proxy, direction }, part[direction]);
    }
  }

  if (store) {
    gauge('store_fill_ratio', "The share of Redis's maxmemory that is in use, on its fullest master.").set(store.fill);
    if (store.usedBytes) gauge('store_used_bytes', 'The memory that counts against that limit.').set(store.usedBytes);
    if (store.limitBytes) gauge('store_limit_bytes', "That master's maxmemory.").set(store.limitBytes);
  }
  const fix = 'Fix a sink that is behind, delete old tasks, or raise maxmemory.';
  gauge('store_full', `1 if workers take only the work that frees memory. ${fix}`).set(+(store?.pressure === 'full'));
  const memory = gauge(
    'task_store_bytes',
    'The largest tasks, while Redis is short of memory.',
    'task',
    'spider',
    'mostly',
  );
  for (const { taskid, name, bytes, mostly } of store?.tasks ?? [])
    memory.set({ task: taskid, spider: name, mostly }, bytes);

  gauge('workers', 'Live workers.').set(workers.length);
  const slots = gauge('slots', 'Requests that the live workers can have in flight.', 'transport');
  slots.labels('browser').set(total(workers, 'browserSlots'));
  slots.labels('static').set(total(workers, 'concurrency'));
  return registry.metrics();
}
