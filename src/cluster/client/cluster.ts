import type { HistoryQuery, HistoryRow } from '../../engine/reports/history.js';
import type { ItemChange } from '../../items/changes/change.js';
import type { Item } from '../../spider/context.js';
import type { FailedRequest } from '../../spider/settings/lifecycle.js';
import type { LogLine } from '../monitoring/log-line.js';
import type { WorkerInfo } from '../registry/fleet.js';
import type { ScheduleOptions } from '../scheduling/schedule.js';
import type { Changes, SubmitOptions } from '../submission/options.js';
import type { Gap } from './gaps.js';
import type { ScheduleInfo, TaskInfo } from './task-view.js';
import type { Workflow } from './workflow.js';

export interface Submitted {
  taskid: number;
  name: string;
  /** The Redis key that its start URLs can be pushed to. */
  startKey: string;
}

export interface ItemQuery {
  run?: number;
  type?: string;
  /** Keeps yielding new items until the run has ended. Sinks take none out of Redis before it is yielded. */
  follow?: boolean;
  /** Gives the items that are held now, in place of the others. It does not follow. */
  held?: boolean;
  /** Gives the latest version of each keyed item that is not removed. It does not follow, and has no `run`. */
  current?: boolean;
  /** An integer past 2^53 is a BigInt. `false` gives it as a rounded number. */
  bigint?: boolean;
}

/** What `release` or `discard` did. */
export interface Decided {
  /** The task's latest run at the time. */
  run: number;
  /** How many items were held, from all runs. */
  items: number;
}

export interface RefusedItem {
  sink: string;
  error: string;
  run: number;
  type: string;
  item: Item;
}

/** Submits, controls and reads the tasks of a cluster. A call that can't be done rejects with the cause and the fix. */
export interface Cluster {
  /** Makes a task of a spider's or a job's file. */
  submit(file: string, options?: SubmitOptions): Promise<Submitted>;
  /** Submits a graph of tasks, and returns them by step name. If one step is invalid, none is submitted. */
  workflow(steps: Workflow): Promise<Record<string, Submitted>>;
  /** Replaces a task's code. Its queue and filters stay. */
  update(id: number, file: string, changes?: Changes): Promise<Submitted>;
  set(id: number, changes: Changes): Promise<void>;
  /** Pushes to the task's start key: URLs, or objects in the form of pushed JSON. */
  push(id: number, entries: readonly (string | { url: string; [field: string]: unknown })[]): Promise<void>;

  stat(id: number): Promise<TaskInfo>;
  /** The newest tasks, newest first. */
  list(limit?: number): Promise<TaskInfo[]>;
  /** Resolves when the run has ended, no pushed URL is waiting, and the sinks hold every item. */
  wait(id: number, onProgress?: (task: TaskInfo) => unknown): Promise<TaskInfo>;
  /** The items that are in Redis. `gaps` says whether those are all. */
  items<Shape = Item>(id: number, query?: ItemQuery): AsyncIterable<Shape>;
  /** Why `items` would give only a part just now. It is empty if they are all there. */
  gaps(id: number, query?: Pick<ItemQuery, 'run' | 'type' | 'current'>): Promise<Gap[]>;
  /** What was added, changed and removed, oldest first: in one run, or in all that are kept. */
  changes<Shape = Item>(id: number, query?: { run?: number; bigint?: boolean }): AsyncIterable<ItemChange<Shape>>;
  /** The requests that failed, then the items that a sink refused. */
  failed(id: number, options?: { bigint?: boolean }): AsyncIterable<FailedRequest | RefusedItem>;
  /** The stored lines of the task's log from all workers, oldest first. `follow` continues until the run has ended. */
  logs(id: number, options?: { follow?: boolean }): AsyncIterable<LogLine>;
  history(id: number, query?: HistoryQuery): Promise<HistoryRow[]>;
  workers(): Promise<WorkerInfo[]>;

  /** Starts the next run, once the task's parents have finished. With `fresh`, it first forgets every page. */
  rerun(id: number, options?: { fresh?: boolean }): Promise<void>;
  /** Queues the failed requests again, and gives refused items to their sinks again. */
  retry(id: number): Promise<void>;
  /** Removes these URLs from the failed list. 'all' also removes rejected items. Resolves to the number removed. */
  dismiss(id: number, which: readonly string[] | 'all'): Promise<number>;
  /** Starts a run of the task's present code over its archive, with no request to the site. */
  reparse(id: number): Promise<void>;
  /**
   * Sends all held items to the sinks, and accepts the latest run, so that later runs are compared with it. With `run`,
   * this and `discard` reject unless that is the latest.
   */
  release(id: number, options?: { run?: number }): Promise<Decided>;
  /** Drops all held items. The next run fetches their pages again. */
  discard(id: number, options?: { run?: number }): Promise<Decided>;
  pause(id: number): Promise<void>;
  resume(id: number): Promise<void>;
  cancel(id: number): Promise<void>;
  delete(id: number): Promise<void>;

  /** Sets or replaces a task's schedule. */
  schedule(id: number, options: ScheduleOptions): Promise<ScheduleInfo>;
  unschedule(id: number): Promise<void>;
  schedules(): Promise<(ScheduleInfo & { taskid: number; name: string })[]>;

  setProxyList(name: string, urls: string[]): Promise<void>;
  removeProxyList(name: string): Promise<void>;
  /** The lists by name, with passwords hidden. */
  proxyLists(): Promise<Record<string, string[]>>;

  close(): void;
}
