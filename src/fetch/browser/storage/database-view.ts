import type { LoginDatabase } from '../../session/login-databases.js';
import type { OnWrite, StoragePlan } from './plan.js';

/**
 * Runs inside a page or a worker, from its source text. The real names of a request's databases start with its number.
 * Those with no number are the login's, of which a request gets copies when it first uses IndexedDB.
 */
export function viewDatabases({ request, oldestRequest, isPrivate, origins }: StoragePlan, onWrite?: OnWrite) {
  const prefix = isPrivate ? `request ${request}:` : '';
  const loginDatabases = origins[origin]?.databases ?? [];
  const factory = IDBFactory.prototype;
  const { open, deleteDatabase, databases } = factory;
  const finish = <Result>(work: IDBRequest<Result>): Promise<Result> =>
    new Promise((resolve, reject) => Object.assign(work, { onsuccess: () => resolve(work.result), onerror: reject }));
  let beginning: Promise<unknown> | undefined;

  /** Requests to open a database are served in order, so the page's own come after the copy. */
  function begin(): Promise<unknown> {
    beginning ??= Promise.allSettled(isPrivate ? [dropOld(), ...loginDatabases.map(copy)] : []);
    return beginning;
  }

  async function dropOld(): Promise<void> {
    for (const { name = '' } of await databases.call(indexedDB))
      if (Number(/^request (\d+):/.exec(name)?.[1]) < oldestRequest) deleteDatabase.call(indexedDB, name);
  }

  async function copy({ name, version, stores }: LoginDatabase): Promise<void> {
    const opening = open.call(indexedDB, prefix + name, version);
    opening.onupgradeneeded = () => Promise.allSettled(stores.map((store) => copyStore(name, store, opening.result)));
    (await finish(opening)).close();
  }

  async function copyStore(from: string, schema: LoginDatabase['stores'][number], to: IDBDatabase): Promise<void> {
    const { name, keyPath, keyPathArray, autoIncrement, indexes } = schema;
    const store = to.createObjectStore(name, { keyPath: keyPathArray ?? keyPath, autoIncrement });
    for (const index of indexes) store.createIndex(index.name, index.keyPathArray ?? index.keyPath ?? '', index);
    let isRead = false;
    let [keys, values]: [IDBValidKey[], unknown[]] = [[], []];
    finish(open.call(indexedDB, from))
      .then(async (database) => {
        const original = database.transaction(name).objectStore(name);
        [keys, values] = await Promise.all([finish(original.getAllKeys()), finish(original.getAll())]);
        database.close();
      })
      .finally(() => {
        isRead = true;
      });
    // A transaction ends as soon as it has no request.
    while (!isRead) await finish(store.count());
    for (const [at, value] of values.entries()) store.put(value, store.keyPath === null ? keys[at] : undefined);
  }

  for (const method of ['open', 'deleteDatabase'] as const) {
    factory[method] = new Proxy(factory[method], {
      apply(target, receiver, [name, ...rest]) {
        void begin();
        return Reflect.apply(target, receiver, [prefix + name, ...rest]);
      },
    });
  }
  factory.databases = async () => {
    await begin();
    const own = (await databases.call(indexedDB)).filter(({ name }) => name?.startsWith(prefix));
    return own.map(({ name, version }) => ({ name: name?.slice(prefix.length), version }));
  };
  const realName = Object.getOwnPropertyDescriptor(IDBDatabase.prototype, 'name')?.get as () => string;
  Object.defineProperty(IDBDatabase.prototype, 'name', {
    get() {
      return realName.call(this).slice(prefix.length);
    },
  });

  function encodeDates(this: Record<string, unknown>, key: string, value: unknown): unknown {
    return this[key] instanceof Date ? { $date: value } : value;
  }
  let quietPut: IDBObjectStore['put'];
  if (onWrite && loginDatabases.length) {
    quietPut = IDBObjectStore.prototype.put;
    for (const method of ['put', 'add'] as const) {
      IDBObjectStore.prototype[method] = new Proxy(IDBObjectStore.prototype[method], {
        apply(target, store: IDBObjectStore, args) {
          const writing: IDBRequest = Reflect.apply(target, store, args);
          const place = ['indexedDB', store.transaction.db.name, store.name];
          const encode = (): string => JSON.stringify(args[0] ?? null, encodeDates);
          // A copy is made while its database is upgraded, and is no news.
          if (store.transaction.mode === 'readwrite')
            writing.addEventListener('success', () => onWrite([...place, writing.result], encode));
          return writing;
        },
      });
    }
  }

  return {
    async put(name: string, storeName: string, key: IDBValidKey, json: string): Promise<void> {
      const database = await finish(indexedDB.open(name));
      const value = JSON.parse(json, (_, member) => (member?.$date ? new Date(member.$date) : member));
      try {
        const store = database.transaction(storeName, 'readwrite').objectStore(storeName);
        await finish(quietPut.call(store, value, store.keyPath === null ? key : undefined));
      } finally {
        database.close();
      }
    },
  };
}
