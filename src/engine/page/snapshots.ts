import { takeSnapshot } from '../../fetch/browser/page/snapshot.js';
import type { Tab } from '../../fetch/browser/tab.js';
import type { FetchContext } from '../../fetch/fetch-context.js';
import type { AttemptResult } from '../../frontier/frontier.js';
import { redacted } from '../../util/redaction.js';
import type { Attempt } from '../attempt.js';
import { isFinal } from '../retry-policy.js';
import { unpackRequest } from '../stored-request.js';
import type { Task } from '../task.js';

/** For each task in one process. A store keeps no more, and a crawl in which every page fails must not be slowed. */
const QUOTA = { snapshots: 20, ms: 60_000 };

const takenAt = new WeakMap<Task, number[]>();

/** Begins a snapshot of a tab, if its failure is the request's last. */
export function examineTab(
  attempt: Attempt,
  tab: Tab,
  context: FetchContext,
  error: unknown,
): Promise<unknown> | undefined {
  const { task } = attempt;
  if (!task.keepSnapshot || !isFinal(error, attempt)) return undefined;
  const recent = (takenAt.get(task) ?? []).filter((time) => time > Date.now() - QUOTA.ms);
  const taking = recent.length < QUOTA.snapshots ? takeSnapshot(tab, context) : undefined;
  if (!taking) return undefined;
  takenAt.set(task, [...recent, Date.now()]);
  attempt.snapshot = taking;
  return taking;
}

/** Waits for the attempt's snapshot, but not for the store. */
export async function keepSnapshot({ task, lease, snapshot }: Attempt, verdict: AttemptResult): Promise<void> {
  if (verdict.result !== 'failed') return;
  const parts = await snapshot;
  if (!parts?.html) return;
  task.keepSnapshot?.({ id: lease.id, url: redacted(unpackRequest(lease.data).url), error: verdict.error, ...parts });
}
