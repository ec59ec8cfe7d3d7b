import type { Task } from './task.js';

/**
 * A request that has begun is reckoned to hold its slot this much longer. Without that, the task that is behind
 * would take every free slot at once, and the shares would swing instead of settling.
 */
const OUTLOOK_MS = 500;

/** What one task has had of a set of slots. */
export class Share {
  running = 0;
  /** Whether it took all that it was last offered. Only then does it earn credit for the time it waits. */
  wanting = false;
  /** Slot time divided by weight, up to `#at`. */
  #used = 0;
  #at = performance.now();

  constructor(public task: Task) {}

  get priority(): number {
    return this.task.standing?.priority ?? 0;
  }

  get #weight(): number {
    return this.task.standing?.weight ?? 1;
  }

  get used(): number {
    const now = performance.now();
    this.#used += (this.running * (now - this.#at)) / this.#weight;
    this.#at = now;
    return this.#used;
  }

  /** What it would have used, if it were given `more` slots and then one. The lowest bid wins. */
  bid(more = 0): number {
    return this.used + ((this.running + more + 0.5) * OUTLOOK_MS) / this.#weight;
  }

  catchUpTo(used: number): void {
    this.#used = Math.max(this.used, used);
  }

  async occupy(work: () => Promise<void>): Promise<void> {
    this.#change(1);
    await work().finally(() => this.#change(-1));
  }

  #change(slots: number): void {
    this.#used = this.used;
    this.running += slots;
  }
}

/** Weighted fair queueing on slot time, within each priority. */
export class Fairness {
  /** What the task that was served last had used, by priority. A newcomer starts there, with no credit and no debt. */
  readonly #clocks = new Map<number, number>();

  /** The task whose turn it is, and how many of the free slots are its due. */
  choose<Own extends Share>(due: Own[], free: number): { share: Own; slots: number } | undefined {
    const priority = Math.max(...due.map((share) => share.priority));
    const rivals = due.filter((share) => share.priority === priority);
    const clock = this.#clocks.get(priority) ?? 0;
    for (const share of rivals) if (!share.wanting) share.catchUpTo(clock);
    const [first, next] = rivals.map((share) => ({ share, bid: share.bid() })).sort((a, b) => a.bid - b.bid);
    if (!first) return undefined;
    const { share } = first;
    this.#clocks.set(priority, Math.max(clock, share.used));
    let slots = next ? 1 : free;
    while (next && slots < free && share.bid(slots) <= next.bid) slots++;
    return { share, slots };
  }
}
