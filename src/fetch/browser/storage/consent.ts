import { LRUCache } from 'lru-cache';
import type { Entries } from '../../session/login-storage.js';
import type { BareTab } from '../bare-tab.js';
import type { StoragePlan } from './plan.js';

/** Every request is sent them all. */
const MAX_ORIGINS = 16;
/** A page may write other things while its banner is being declined. */
const CONSENT_KEY = /consent|cookie|gdpr|privacy|cmp/i;

/** The answers to cookie banners that a context's sites keep in web storage. Without them, each page would ask again. */
export class Consent {
  readonly #byOrigin = new LRUCache<string, Entries>({ max: MAX_ORIGINS });

  /** Keeps the answer that the tab's page stores during `decline`. */
  async keep<Result>(tab: BareTab, decline: () => Promise<Result>): Promise<Result> {
    // A page that is reloading can't be read, and then the next one is asked again.
    const read = (): Promise<Entries> => tab.call(readWebStorage).catch(() => ({}));
    const before = await read();
    const result = await decline();
    for (const [id, value] of Object.entries(await read())) {
      const [origin, , key] = JSON.parse(id);
      if (value !== before[id] && CONSENT_KEY.test(key))
        this.#byOrigin.set(origin, { ...this.#byOrigin.get(origin), [id]: value });
    }
    return result;
  }

  addTo(origins: StoragePlan['origins']): StoragePlan['origins'] {
    const added = [...this.#byOrigin].map(([origin, entries]) => {
      const login = origins[origin];
      return [origin, { loginIds: [], databases: [], ...login, entries: { ...entries, ...login?.entries } }];
    });
    return { ...origins, ...Object.fromEntries(added) };
  }
}

/** Runs inside the page, from its source text. */
function readWebStorage(): Entries {
  const entries = (['localStorage', 'sessionStorage'] as const).flatMap((area) =>
    Object.entries(window[area]).map(([key, value]) => [JSON.stringify([location.origin, area, key]), value]),
  );
  return Object.fromEntries(entries);
}
