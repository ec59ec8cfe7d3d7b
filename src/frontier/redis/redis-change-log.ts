import type { StreamEntry } from '../../store/read-batches.js';
import type { ChangeLog } from '../review.js';
import type { Partition } from './partition.js';

/** Reads what `lua/stage.lua` wrote. */
export class RedisChangeLog implements ChangeLog {
  constructor(private readonly partition: Partition) {}

  read(after = '0-0', limit: number): Promise<StreamEntry[]> {
    return this.partition.entries('changes', after, limit);
  }

  /** Newest first: those that come `before` a cursor, or with none, those `upTo` one. */
  async readBack({ before, upTo = '+' }: { before?: string; upTo?: string }, limit: number): Promise<StreamEntry[]> {
    const end = before ? `(${before}` : upTo;
    const messages = await this.partition.redis.xrevrange(this.partition.key('changes'), end, '-', 'COUNT', limit);
    return messages.map(([cursor, [, json = '']]) => ({ cursor, json }));
  }

  /** A binary search over the stream's ids, each taken as one number. */
  async findStart(run: number): Promise<string | undefined> {
    const { redis } = this.partition;
    const key = this.partition.key('changes');
    const [last] = await redis.xrevrange(key, '+', '-', 'COUNT', 1);
    if (!last) return undefined;
    let [low, high] = [0n, parseStreamId(last[0])];
    while (low < high) {
      const middle = (low + high) / 2n;
      const [next] = await redis.xrange(key, `(${toStreamId(middle)}`, '+', 'COUNT', 1);
      if (next && readRun(next[1][1]) < run) low = parseStreamId(next[0]);
      else high = middle;
    }
    return toStreamId(low);
  }
}

const SEQUENCES = 2n ** 24n;
const toStreamId = (number: bigint): string => `${number / SEQUENCES}-${number % SEQUENCES}`;
const readRun = (json = ''): number => Number(/"run":(\d+)/.exec(json)?.[1]);

function parseStreamId(id: string): bigint {
  const [ms = '0', sequence = '0'] = id.split('-');
  return BigInt(ms) * SEQUENCES + BigInt(sequence);
}
