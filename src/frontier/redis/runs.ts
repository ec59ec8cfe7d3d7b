import type { Status } from '../frontier.js';
import { judgeRun, type Outcome, type RunFacts, withGone } from '../outcome.js';
import type { Warning } from '../review.js';
import { parseWarnings, type RunState } from '../run-state.js';
import { sumStats } from './commit-batcher.js';
import { decodeList, type Partition } from './partition.js';
import { mergeIncidents, mergeStatus, readStates } from './status.js';

type StoredRun = Pick<RunState, 'reason' | 'startedAt' | 'finishedAt' | 'verdict'> &
  Omit<RunFacts, 'sinks'> & {
    refusals?: string;
    earlyWarnings?: string[];
  };

/** What one run did. `failures` leaves out those that a `retry` of the run has fixed. */
export interface RunSummary extends Readonly<Status['progress']>, Outcome {
  run: number;
  state: RunState['phase'];
  /** Why it failed. */
  reason?: string;
  startedAt?: string;
  finishedAt?: string;
  warnings: Warning[];
}

const isoTime = (ms: number | undefined): string | undefined => (ms ? new Date(ms).toISOString() : undefined);

/** Reads what `save_run` in `lua/include/runs.lua` wrote, and the run that is going on. Newest first. */
export async function readRuns(partitions: readonly [Partition, ...Partition[]]): Promise<RunSummary[]> {
  const states = await readStates(partitions);
  const parts = await Promise.all(
    states.map(async ({ state, warnings }, index) => {
      const partition = partitions[index] as Partition;
      const stored = Object.entries(await partition.redis.hgetall(partition.key('runs')));
      const runs = new Map(stored.map(([run, json]): [number, StoredRun] => [Number(run), JSON.parse(json)]));
      if (state.phase === 'running' || (state.run > 0 && !runs.has(state.run))) {
        runs.set(state.run, { ...state, earlyWarnings: warnings });
      }
      const refusals = await partition.redis.hgetall(partition.key('refusals'));
      for (const [run, stored] of runs) stored.refusals = refusals[run];
      return runs;
    }),
  );
  const newestFirst = [...(parts[0] ?? [])].sort(([a], [b]) => b - a);
  const latest = mergeStatus(states);
  return newestFirst.map(([run, stored]) => {
    const { phase, reason, startedAt, finishedAt, verdict, earlyWarnings } = stored;
    const { pages = 0, items = 0, failures = 0 } = sumStats(parts.map((runs) => runs.get(run)?.progress ?? {}));
    const progress = { pages, items, failures };
    const noted = mergeIncidents(parts.flatMap((runs) => runs.get(run) ?? []));
    // Only the latest run may still wait for its sinks.
    const { complete, causes } =
      run === latest.run && phase === states[0]?.state.phase ? latest : judgeRun({ ...stored, ...noted, progress });
    return {
      run,
      state: phase,
      reason: phase === 'failed' ? reason : undefined,
      startedAt: isoTime(startedAt),
      finishedAt: isoTime(finishedAt),
      ...withGone(progress, noted.failedBy),
      complete,
      causes,
      warnings: parseWarnings(verdict, decodeList(earlyWarnings ?? [])),
    };
  });
}
