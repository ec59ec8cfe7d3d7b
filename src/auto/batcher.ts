import { type Guess, nameBatch } from '../frontier/guesses.js';
import type { Way } from './decision.js';

const BATCH_SIZES = { first: 20, growth: 1.5, max: 200 };
/** In an app each page is guarded by itself, and a check costs as much as ten of them. */
const BATCH_SIZES_IN_APP = { first: 40, growth: 2.5, max: 400 };

/** A page's place among those that one spot check decides on. */
export interface Place extends Pick<Guess, 'batch' | 'place'> {
  way: Way;
  isLast: boolean;
}

/** Puts the pages that one process takes a faster way into batches, which grow as trust does. */
export class Batcher {
  #open: { batch: string; size: number; taken: number } | undefined;

  /** Call it as a page begins. If a site changes, a page that began earlier then vouches for no later one. */
  takePlace(way: Way, host: string): Place {
    const { first, growth, max } = way === 'app' ? BATCH_SIZES_IN_APP : BATCH_SIZES;
    const open = (size: number) => ({ batch: nameBatch(host), size, taken: 0 });
    this.#open ??= open(first);
    const { batch, size } = this.#open;
    const place = ++this.#open.taken;
    if (place === size) this.#open = open(Math.min(max, Math.round(growth * size)));
    return { way, batch, place, isLast: place === size };
  }
}
