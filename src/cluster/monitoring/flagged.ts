import { TaskGone } from '../../store/task-gone.js';
import { type TaskInfo, TaskView } from '../client/task-view.js';
import type { Registry } from '../registry/registry.js';

/** Each costs one read of Redis. */
const NEWEST_READ = 200;

/** The tasks whose latest run has a warning, newest first, among the newest tasks and those that have a schedule. */
export async function flaggedTasks(registry: Registry): Promise<TaskInfo[]> {
  const [newest, triggers] = await Promise.all([registry.newest(NEWEST_READ), registry.scheduleStore.triggers('all')]);
  const older = triggers.filter(({ id }) => id < (newest.at(-1)?.id ?? 0)).sort((a, b) => b.id - a.id);
  const records = [...newest, ...(await Promise.all(older.map(({ id }) => registry.find(id))))];
  const flagged = records.map(async (record) => {
    try {
      const view = record && new TaskView(registry, record);
      return view && (await view.frontier.status()).warnings.length ? [await view.info()] : [];
    } catch (error) {
      if (error instanceof TaskGone) return [];
      throw error;
    }
  });
  return (await Promise.all(flagged)).flat();
}
