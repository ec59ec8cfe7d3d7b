// These functions run inside the page, from their source text, so each must stand alone.
import type { Entries } from '../../session/login-storage.js';
import type { viewDatabases } from './database-view.js';
import type { LoginMessage, OnWrite, StoragePlan, StorageWrite } from './plan.js';
import type { viewWebStorage } from './web-storage-view.js';

type Installer = ((plan: StoragePlan) => void) & { plan?: StoragePlan; writes?: Map<string, StorageWrite> };
export interface StorageGlobals {
  __crawlClusterStorage?: Installer;
  __crawlClusterLogin?(message: LoginMessage): Promise<Entries>;
}

/** Runs first in every document. It changes nothing until `installViews` follows, unless the document is a popup's. */
export function defineViews(webStorageView: typeof viewWebStorage, databaseView: typeof viewDatabases): void {
  const tell = async (message: LoginMessage): Promise<Entries> =>
    (globalThis as StorageGlobals).__crawlClusterLogin?.(message) ?? {};
  const install: Installer = (plan) => {
    // A page may give this name to a variable of its own.
    const { origin } = globalThis;
    const own = plan.origins[origin];
    // A page may read this, so it holds nothing of another origin.
    install.plan = { ...plan, origins: { [origin]: own } };
    const onWrite: OnWrite = (place, encode) => {
      const id = own && JSON.stringify([origin, ...place]);
      if (id && own.loginIds.includes(id)) void tell({ write: id, value: encode() });
    };
    const databases = databaseView(plan, onWrite);
    const webStorage = webStorageView(plan, onWrite);
    install.writes = webStorage.writes;
    if (!own) return;
    const apply = (entries: Entries): Promise<unknown> =>
      Promise.allSettled(
        Object.entries(entries).map(async ([id, value]) => {
          const [, area, name, store, key] = JSON.parse(id);
          return area === 'indexedDB' ? databases.put(name, store, key, value) : webStorage.put(area, name, value);
        }),
      );
    if (webStorage.begin()) void apply(own.entries);
    if (own.loginIds.length && navigator.locks) shareLocks(apply);
  };

  /** Makes a Web Lock hold across browsers, and shows its holder what the last one stored. */
  function shareLocks(apply: (entries: Entries) => Promise<unknown>): void {
    const { request } = LockManager.prototype;
    LockManager.prototype.request = function (this: LockManager, ...args: unknown[]) {
      const work = args.pop() as (lock: Lock | null) => unknown;
      const shared = async (lock: Lock | null): Promise<unknown> => {
        if (lock?.mode !== 'exclusive') return work(lock);
        try {
          await apply(await tell({ lock: lock.name }));
          return await work(lock);
        } finally {
          void tell({ unlock: lock.name });
        }
      };
      return Reflect.apply(request, this, [...args, shared]);
    };
  }

  Object.defineProperty(globalThis, '__crawlClusterStorage', { value: install });
  try {
    const plan = (opener as StorageGlobals | null)?.__crawlClusterStorage?.plan;
    if (plan) install(plan);
  } catch {
    // The opener is of another origin.
  }
}

export function installViews(plan: StoragePlan): void {
  (globalThis as StorageGlobals).__crawlClusterStorage?.(plan);
}
