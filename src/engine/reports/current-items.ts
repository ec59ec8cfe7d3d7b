// The latest version of each keyed item that is not removed.
import type { Frontier } from '../../frontier/frontier.js';
import { STAT } from '../../frontier/messages.js';
import { hashContent } from '../../items/pipeline/item-key.js';
import { parseItem } from '../../items/pipeline/serialise.js';
import type { About } from '../../store/change.js';
import { batchSize, countBytes, type StoredItem } from '../../store/item-outbox.js';
import type { KeyedItem, KeyedItems } from '../../store/stage/keyed-items.js';
import { WrongState } from '../../util/errors.js';

type Store = Pick<Frontier, 'keyed' | 'items' | 'changes' | 'stats'>;

/** Small, since nothing is known yet of the items' size. */
const FIRST_BATCH = 10;
const AFRESH = 'and crawl again with --fresh';

/**
 * With `changes` the stage keeps each item, and they come in the order of their keys. Without, it keeps only a hash of
 * each, by which they are picked from the outbox, as `untracked`. Throws before the first batch if any is in neither place.
 */
export async function* readCurrentItems(store: Store): AsyncIterable<StoredItem[]> {
  const { kept, hashed } = await listKeys(store.keyed);
  if (!kept.length && !hashed.size) return await checkKeyed(store);
  const missing = new Set(hashed);
  for await (const _ of takeFromOutbox(store, missing));
  if (missing.size) {
    throw new WrongState(
      `${missing.size} of the current items were delivered and not kept; give the spider changes: true, ${AFRESH}`,
    );
  }
  for await (const rows of readRows(store.keyed, kept)) {
    yield rows.flatMap(([id, { known }]) => {
      if (!known) return [];
      const [type]: About = JSON.parse(known.about);
      return { id, cursor: id, type, run: known.run, json: known.json };
    });
  }
  for await (const batch of takeFromOutbox(store, hashed)) yield batch.map((item) => ({ ...item, untracked: true }));
  if (hashed.size) throw new WrongState('the sinks took items while they were being read; export them again');
}

/** The keys whose item is kept, in order, and the content hashes of the others. No item stays in memory. */
async function listKeys(keyed: KeyedItems): Promise<{ kept: string[]; hashed: Set<string> }> {
  const keys = new Set<string>();
  for await (const batch of keyed.keys()) for (const key of batch) keys.add(key);
  const kept: { key: string; name: string }[] = [];
  const hashed = new Set<string>();
  for await (const rows of readRows(keyed, [...keys])) {
    for (const [key, { known, content }] of rows) {
      const [type, values, ignore]: About = known ? JSON.parse(known.about) : [];
      // The item has changed since the spider last had `changes`. With `ignore`, the two hashes never agree.
      const isStale = content !== undefined && !ignore && content !== known?.hash;
      if (isStale) hashed.add(content);
      else if (known) kept.push({ key, name: [type, ...Object.values(values)].join('\t') });
    }
  }
  const { compare } = new Intl.Collator('en', { numeric: true });
  return { kept: kept.sort((a, b) => compare(a.name, b.name)).map(({ key }) => key), hashed };
}

async function* readRows(keyed: KeyedItems, keys: string[]): AsyncIterable<[string, KeyedItem][]> {
  for (let at = 0, size = FIRST_BATCH; at < keys.length; ) {
    const batch = keys.slice(at, at + size);
    const rows = await keyed.get(batch);
    yield batch.map((key, index) => [key, rows[index] ?? {}]);
    at += size;
    size = batchSize(rows.length, countBytes(rows.flatMap(({ known }) => known ?? [])));
  }
}

/** The items that have one of these content hashes. Each hash is deleted as its item is found. */
async function* takeFromOutbox({ items: outbox }: Store, hashes: Set<string>): AsyncIterable<StoredItem[]> {
  let after: string | undefined;
  for (let size = FIRST_BATCH; hashes.size; ) {
    const { items, cursor } = await outbox.read(after, size);
    if (!items.length) return;
    yield items.filter(({ type, json, only }) => !only && hashes.delete(hashContent(parseItem(json), type)));
    [after, size] = [cursor, batchSize(items.length, countBytes(items))];
  }
}

/** No keys mean no current items only if there were never any items, or all have been removed. */
async function checkKeyed(store: Store): Promise<void> {
  const [stats, changes] = await Promise.all([store.stats(), store.changes.read(undefined, 1)]);
  if (!stats[STAT.item] || changes.length) return;
  throw new WrongState(
    `no item has a key, so none is known to be current; give the spider changes: true and an itemKey that names a field of its items, ${AFRESH}`,
  );
}
