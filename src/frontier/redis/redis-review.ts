import type { RunReview } from '../review.js';
import { sumStats } from './commit-batcher.js';
import { readDepartures } from './failures.js';
import type { Partition } from './partition.js';
import type { RedisStage } from './stage/redis-stage.js';

const DOUBT_BATCH = 500;

export function openReview(partitions: readonly [Partition, ...Partition[]], stage: RedisStage): RunReview {
  return {
    tally: async () => sumStats(await Promise.all(partitions.map((each) => each.redis.hgetall(each.key('tally'))))),
    warn: (run, subject, warning) => partitions[0].run('warn', { run, subject, warning: JSON.stringify(warning) }),
    departures: (run) => readDepartures(partitions, run),
    async doubt(ids, error) {
      for (let from = 0; from < ids.length; from += DOUBT_BATCH) {
        const input = { ids: ids.slice(from, from + DOUBT_BATCH), error };
        await Promise.all(partitions.map((partition) => partition.run('doubt', input)));
      }
    },
    accept: (lease, listsComplete) => stage.accept(lease, listsComplete),
  };
}
