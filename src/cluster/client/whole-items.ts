// Checks that keep a part of a task's items from being taken for all of them.
import { isUntakenType } from '../../frontier/redis/redis-item-outbox.js';
import { OWN_DESTINATION, type StoredItem } from '../../store/item-outbox.js';
import { InputError } from '../../util/errors.js';
import type { ItemQuery } from './cluster.js';
import type { TaskReader } from './task-reader.js';

const MAX_TYPES_SHOWN = 20;

/**
 * The items of a query. Throws at their end if the task has items, and none is of the type that was asked for.
 * `option` is what the user calls the type.
 */
export function itemsOfKnownType(reader: TaskReader, query: ItemQuery, option: string): AsyncIterable<StoredItem[]> {
  return ofKnownType((each) => reader.items(each), query, { owner: `task ${reader.view.record.id}`, option });
}

/** The same for any `owner` of items, such as a state folder. */
export async function* ofKnownType(
  read: (query: ItemQuery) => AsyncIterable<StoredItem[]>,
  query: ItemQuery,
  { owner, option }: { owner: string; option: string },
): AsyncIterable<StoredItem[]> {
  let found = false;
  for await (const batch of read(query)) {
    found = true;
    yield batch;
  }
  if (found || query.type === undefined) return;
  const types = new Set<string>();
  for await (const batch of read({ held: query.held, current: query.current }))
    for (const { type } of batch) types.add(type);
  if (!types.size || types.has(query.type)) return;
  const names = [...types].sort().map((type) => JSON.stringify(type));
  const more = names.length > MAX_TYPES_SHOWN ? ` and ${names.length - MAX_TYPES_SHOWN} more` : '';
  throw new InputError(
    `${owner} has no item of type ${JSON.stringify(query.type)}; give ${option} one of its types: ` +
      names.slice(0, MAX_TYPES_SHOWN).join(', ') +
      more,
  );
}

/** Whether a list is of a type that the sinks leave in Redis. */
export async function isLeftBySinks({ view }: TaskReader, { type }: ItemQuery): Promise<boolean> {
  return type !== undefined && isUntakenType(view.frontier.partitions, type);
}

/** How many items a list may lack, because sinks have taken them out of Redis. It may read them all. */
export async function countTaken(reader: TaskReader, query: ItemQuery): Promise<number> {
  if (query.current || reader.view.record.keptAll || (await isLeftBySinks(reader, query))) return 0;
  const { stats } = await reader.view.info();
  const delivering = Object.keys(stats).filter((stat) => /^sink\/.*\/delivered$/s.test(stat));
  if (!delivering.length) return 0;
  let left = 0;
  for await (const batch of reader.items()) left += batch.length;
  // Items with their own destination leave Redis one by one. If only those were delivered, all the others remain.
  const restIsWhole = left > 0 && delivering.every((stat) => stat === `sink/${OWN_DESTINATION}/delivered`);
  return restIsWhole ? 0 : Math.max(0, Number(stats.item_scraped_count ?? 0) - left);
}
