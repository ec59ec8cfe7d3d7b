import type { Command } from 'commander';
import type { Client } from '../../cluster/client/client.js';
import type { TaskInfo } from '../../cluster/client/task-view.js';
import { findObstacle } from '../../cluster/monitoring/wait-reason.js';
import { repairAdvice } from '../../frontier/repair-advice.js';
import { heldAdvice } from '../findings.js';
import { withTaskId } from '../flags.js';
import { Progress } from '../progress.js';
import { printJson, say } from '../terminal.js';
import { clientAction } from '../with-client.js';

/** How long a task must make no progress before a likely cause is shown. */
const STALLED_MS = 2000;

export function defineWait(command: Command): void {
  clientAction(withTaskId(command), async (client, { json }, id: number) => {
    const report = await waitFor(client, id);
    if (json) await printJson(report);
  });
}

/** Waits with progress on stderr, and sets the exit code by how the run ends. */
export async function waitFor(client: Client, id: number): Promise<TaskInfo> {
  const progress = new Progress();
  let [movedAt, pages] = [Date.now(), 0];
  const report = await client.wait(id, async (sofar) => {
    // One request in flight may be the one that reads the start URLs, and only waits.
    if (sofar.inFlight > 1 || sofar.progress.pages !== pages) movedAt = Date.now();
    pages = sofar.progress.pages;
    progress.update(sofar, await noticeOn(client, sofar, Date.now() - movedAt > STALLED_MS));
  });
  progress.finish(
    report,
    report.failed ? `"crawl-cluster failed ${id}" lists the failures` : undefined,
    heldAdvice(report),
  );
  const advice = repairAdvice(report, `--task ${id}`);
  if (advice) say(advice);
  return report;
}

/** A task that still moves is let be, unless it is plain that it will stop. */
async function noticeOn(client: Client, report: TaskInfo, stalled: boolean): Promise<string | undefined> {
  const { taskid, state, on, blocked } = report;
  const workers = await client.workers();
  const hasWorker = workers.some(({ name }) => name === (on ?? name));
  if (!stalled && hasWorker && !blocked && state !== 'paused') return undefined;
  return findObstacle(await client.view(taskid), report, { workers, store: await client.store() });
}
