import type { State } from '../../frontier/frontier.js';
import type { Registry } from '../registry/registry.js';
import type { TaskRecord } from '../registry/task-record.js';
import { type TaskInfo, TaskView } from './task-view.js';
import { listTroubles } from './troubles.js';

const BATCH = 100;
/** A search that finds few tasks stops after this many, and says where to go on. */
const MAX_EXAMINED = 2000;

export interface TaskFilter {
  limit: number;
  /** The `next` of the page before. */
  after?: number;
  ids?: number[];
  spider?: string;
  state?: State;
  /** Words that must all be found in a task's id, name, params, state or troubles. */
  search?: string;
}

export interface TaskPage {
  /** Newest first. */
  found: { view: TaskView; task: TaskInfo }[];
  /** Absent on the last page. */
  next?: number;
}

function matches(task: TaskInfo, search: string): boolean {
  const troubles = listTroubles(task);
  const failures = task.failed > 0 || troubles.includes('failing') ? 'failed failures' : '';
  // The plural of a word finds what the word does.
  const words = [task.taskid, task.name, task.state, failures, ...troubles.map((trouble) => `${trouble}s`)];
  const text = [...words, ...Object.entries(task.params).map((param) => param.join('='))].join(' ').toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => word === `#${task.taskid}` || text.includes(word));
}

export async function searchTasks(registry: Registry, filter: TaskFilter): Promise<TaskPage> {
  const { limit, ids, spider, state, search } = filter;
  const examine = async (record: TaskRecord): Promise<TaskPage['found'][number] | undefined> => {
    if (record.name !== (spider ?? record.name)) return undefined;
    const view = new TaskView(registry, record);
    const task = await view.info();
    return task.state === (state ?? task.state) && (!search || matches(task, search)) ? { view, task } : undefined;
  };
  const given = ids && [...new Set(ids)].sort((a, b) => b - a);
  // One more than the limit tells whether there is a next page.
  const batch = spider || state || search ? BATCH : limit + 1;
  const found: TaskPage['found'] = [];
  let below = filter.after;
  for (let examined = 0; examined < MAX_EXAMINED; examined += batch) {
    const page =
      given?.filter((id) => id < (below ?? id + 1)).slice(0, batch) ?? (await registry.newestIds(batch, below));
    if (!page.length) return { found };
    found.push(...(await registry.visit(page, examine)));
    if (found.length > limit) return { found: found.slice(0, limit), next: found[limit - 1]?.task.taskid };
    below = page.at(-1);
  }
  return { found, next: below };
}
