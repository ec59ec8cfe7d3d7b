import type { Entry } from '../../store/entry.js';
import { getOrCreate } from '../../util/maps.js';
import type { PageOutput, Stats } from '../frontier.js';
import type { Guess, WaitingGuess } from '../guesses.js';
import type { Table, Tables } from './tables.js';

export interface StoredGuess extends Omit<Guess, 'entries'> {
  run: number;
  entry: Entry;
  output: PageOutput;
  tally?: Stats;
}

const toKey = ({ batch, place }: StoredGuess): string => `${batch} ${place}`;

/** Stores the guesses that wait for a spot check. */
export class WaitingGuesses {
  readonly #rows: Table<StoredGuess>;
  readonly #byBatch = new Map<string, StoredGuess[]>();

  constructor(tables: Tables) {
    this.#rows = tables.table('guesses');
    for (const guess of this.#rows.values()) this.#index(guess);
  }

  batches(): string[] {
    return [...this.#byBatch.keys()];
  }

  add(guess: StoredGuess): void {
    this.#rows.set(toKey(guess), guess);
    this.#index(guess);
  }

  last(batch: string): WaitingGuess | undefined {
    const guess = this.#inOrder(batch).at(-1);
    if (!guess) return undefined;
    const { id, queue, depth, data } = guess.entry;
    return { id, queue, depth, data, place: guess.place, about: guess.about };
  }

  take(batch: string, upTo: number): StoredGuess[] {
    const guesses = this.#inOrder(batch);
    const taken = guesses.splice(0, guesses.findLastIndex(({ place }) => place <= upTo) + 1);
    for (const guess of taken) this.#rows.delete(toKey(guess));
    if (!guesses.length) this.#byBatch.delete(batch);
    return taken;
  }

  #index(guess: StoredGuess): void {
    getOrCreate(this.#byBatch, guess.batch, () => []).push(guess);
  }

  #inOrder(batch: string): StoredGuess[] {
    return this.#byBatch.get(batch)?.sort((a, b) => a.place - b.place) ?? [];
  }
}
