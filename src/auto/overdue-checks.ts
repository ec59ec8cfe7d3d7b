import type { Observer } from '../engine/observers.js';
import type { Frontier, Status } from '../frontier/frontier.js';
import { createSpotCheck } from '../frontier/guesses.js';

const LOOK_EVERY_MS = 10_000;

/** Queues the check of a batch that is slow to fill, or whose process has died, since its run may never end. */
export class OverdueChecks implements Observer {
  readonly advises = true;
  /** The batches that waited at the last look, and were not yet overdue. */
  #seen = new Set<string>();
  #lookAt = 0;

  constructor(private readonly frontier: Frontier) {}

  async statusRead({ state }: Status): Promise<void> {
    if (state !== 'running' || Date.now() < this.#lookAt) return;
    this.#lookAt = Date.now() + LOOK_EVERY_MS;
    const batches = await this.frontier.guesses.batches();
    const overdue = batches.filter((batch) => this.#seen.has(batch));
    this.#seen = new Set(batches.filter((batch) => !this.#seen.has(batch)));
    if (overdue.length) await this.frontier.add({ entries: overdue.map(createSpotCheck) });
  }
}
