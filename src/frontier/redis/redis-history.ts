import type { HistoryRow, Span } from '../history.js';
import { listOf, type Partition } from './partition.js';

/** Reads what `lua/include/history.lua` wrote, a period at a time, so that no command holds Redis up. */
export async function readHistory(partition: Partition, span: Span): Promise<HistoryRow[]> {
  const periods = listOf(await partition.run<string[]>('history', { span }));
  const rows = periods.map(async (period) =>
    Object.entries(await partition.redis.hgetall(partition.key(`history:${span}:${period}`))).map(([category, row]) => {
      const [fetched = 0, found = 0] = row.split(' ').map(Number);
      return { period: Number(period), category, fetched, new: found };
    }),
  );
  return (await Promise.all(rows)).flat();
}
