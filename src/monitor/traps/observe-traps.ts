import type { Observer } from '../../engine/observers.js';
import type { Task } from '../../engine/task.js';
import type { WarnEarly } from '../early-warning.js';
import type { Trap } from './detector.js';
import { TrapWatch } from './trap-watch.js';

/** Gives a run a warning for each trap. */
export function observeTraps(task: Task, warn: WarnEarly): Observer {
  const watch = new TrapWatch(task.spider.ignoredParams, task.spider.secrets);
  // If this fails the trap is found again, and the end of the run sends any event that is missing.
  async function report(run: number, route: string, { check, subject, message }: Trap): Promise<void> {
    await warn(run, subject, { check, message, route });
    watch.settle({ check, subject });
  }
  return {
    advises: true,
    pageDone({ attempt, route, result, fetchedIn }) {
      const trap = fetchedIn === undefined && watch.check(attempt, result);
      return trap && report(attempt.lease.run, route.name, trap);
    },
  };
}
