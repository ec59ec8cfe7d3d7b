import type { Partition } from './partition.js';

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
