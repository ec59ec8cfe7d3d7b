import type { HostLimiter } from './host-limiter/host-limiter.js';
import type { TtlStore } from './ttl-store/ttl-store.js';

/** What all tasks share. */
export interface SharedServices {
  hostLimiter: HostLimiter;
  ttlStore: TtlStore;
  /** Holds the response cache, which must outlast the process. */
  cache: Pick<TtlStore, 'get' | 'set'>;
}
