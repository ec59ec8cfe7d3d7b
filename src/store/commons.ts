import type { Gate } from './gate/gate.js';
import type { Shelf } from './shelf/shelf.js';

/** What all tasks share. */
export interface Commons {
  gate: Gate;
  shelf: Shelf;
  /** Holds the response cache, which must outlast the process. */
  cache: Pick<Shelf, 'get' | 'set'>;
}
