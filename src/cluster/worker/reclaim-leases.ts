import { TaskGone } from '../../store/task-gone.js';
import { storedLine } from '../monitoring/task-log.js';
import type { Registry } from '../registry/registry.js';
import type { ChildExit } from '../supervisor/protocol.js';

/** Ends a dead process's leases, recording why it died. If loading a spider killed it, that task fails. */
export async function reclaimLeases(
  registry: Registry,
  worker: string,
  { owner, cause, loading }: ChildExit,
): Promise<void> {
  const reclaimFromTask = async (id: number): Promise<void> => {
    const record = await registry.find(id);
    if (!record) return;
    const frontier = registry.frontierOf(record);
    const error = `its process ${cause}`;
    const leases = await frontier.leasesOf(owner);
    const ended = await Promise.all(leases.map((lease) => frontier.commit({ result: 'crashed', error, lease })));
    if (ended.includes(true)) {
      const fields = { requestsInHand: ended.filter(Boolean).length };
      const line = storedLine({ time: Date.now(), level: 'warn', worker, msg: `a process ${cause}`, fields });
      frontier.logs.appendLog([line]).catch(() => {});
    }
    if (loading?.exclusive && loading.taskId === id) {
      await frontier.control({ action: 'abort', reason: `while the spider was loading, ${error}` });
    }
  };
  for (const id of await registry.activeIds()) {
    await reclaimFromTask(id).catch((error) => {
      if (!(error instanceof TaskGone)) throw error;
    });
  }
}
