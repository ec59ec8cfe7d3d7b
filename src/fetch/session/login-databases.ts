// Reads the IndexedDB part of Playwright's storage state, for which it has no types.

interface Keyed {
  name: string;
  keyPath?: string;
  keyPathArray?: string[];
}

interface StoreSchema extends Keyed {
  autoIncrement: boolean;
  indexes: (Keyed & IDBIndexParameters)[];
}

export interface LoginDatabase<Store = StoreSchema> {
  name: string;
  version: number;
  stores: Store[];
}

type SavedRecord = Partial<Record<'key' | 'keyEncoded' | 'value' | 'valueEncoded', unknown>>;
type SavedDatabase = LoginDatabase<StoreSchema & { records: SavedRecord[] }>;

/** An origin's databases without their records, and those records, each with its database, store and key. */
export function readDatabases({ indexedDB = [] }: { origin: string; indexedDB?: SavedDatabase[] }) {
  const found: { place: unknown[]; json: string }[] = [];
  const databases = indexedDB.map(({ name, version, stores }): LoginDatabase => {
    for (const store of stores) {
      for (const record of store.records) {
        const value = record.value ?? decode(record.valueEncoded);
        const key = record.key ?? decode(record.keyEncoded) ?? readKey(store, value);
        found.push({ place: [name, store.name, key], json: JSON.stringify(value ?? null) });
      }
    }
    return { name, version, stores: stores.map(({ records: _, ...schema }) => schema) };
  });
  return { databases, records: found };
}

function readKey({ keyPath = '', keyPathArray }: Keyed, value: unknown): unknown {
  const follow = (path: string): unknown => path.split('.').reduce((part, name) => Object(part)[name], value);
  return keyPathArray?.map(follow) ?? follow(keyPath);
}

/** Enough to find keys and tokens. An array is `['a', ...members]`, and an object is `['o', name, member, ...]`. */
function decode(encoded: unknown): unknown {
  if (!Array.isArray(encoded)) return encoded;
  const [kind, ...members] = encoded.map(decode);
  if (kind !== 'o') return members;
  return Object.fromEntries(members.flatMap((name, at) => (at % 2 ? [] : [[name, members[at + 1]]])));
}
