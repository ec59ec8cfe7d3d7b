import type { Frontier } from '../../frontier/frontier.js';
import { type Spider, slotsNeededBy } from '../../spider/spider.js';
import type { WorkerInfo } from '../registry/fleet.js';

/** Wraps a task's frontier, so that the engine sees only the work that belongs to this worker. */
export interface Placement {
  frontier: Frontier;
  /** Reacts to workers that joined or left. Returns whether it should be called again at once. */
  maintain(): Promise<boolean>;
}

export interface WorkerLookup {
  /** The name of this worker. */
  self: string;
  /** The names of the live workers that can run all of the task. */
  able(): Promise<Set<string>>;
}

export function canRun(worker: WorkerInfo, { job, routes }: Spider): boolean {
  return !!job || [...routes.values()].every((route) => worker[slotsNeededBy(route)] > 0);
}
