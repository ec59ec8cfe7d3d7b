import type { Gate } from './host-limiter/host-limiter.js';
import type { Shelf } from './ttl-store/ttl-store.js';

/** What all tasks share. */
export interface Commons {
  gate: Gate;
  shelf: Shelf;
  /** Holds the response cache, which must outlast the process. */
  cache: Pick<Shelf, 'get' | 'set'>;
}
