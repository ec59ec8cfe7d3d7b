import { succeedsWithin } from '../../util/async.js';

/** How long the running attempts may take to end by themselves. */
const DRAIN_MS = 5000;
const REQUEUE_WITHIN_MS = 3000;
/** Ordinary work goes first in a new process, or quarantined requests that keep killing it would have it to themselves. */
const FIRST_PAUSE_MS = 1000;
const PAUSE_MS = { least: 500, most: 10_000 };

interface OrdinaryWork {
  /** Resolves when no claim is under way and nothing that was claimed is left. */
  drained(): Promise<unknown>;
  requeueAll(): void;
  resume(): void;
}

/** Empties a process for work that may kill it, so that a crash is that work's own. */
export class ExclusiveRunner {
  #waiting = 0;
  #last: Promise<unknown> = Promise.resolve();
  #pausedUntil = Date.now() + FIRST_PAUSE_MS;

  constructor(private readonly ordinary: OrdinaryWork) {}

  /** While this holds, no ordinary work is claimed. */
  get wanted(): boolean {
    return this.#waiting > 0;
  }

  /** Whether ordinary work has had its turn, which is about as long as the last one took from it. */
  get due(): boolean {
    return !this.wanted && Date.now() >= this.#pausedUntil;
  }

  /** Resolves when the exclusive work that has been asked for so far has ended. */
  get idle(): Promise<unknown> {
    return this.#last;
  }

  /** Waits a while for the running attempts. `work` calls `requeueOthers` for the rest, once it has something to run. */
  run<Result>(work: (requeueOthers: () => Promise<unknown>) => Promise<Result>): Promise<Result> {
    this.#waiting++;
    const result = this.#last.then(async () => {
      const began = Date.now();
      try {
        await succeedsWithin(DRAIN_MS, this.ordinary.drained());
        return await work(() => {
          this.ordinary.requeueAll();
          return succeedsWithin(REQUEUE_WITHIN_MS, this.ordinary.drained());
        });
      } finally {
        this.#pausedUntil = Date.now() + Math.min(PAUSE_MS.most, Math.max(PAUSE_MS.least, Date.now() - began));
        this.#waiting--;
        this.ordinary.resume();
      }
    });
    this.#last = result.catch(() => {});
    return result;
  }
}
