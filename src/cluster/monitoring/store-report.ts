import { readUsage, type TaskPart } from '../../frontier/redis/reports.js';
import { FILL } from '../../frontier/redis/space.js';
import { type MemoryUse, readMemoryUse } from '../../redis/memory.js';
import { shownBytes } from '../../util/bytes.js';
import type { Registry } from '../registry/registry.js';
import { key } from '../registry/scripts.js';
import { StartKey } from '../registry/start-key.js';
import type { TaskRecord } from '../registry/task-record.js';

const NEWEST_MEASURED = 1000;
const LARGEST_SHOWN = 5;
/** Measuring takes a script for each task, and the dashboard asks every second. */
const MEASURE_EVERY_MS = 5000;
const MS_KEPT_FOR_EACH_TASK = 50;
/** What Redis spends on a pushed URL that still waits in its start key. */
const PUSHED_BYTES = 80;
/** A task that uses less than this fraction of the memory is not the cause. */
const CAUSE_FRACTION = 0.1;

export interface TaskMemory {
  taskid: number;
  name: string;
  /** An estimate. */
  bytes: number;
  /** Its largest part. `backlog` is items that wait for a sink, and `pushed` is URLs that wait in its start key. */
  mostly: TaskPart | 'backlog' | 'pushed';
}

/** How full Redis is. On a Redis Cluster, that is its fullest master. */
export interface StoreReport extends Omit<MemoryUse, 'evictsExpiring'> {
  /** These three are there only while Redis is short of memory. */
  pressure?: 'nearly full' | 'full';
  /** The tasks that use the most, largest first. */
  tasks?: TaskMemory[];
  /** What that means, and what to do. */
  warning?: string;
}

const EFFECT = {
  'nearly full': 'workers prefer the work that frees memory',
  full: 'workers take only the work that frees memory, and nothing is lost',
};

const CAUSES: Record<TaskMemory['mostly'], [what: string, fix: (id: number) => string]> = {
  backlog: ['items that wait for a sink', (id) => `fix the sink that "crawl-cluster stat ${id}" shows as behind`],
  items: [
    'items',
    (id) => `give it a sink, or export them with "crawl-cluster items ${id} -o FILE" and delete the task`,
  ],
  held: [
    'held items',
    (id) =>
      `read them with "crawl-cluster items ${id} --held", then deliver them with "release ${id}" or drop them with "discard ${id}"`,
  ],
  queue: ['queued requests', () => 'narrow what it follows, or move to Kvrocks'],
  pushed: ['pushed URLs', () => 'push no more until it has taken them'],
  failures: ['failures', (id) => `clear them with "crawl-cluster retry ${id}" or "dismiss"`],
  filters: ['what it remembers of earlier pages', (id) => `delete it with "crawl-cluster delete ${id}" if it is done`],
  changes: ['tracked changes', () => 'keep changes for a shorter time'],
};

/** Says how full Redis is, which tasks use it, and what to do. */
export class StoreReporter {
  #largest: { tasks: Promise<TaskMemory[]>; until: number } | undefined;

  constructor(private readonly registry: Registry) {}

  /** Nothing if Redis has no limit. */
  async report(): Promise<StoreReport | undefined> {
    const memory = await readMemoryUse(this.registry.redis, key('absent'));
    if (!memory) return undefined;
    const { evictsExpiring, ...use } = memory;
    if (use.fill < (evictsExpiring ? 1 : FILL.nearlyFull)) return use;
    const pressure = use.fill < FILL.full ? 'nearly full' : 'full';
    const tasks = await this.#largestTasks();
    const { fill, usedBytes = 0, limitBytes } = use;
    const amount = limitBytes ? `, at ${Math.floor(100 * fill)}% of its ${shownBytes(limitBytes)}` : '';
    const warning = `Redis is ${pressure}${amount}: ${EFFECT[pressure]}. ${adviceOn(tasks[0], usedBytes)}`;
    return { ...use, pressure, tasks, warning };
  }

  #largestTasks(): Promise<TaskMemory[]> {
    if (this.#largest && Date.now() < this.#largest.until) return this.#largest.tasks;
    const tasks = measureTasks(this.registry).then((all) => {
      largest.until = Date.now() + Math.max(MEASURE_EVERY_MS, all.length * MS_KEPT_FOR_EACH_TASK);
      return all.sort((a, b) => b.bytes - a.bytes).slice(0, LARGEST_SHOWN);
    });
    const largest = { tasks, until: Date.now() + MEASURE_EVERY_MS };
    this.#largest = largest;
    return tasks;
  }
}

function adviceOn(largest: TaskMemory | undefined, usedBytes: number): string {
  if (!largest || largest.bytes < CAUSE_FRACTION * usedBytes) {
    return 'No one task uses much of it. Raise its maxmemory, delete old tasks, or look for other keys with "redis-cli --bigkeys"';
  }
  const { taskid, name, bytes, mostly } = largest;
  const [what, fix] = CAUSES[mostly];
  return `Task ${taskid} (${name}) uses about ${shownBytes(bytes)}, mostly for ${what}; ${fix(taskid)}, or raise Redis's maxmemory`;
}

/** The newest tasks, and any older one that is at work or has a schedule. */
async function measureTasks(registry: Registry): Promise<TaskMemory[]> {
  const [newest, active, triggers] = await Promise.all([
    registry.newestIds(NEWEST_MEASURED),
    registry.activeIds(),
    registry.scheduleStore.triggers('all'),
  ]);
  return registry.visit([...newest, ...active, ...triggers.map(({ id }) => id)], (record) => measure(registry, record));
}

async function measure(registry: Registry, record: TaskRecord): Promise<TaskMemory> {
  const frontier = registry.openFrontier(record);
  const [{ items, ...usage }, sinks, isFed] = await Promise.all([
    readUsage(frontier.partitions),
    frontier.items.sinks(),
    registry.isFed(record),
  ]);
  const waitForSink = !record.keepItems && Object.values(sinks).some(({ backlog }) => backlog > 0);
  const pushed = isFed ? PUSHED_BYTES * (await new StartKey(registry.redis, record.startKey).size()) : 0;
  const parts = Object.entries({ ...usage, [waitForSink ? 'backlog' : 'items']: items, pushed });
  const [mostly] = parts.reduce((largest, part) => (part[1] > largest[1] ? part : largest));
  const bytes = Math.round(parts.reduce((sum, [, size]) => sum + size, 0));
  return { taskid: record.id, name: record.name, bytes, mostly: mostly as TaskMemory['mostly'] };
}
