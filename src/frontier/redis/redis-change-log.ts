import type { ChangeLog } from '../review.js';
import type { Partition } from './partition.js';

/** Reads what `lua/include/changes.lua` wrote. */
export class RedisChangeLog implements ChangeLog {
  constructor(private readonly partition: Partition) {}

  async read(after = '0-0', limit: number): ReturnType<ChangeLog['read']> {
    const messages = await this.partition.redis.xrange(this.partition.key('changes'), `(${after}`, '+', 'COUNT', limit);
    return { changes: messages.map(([, fields]) => fields[1] ?? ''), cursor: messages.at(-1)?.[0] ?? after };
  }

  /** Newest first. */
  async latest(limit: number): Promise<string[]> {
    const messages = await this.partition.redis.xrevrange(this.partition.key('changes'), '+', '-', 'COUNT', limit);
    return messages.map(([, fields]) => fields[1] ?? '');
  }

  /** A binary search over the stream's ids, each taken as one number. */
  async startOf(run: number): Promise<string | undefined> {
    const { redis } = this.partition;
    const key = this.partition.key('changes');
    const [last] = await redis.xrevrange(key, '+', '-', 'COUNT', 1);
    if (!last) return undefined;
    let [low, high] = [0n, numberOf(last[0])];
    while (low < high) {
      const middle = (low + high) / 2n;
      const [next] = await redis.xrange(key, `(${idOf(middle)}`, '+', 'COUNT', 1);
      if (next && runOf(next[1][1]) < run) low = numberOf(next[0]);
      else high = middle;
    }
    return idOf(low);
  }
}

const SEQUENCES = 2n ** 24n;
const idOf = (number: bigint): string => `${number / SEQUENCES}-${number % SEQUENCES}`;
const runOf = (json = ''): number => Number(/"run":(\d+)/.exec(json)?.[1]);

function numberOf(id: string): bigint {
  const [ms = '0', sequence = '0'] = id.split('-');
  return BigInt(ms) * SEQUENCES + BigInt(sequence);
}
