import type { TabSnapshot } from '../fetch/browser/page/snapshot.js';
import type { FetchPlan } from '../fetch/fetch-context.js';
import type { Lease, Stats } from '../frontier/frontier.js';
import type { ResolvedRoute } from '../spider/spider.js';
import { redacted } from '../util/redaction.js';
import { unpackRequest } from './stored-request.js';
import type { Task } from './task.js';

/** One attempt at a leased request. */
export interface Attempt {
  task: Task;
  lease: Lease;
  /** Aborted to end the attempt early. */
  control: AbortController;
  stats: Stats;
  /** Of its tab, if it failed in one. */
  snapshot?: Promise<TabSnapshot>;
}

/** Runs `work` on the attempt's trip, which is aborted when the route's time is up. */
export async function withTrip<Result>(
  { task, lease, control, stats }: Attempt,
  route: ResolvedRoute,
  work: (plan: FetchPlan) => Promise<Result>,
): Promise<Result> {
  const { url, site, referer, nonce } = unpackRequest(lease.data);
  const { timeoutMs } = route;
  const timer = setTimeout(() => control.abort(new Error(`timed out after ${timeoutMs} ms (timeoutMs)`)), timeoutMs);
  try {
    return await work({
      taskId: task.id,
      run: lease.run,
      spider: task.spider,
      route,
      site,
      referer,
      kv: task.frontier.kv,
      shared: task.shared,
      repeat: lease.attempts > 0 || nonce !== undefined,
      signal: control.signal,
      deadline: Date.now() + timeoutMs,
      renewDeadline: () => timer.refresh(),
      log: task.log.child({ route: route.name, url: redacted(url) }),
      count(stat, amount = 1) {
        stats[stat] = (stats[stat] ?? 0) + amount;
      },
      abort(error) {
        control.abort(error);
        throw error;
      },
      pauseTask: (reason) => task.frontier.control({ action: 'pause', reason }),
    });
  } finally {
    clearTimeout(timer);
  }
}
