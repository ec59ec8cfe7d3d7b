import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Claim, Claimed, CommitRequest, Frontier, Lease } from '../../frontier/frontier.js';
import { Wakeup } from '../../util/wakeup.js';

/** Work that no thread's commit has queued, such as a sitemap's pages, is noticed within this time. */
const POLL_MS = 50;
/** A claim is answered by then, since the queues that its thread serves may have changed. */
const MAX_WAIT_MS = 1000;

/** One thread's claims and commits. */
type Seat = Pick<Frontier, 'claim' | 'commit'>;

interface WaitingClaim {
  claim: Claim;
  claimed: Claimed;
  /** The tokens of its thread's leases. */
  tokens: Set<string>;
  until: number;
  answer(claimed: Claimed): void;
}

/**
 * Deals a frontier's requests out to threads, one at a time, each to the thread that has the fewest. A host gives only a
 * few leases at once. If claims were answered as they came, one thread would take them all while the others stood idle.
 */
export class ClaimDealer {
  readonly #waiting = new Set<WaitingClaim>();
  readonly #wakeup = new Wakeup();
  #leased = 0;
  #closed = false;

  constructor(
    private readonly frontier: Seat,
    /** How many leases the threads may have between them just now. */
    private readonly capacity: () => number,
  ) {
    void this.#run();
  }

  addSeat(): Seat {
    const tokens = new Set<string>();
    return { claim: (claim) => this.#wait(claim, tokens), commit: (request) => this.#commit(request, tokens) };
  }

  /** From now on, claims get nothing. */
  close(): void {
    this.#closed = true;
    this.#wakeup.notify();
  }

  async #wait(claim: Claim, tokens: Set<string>): Promise<Claimed> {
    if (this.#closed) return { leases: [] };
    this.#wakeup.notify();
    return new Promise((answer) => {
      // The thread may ask again at once, since the wait is here.
      const claimed = { leases: [], readyInMs: 0 };
      this.#waiting.add({ claim, claimed, tokens, until: Date.now() + MAX_WAIT_MS, answer });
    });
  }

  #commit(request: CommitRequest, tokens: Set<string>): Promise<boolean> {
    if (tokens.delete(request.lease.token)) this.#leased--;
    this.#wakeup.notify();
    return this.frontier.commit(request);
  }

  async #run(): Promise<void> {
    while (!this.#closed) {
      await this.#wakeup.wait(await this.#deal());
      // Commits come in groups.
      await nextTurn();
    }
    for (const { answer } of this.#waiting) answer({ leases: [] });
  }

  /** Gives the time until it is worth dealing again. */
  async #deal(): Promise<number> {
    const wanting = [...this.#waiting];
    let waitMs = POLL_MS;
    while (this.#leased < this.capacity()) {
      const [next] = wanting.sort((a, b) => a.tokens.size - b.tokens.size);
      if (!next) break;
      const { leases, hasQuarantined, readyInMs = POLL_MS } = await this.frontier.claim({ ...next.claim, limit: 1 });
      waitMs = Math.min(waitMs, readyInMs);
      next.claimed.hasQuarantined = hasQuarantined;
      for (const lease of leases) this.#give(next, lease);
      if (!leases.length || next.claimed.leases.length === next.claim.limit) wanting.shift();
    }
    for (const waiting of this.#waiting) {
      if (!waiting.claimed.leases.length && Date.now() < waiting.until) continue;
      this.#waiting.delete(waiting);
      waiting.answer(waiting.claimed);
    }
    return waitMs;
  }

  #give({ claimed, tokens }: WaitingClaim, lease: Lease): void {
    claimed.leases.push(lease);
    tokens.add(lease.token);
    this.#leased++;
  }
}
