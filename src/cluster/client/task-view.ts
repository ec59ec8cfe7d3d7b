import { setTimeout as sleep } from 'node:timers/promises';
import { extendReport } from '../../engine/extension.js';
import { reportOn, type TaskReport } from '../../engine/reports/report.js';
import * as extensions from '../../extensions.js';
import { isAborted } from '../../frontier/frontier.js';
import type { RedisFrontier } from '../../frontier/redis/redis-frontier.js';
import { type BreakdownRow, readBreakdown } from '../../frontier/redis/reports.js';
import { maskParams } from '../../spider/secret.js';
import { OWN_DESTINATION } from '../../store/item-outbox.js';
import type { StoreReport } from '../monitoring/store-report.js';
import type { Registry } from '../registry/registry.js';
import { StartKey } from '../registry/start-key.js';
import { isJob, shortHash, type TaskRecord } from '../registry/task-record.js';
import type { Schedule } from '../scheduling/schedule.js';
import type { Trigger } from '../scheduling/schedule-store.js';

export const POLL_MS = 100;
const POLLS_PER_REPORT = 5;
const MAX_ROWS = 500;

export type ScheduleInfo = Schedule & { next: string };

/** A cluster's task as `stat` shows it. */
export interface TaskInfo extends TaskReport {
  /** Of its code. */
  version: string;
  /** Those that it was given, with secrets masked. */
  params: Record<string, string>;
  /** The Redis key that its start URLs can be pushed to. A job has none. */
  startKey?: string;
  /** The newer task that has taken over its start key. */
  pushesGoTo?: number;
  /** Its run has ended, no pushed URL is waiting, and the sinks hold every item. `wait` returns when this is so. */
  done: boolean;
  /** Why it is not moving, if it has work to do. */
  waitReason?: string;
  /** Sinks take its items out of Redis. */
  itemsLeave?: true;
  weight: number;
  priority: number;
  on?: string;
  onOne?: true;
  onEach?: true;
  shards?: number;
  after?: number[];
  /** Whether its next run waits for the tasks in `after`. */
  blocked?: true;
  schedule?: ScheduleInfo;
  /** How full Redis is, if it has a limit. Only a single task's `stat` has it. */
  store?: StoreReport;
}

export function describeSchedule({ schedule, dueAt }: Trigger): ScheduleInfo {
  return { ...schedule, next: new Date(dueAt).toISOString() };
}

/** Reads one task's state. */
export class TaskView {
  readonly frontier: RedisFrontier;

  constructor(
    private readonly registry: Registry,
    readonly record: TaskRecord,
  ) {
    this.frontier = registry.openFrontier(record);
  }

  async info(): Promise<TaskInfo> {
    const { id, name, weight, priority, on, spread, shards, after, bundle, startKey, keepItems } = this.record;
    const { scheduleStore } = this.registry;
    // Read these before the state: a task is started first, and only then unblocked or rid of its pushed URLs.
    const [blocked, pushed] = await Promise.all([after && scheduleStore.isBlocked(id), this.hasPushed()]);
    const [report, trigger, fed = id] = await Promise.all([
      reportOn(id, name, this.frontier),
      scheduleStore.findTrigger(id),
      this.registry.findFedTask(this.record),
    ]);
    const ended = report.stats.finish_time !== undefined && !blocked;
    const delivered = report.sinks.every(({ backlog }) => backlog === 0);
    const delivering = Object.keys(report.stats).flatMap((stat) => /^sink\/(.*)\/delivered$/s.exec(stat)?.[1] ?? []);
    const hasSinks = [...delivering, ...report.sinks.map((sink) => sink.name)].some((sink) => sink !== OWN_DESTINATION);
    return {
      ...report,
      done: ended && (isAborted(report) || (delivered && (!pushed || report.state === 'cancelled'))),
      version: shortHash(bundle),
      params: maskParams(this.record.params),
      ...(isJob(this.record) ? { job: true } : { startKey, ...(fed > id && { pushesGoTo: fed }) }),
      ...(hasSinks && !keepItems && { itemsLeave: true }),
      ...(blocked && { blocked, complete: undefined }),
      ...(blocked && report.state !== 'paused' && { state: 'waiting', reason: undefined }),
      weight,
      priority,
      on,
      ...(spread && { [spread === 'one' ? 'onOne' : 'onEach']: true }),
      shards,
      after,
      schedule: trigger && describeSchedule(trigger),
    };
  }

  /** `info`, plus what the extensions report, which lists of tasks leave out. */
  async stat(): Promise<TaskInfo> {
    return extendReport(await this.info(), this.frontier.kv, extensions);
  }

  /** Whether URLs wait in its start key. */
  async hasPushed(): Promise<boolean> {
    const startKey = new StartKey(this.registry.redis, this.record.startKey);
    return (await startKey.hasEntries()) && this.registry.isFed(this.record);
  }

  async wait(onProgress?: (info: TaskInfo) => unknown): Promise<TaskInfo> {
    for (let polls = 0; ; await sleep(POLL_MS)) {
      if (polls++ % POLLS_PER_REPORT && !(await this.frontier.status()).ended) continue;
      const info = await this.info();
      if (info.done) {
        this.registry.rdbSaver.request();
        return info;
      }
      await onProgress?.(info);
    }
  }

  /** Totals over all runs, the busiest first. */
  async breakdown(): Promise<{ routes: BreakdownRow[]; hosts: BreakdownRow[] }> {
    const { partitions } = this.frontier;
    const [routes, hosts] = await Promise.all([readBreakdown(partitions, 'route'), readBreakdown(partitions, 'host')]);
    return { routes: routes.slice(0, MAX_ROWS), hosts: hosts.slice(0, MAX_ROWS) };
  }
}
