import { isAborted } from '../../frontier/frontier.js';
import { readStates, statusOfAll } from '../../frontier/redis/status.js';
import { TaskGone } from '../../store/task-gone.js';
import type { Registry } from '../registry/registry.js';
import { StartKey } from '../registry/start-key.js';
import type { TaskRecord } from '../registry/task-record.js';
import { isReleasable } from '../scheduling/dependencies.js';

/** The work of one task that a worker could do now. Of a paused task, that is only what its sinks lack. */
export interface Backlog {
  id: number;
  name: string;
  running: boolean;
  queued: number;
  inFlight: number;
  /** Those that are queued or in flight, by their route's mode. */
  pages: Record<'browser' | 'static' | 'auto', number>;
  pushed: number;
  sinkBacklog: number;
  /** Its schedule or its parents call for a run, which only a worker can start. */
  due: boolean;
}

interface Leads {
  pushed: number;
  blocked: boolean;
  fired: boolean;
}

/** Reads only the tasks that may have work, so those that have finished cost nothing but a look at their start key. */
export async function backlogOf(registry: Registry): Promise<Backlog[]> {
  const { scheduleStore, redis } = registry;
  // In the order in which work moves, so that none slips between two reads.
  const [feeds, firings, starts] = await Promise.all([
    registry.feeds(),
    scheduleStore.firings('due'),
    scheduleStore.blocked(),
  ]);
  const sizes = await Promise.all(feeds.map(async ([key, id]) => [id, await new StartKey(redis, key).size()] as const));
  const pushed = new Map(sizes.filter(([, size]) => size > 0));
  const fired = new Set(firings.map(({ id }) => id));
  const blocked = new Set(starts.map(({ id }) => id));
  const ids = new Set([...pushed.keys(), ...fired, ...blocked, ...(await registry.activeIds())]);
  const backlogs = [...ids].map(async (id) => {
    const record = await registry.find(id);
    const leads = { pushed: pushed.get(id) ?? 0, blocked: blocked.has(id), fired: fired.has(id) };
    try {
      return record ? [await backlogOfTask(registry, record, leads)] : [];
    } catch (error) {
      if (error instanceof TaskGone) return [];
      throw error;
    }
  });
  return (await Promise.all(backlogs)).flat();
}

async function backlogOfTask(registry: Registry, record: TaskRecord, leads: Leads): Promise<Backlog> {
  const parts = await readStates(registry.frontierOf(record).partitions);
  const status = statusOfAll(parts);
  const running = status.state === 'running';
  const paused = status.state === 'paused';
  const aborted = isAborted(status);
  const pages = { browser: 0, static: 0, auto: 0 };
  for (const [route, count] of running ? parts.flatMap(({ state }) => Object.entries(state.byRoute ?? {})) : []) {
    const mode = record.routeModes?.[route];
    if (mode) pages[mode] += count;
  }
  return {
    id: record.id,
    name: record.name,
    running,
    queued: running ? status.queued : 0,
    inFlight: running ? status.inFlight : 0,
    pages,
    pushed: paused || aborted || leads.blocked ? 0 : leads.pushed,
    sinkBacklog: aborted ? 0 : Object.values(status.sinks).reduce((sum, { backlog }) => sum + backlog, 0),
    due: !paused && !running && (leads.blocked ? await isReleasable(registry, record) : leads.fired),
  };
}
