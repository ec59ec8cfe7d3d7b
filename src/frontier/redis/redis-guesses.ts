import type { Decision } from '../../store/stage/held-items.js';
import type { Guesses, WaitingGuess } from '../guesses.js';
import type { Partition } from './partition.js';

/** Each partition keeps the guesses of its own pages, so a batch may be spread over all. See `lua/guesses.lua`. */
export class RedisGuesses implements Guesses {
  constructor(
    private readonly partitions: readonly Partition[],
    /** Called when outputs have been applied. */
    private readonly passOn: () => void,
  ) {}

  batches(): Promise<string[]> {
    return listBatches(this.partitions);
  }

  async last(batch: string): Promise<WaitingGuess | undefined> {
    const lasts = await Promise.all(
      this.partitions.map((each) => each.run<WaitingGuess | false>('guesses', { batch })),
    );
    return lasts.filter((last) => last !== false).sort((a, b) => b.place - a.place)[0];
  }

  async decide(decision: Decision, batch: string, upTo: number): Promise<number> {
    let total = 0;
    for (const partition of this.partitions) {
      for (let more = true; more; ) {
        const step = await partition.run<{ decided: number; more: boolean }>('guesses', { decision, batch, upTo });
        total += step.decided;
        more = step.more;
        this.passOn();
      }
    }
    return total;
  }
}

export async function listBatches(partitions: readonly Partition[]): Promise<string[]> {
  const batches = await Promise.all(partitions.map((partition) => partition.redis.smembers(partition.key('batches'))));
  return [...new Set(batches.flat())];
}
