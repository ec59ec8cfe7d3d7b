import { setTimeout as sleep } from 'node:timers/promises';
import type { Tab } from '../tab.js';
import type { Activity, ActivityReport, KnownWork } from './activity/activity.js';
import { trackActivity } from './activity/track-activity.js';
import { trackCalls } from './activity/track-calls.js';
import { trackTimers } from './activity/track-timers.js';
import { unlessNavigated } from './reader.js';
import type { Traffic } from './traffic.js';

export const ACTIVITY_KEY = 'crawl-cluster.activity';
export const ACTIVITY_SCRIPT = `(${trackActivity})(${JSON.stringify(ACTIVITY_KEY)}, [${trackTimers}, ${trackCalls}])`;
const LIMIT_MS = 5000;

/** How to wait for a page that already matches `waitFor`. */
export interface SettlePlan {
  known: KnownWork;
  /** How long it must also stand still. That covers what the tracker can't see, such as a web worker's answer. */
  quietMs: number;
}

/** Waits for a page's calls and timers to end, for 5 s at most. The tab must have had the activity script. */
export async function settle(
  tab: Tab,
  traffic: Traffic,
  { known, quietMs }: SettlePlan,
  deadline: number,
): Promise<ActivityReport> {
  const limit = Date.now() + Math.min(LIMIT_MS, (deadline - Date.now()) / 2);
  const idle = (): Promise<ActivityReport> => tab.call(reportWhenIdle, ACTIVITY_KEY, limit - Date.now(), known);
  const settled = async (): Promise<ActivityReport> => {
    const report = await idle();
    if (!quietMs) return report;
    await traffic.settle(quietMs, limit, (ms) => tab.call(makesNoChange, ACTIVITY_KEY, ms));
    return idle();
  };
  for (;;) {
    const report = await unlessNavigated(settled());
    if (report) return report;
    await sleep(10);
  }
}

// These two run inside the page.

async function reportWhenIdle(key: string, ms: number, known: KnownWork): Promise<ActivityReport> {
  const activity: Activity = Reflect.get(window, Symbol.for(key));
  await activity.idle(ms, known);
  return activity.report();
}

async function makesNoChange(key: string, ms: number): Promise<boolean> {
  const activity: Activity = Reflect.get(window, Symbol.for(key));
  const [before, end] = [activity.changes(), performance.now() + ms];
  while (activity.changes() === before && performance.now() < end) await activity.next(end - performance.now());
  return activity.changes() === before;
}
