import type { StoredItem } from '../../store/item-outbox.js';
import type { HistoryRow, Span } from '../history.js';
import { sumStats } from './commit-batcher.js';
import { toSerial } from './coordination.js';
import { decodeList, type Partition } from './partition.js';
import { parseStoredItem } from './redis-item-outbox.js';

/** The totals of one route or host, over all runs. */
export interface BreakdownRow {
  name: string;
  pages: number;
  items: number;
  failures: number;
}

/** Reads what `lua/include/breakdown.lua` wrote. The busiest come first. */
export async function readBreakdown(partitions: readonly Partition[], by: 'route' | 'host'): Promise<BreakdownRow[]> {
  const totals = new Map<string, BreakdownRow>();
  const hashes = partitions.map((partition) => partition.redis.hgetall(partition.key(`breakdown:${by}`)));
  for (const [name, row] of (await Promise.all(hashes)).flatMap(Object.entries<string>)) {
    const [pages = 0, items = 0, failures = 0] = row.split(' ').map(Number);
    const sum = totals.get(name) ?? { pages: 0, items: 0, failures: 0 };
    totals.set(name, { name, pages: sum.pages + pages, items: sum.items + items, failures: sum.failures + failures });
  }
  const size = ({ pages, failures }: BreakdownRow): number => pages + failures;
  return [...totals.values()].sort((a, b) => size(b) - size(a) || a.name.localeCompare(b.name));
}

/** Reads what `lua/include/history.lua` wrote, a period at a time, so that no command holds Redis up. */
export async function readHistory(partition: Partition, span: Span): Promise<HistoryRow[]> {
  const periods = decodeList(await partition.run<string[]>('history', { span }));
  const rows = periods.map(async (period) =>
    Object.entries(await partition.redis.hgetall(partition.key(`history:${span}:${period}`))).map(([category, row]) => {
      const [fetched = 0, found = 0] = row.split(' ').map(Number);
      return { period: Number(period), category, fetched, new: found };
    }),
  );
  return (await Promise.all(rows)).flat();
}

/** The newest items, newest first: from the outbox, and from the sample that `lua/deliver.lua` keeps of what left it. */
export async function readRecentItems(partitions: readonly Partition[], limit: number): Promise<StoredItem[]> {
  const newest = async (partition: Partition): Promise<StoredItem[]> => {
    const read = (stream: string) => partition.redis.xrevrange(partition.key(stream), '+', '-', 'COUNT', limit);
    // In the order in which an item moves. It may be in both.
    const messages = new Map((await Promise.all([read('items'), read('delivered')])).flat());
    return [...messages].map(parseStoredItem).filter(({ only }) => !only);
  };
  const items = (await Promise.all(partitions.map(newest))).flat();
  return items.sort((a, b) => (toSerial(a.cursor) < toSerial(b.cursor) ? 1 : -1)).slice(0, limit);
}

/** How many requests wait to be tried again, and one of the hosts that are backing off. */
export async function readDelays(partitions: readonly Partition[]): Promise<{ retries: number; host?: string }> {
  const delayed = await Promise.all(partitions.map((each) => each.redis.zcard(each.key('delayed'))));
  const resting = await Promise.all(partitions.map((each) => each.redis.zrange(each.key('resting'), '0', '0')));
  return { retries: delayed.reduce((sum, count) => sum + count, 0), host: resting.flat()[0]?.split(' ')[0] };
}

/** `filters` is all that lets a later run fetch only what is new. */
export type TaskPart = 'queue' | 'items' | 'held' | 'failures' | 'filters' | 'changes';

/** An estimate of the bytes of Redis's memory that a task uses. */
export async function readUsage(partitions: readonly Partition[]): Promise<Record<TaskPart, number>> {
  const parts = await Promise.all(partitions.map((partition) => partition.run<Record<TaskPart, number>>('usage', {})));
  return sumStats(parts) as Record<TaskPart, number>;
}
