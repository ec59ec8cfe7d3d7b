import { type Incidents, sumIncidents } from '../../store/incidents.js';
import type { BloomLayout, FilterFill } from '../bloom.js';
import type { FrontierRules, Status } from '../frontier.js';
import { type RunState, toStatus } from '../run-state.js';
import { decodeList, type Partition } from './partition.js';
import { mergeSinks } from './partitioned-outbox.js';
import { type MemoryPressure, QUEUED_WHEN_SHORT } from './space.js';

/** One partition, as `lua/include/partition-status.lua` reports it. */
export interface PartitionState {
  state: RunState & {
    /** Changes with each command, start and end. */
    version: number;
    rules: FrontierRules;
    sizes: Record<'task' | 'run' | 'skipped', number>;
    blooms: { task?: BloomLayout; run?: BloomLayout };
    /** How many pages of each route are pending. */
    byRoute?: Record<string, number>;
    /** See `lua/include/forget.lua`. */
    forgetting?: 'followed' | 'more';
    /** The items of all partitions go through its item stage. */
    gathers?: true;
    space?: { pressure: MemoryPressure };
  };
  failed: number;
  gone: number;
  /** The JSON of an `Incident`: the items of its run that sinks have refused. */
  refusals?: string;
  tooDeep: number;
  /** The run's early warnings, each as JSON. Only the leader has any. */
  warnings?: string[];
  idle: boolean;
}

/** Reads the leader first: once the leader says that the run has ended, the other partitions' counts are final. */
export async function readStates([leader, ...others]: readonly [Partition, ...Partition[]]): Promise<PartitionState[]> {
  const read = (partition: Partition): Promise<PartitionState> => partition.run('status', {});
  return [await read(leader), ...(await Promise.all(others.map(read)))];
}

/** A task has one only if no partition that has work is getting on with it. */
function mergeErrorStreaks(parts: PartitionState[]): Status['errorStreak'] {
  const streaks = parts.filter(({ state }) => state.pending > 0).map(({ state }) => state.errorStreak);
  if (!streaks[0] || !streaks.every((streak) => streak !== undefined)) return undefined;
  return { attempts: streaks.reduce((sum, { attempts }) => sum + attempts, 0), error: streaks[0].error };
}

/** What the partitions have noted of one run. */
export function mergeIncidents(
  parts: (Pick<RunState, 'failedBy' | 'incidents'> & Pick<PartitionState, 'refusals'>)[],
): Record<'failedBy' | 'incidents', Incidents> {
  const refused = parts.map(({ refusals }) => (refusals ? { refusedItems: JSON.parse(refusals) } : undefined));
  return {
    failedBy: sumIncidents(parts.map(({ failedBy }) => failedBy)),
    incidents: sumIncidents([...parts.map(({ incidents }) => incidents), ...refused]),
  };
}

export function mergeStatus(parts: PartitionState[]): Status {
  const leader = (parts[0] as PartitionState).state;
  const total = (count: (part: PartitionState) => number): number => parts.reduce((sum, part) => sum + count(part), 0);
  const progress = (name: 'pages' | 'items' | 'failures'): number =>
    total(({ state }) => (state.run === leader.run ? state.progress[name] : 0));
  const whole = {
    ...leader,
    ...mergeIncidents(parts.flatMap(({ state, refusals }) => (state.run === leader.run ? { ...state, refusals } : []))),
    pending: total(({ state }) => state.pending),
    leased: total(({ state }) => state.leased),
    progress: { pages: progress('pages'), items: progress('items'), failures: progress('failures') },
    errorStreak: parts.length > 1 ? mergeErrorStreaks(parts) : leader.errorStreak,
    sinks: parts.length > 1 ? mergeSinks(parts.map(({ state }) => state.sinks)) : leader.sinks,
  };
  const filters = (['task', 'run'] as const).flatMap((scope): FilterFill[] => {
    const capacity = leader.blooms[scope]?.capacity;
    const count = total(({ state }) => state.sizes[scope]);
    return capacity ? [{ setting: scope === 'task' ? 'dedupe' : 'listDedupe', count, capacity }] : [];
  });
  const counts = {
    failed: total(({ failed }) => failed),
    gone: total(({ gone }) => gone),
    tooDeep: total(({ tooDeep }) => tooDeep),
  };
  const status = toStatus(whole, counts, decodeList(parts[0]?.warnings ?? []), leader.rules);
  const isShort = parts.some(({ state }) => state.phase === 'running' && state.space?.pressure);
  if (isShort && status.queued + (status.parked ?? 0) >= QUEUED_WHEN_SHORT) status.intakeClosed = true;
  return { ...status, ...(filters.length && { filters }) };
}
