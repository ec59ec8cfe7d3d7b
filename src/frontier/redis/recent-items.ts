import type { StoredItem } from '../../store/item-outbox.js';
import { serialOf } from './coordination.js';
import type { Partition } from './partition.js';
import { itemOf } from './redis-item-outbox.js';

/** The newest items, newest first: from the outbox, and from the sample that `lua/deliver.lua` keeps of what left it. */
export async function readRecentItems(partitions: readonly Partition[], limit: number): Promise<StoredItem[]> {
  const newest = async (partition: Partition): Promise<StoredItem[]> => {
    const read = (stream: string) => partition.redis.xrevrange(partition.key(stream), '+', '-', 'COUNT', limit);
    // In the order in which an item moves. It may be in both.
    const messages = new Map((await Promise.all([read('items'), read('delivered')])).flat());
    return [...messages].map(itemOf).filter(({ only }) => !only);
  };
  const items = (await Promise.all(partitions.map(newest))).flat();
  return items.sort((a, b) => (serialOf(a.cursor) < serialOf(b.cursor) ? 1 : -1)).slice(0, limit);
}
