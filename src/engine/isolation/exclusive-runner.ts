import { succeedsWithin } from '../../util/async.js';

/** How long the work in hand may take to end by itself. */
const DRAIN_MS = 5000;
const HAND_BACK_WITHIN_MS = 3000;
/** Ordinary work goes first in a new process, or suspects that keep killing it would have it to themselves. */
const FIRST_REST_MS = 1000;
const REST_MS = { least: 500, most: 10_000 };

interface Crowd {
  /** Resolves when no claim is under way and nothing that was claimed is left. */
  drained(): Promise<unknown>;
  handBack(): void;
  resume(): void;
}

/** Empties a process for work that may kill it, so that a crash is that work's own. */
export class ExclusiveRunner {
  #waiting = 0;
  #last: Promise<unknown> = Promise.resolve();
  #restUntil = Date.now() + FIRST_REST_MS;

  constructor(private readonly crowd: Crowd) {}

  /** While this holds, no ordinary work is claimed. */
  get wanted(): boolean {
    return this.#waiting > 0;
  }

  /** Whether ordinary work has had its turn, which is about as long as the last one took from it. */
  get due(): boolean {
    return !this.wanted && Date.now() >= this.#restUntil;
  }

  get over(): Promise<unknown> {
    return this.#last;
  }

  /** `work` calls `clear` once it knows that it has something to run. That hands back whatever is still in hand. */
  run<Result>(work: (clear: () => Promise<unknown>) => Promise<Result>): Promise<Result> {
    this.#waiting++;
    const result = this.#last.then(async () => {
      const began = Date.now();
      try {
        await succeedsWithin(DRAIN_MS, this.crowd.drained());
        return await work(() => {
          this.crowd.handBack();
          return succeedsWithin(HAND_BACK_WITHIN_MS, this.crowd.drained());
        });
      } finally {
        this.#restUntil = Date.now() + Math.min(REST_MS.most, Math.max(REST_MS.least, Date.now() - began));
        this.#waiting--;
        this.crowd.resume();
      }
    });
    this.#last = result.catch(() => {});
    return result;
  }
}
