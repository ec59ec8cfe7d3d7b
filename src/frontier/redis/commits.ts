import { type CommitRequest, MAX_OUTPUT_SIZE, type Stats } from '../frontier.js';
import { luaJson, type Partition } from './partition.js';
import { partitionOf, route } from './routing.js';

/** Each may allocate a chunk of a Bloom filter, which takes up to a millisecond. */
const OUTCOMES_AT_ONCE = 48;

interface Waiting {
  outcome: object;
  stats: Stats;
  resolve(applied: boolean): void;
  reject(error: unknown): void;
}

export function sumStats(all: Record<string, number | string>[]): Stats {
  const total: Stats = {};
  for (const stats of all)
    for (const [name, value] of Object.entries(stats)) total[name] = (total[name] ?? 0) + Number(value);
  return total;
}

/** Sends the outcomes of one turn of the event loop in one script, which halves Redis's work for each. */
export class Commits {
  readonly #waiting: Waiting[] = [];
  readonly #parcels: string[] = [];
  #size = 0;

  constructor(private readonly partition: Partition) {}

  commit(outcome: CommitRequest): Promise<boolean> {
    return new Promise((resolve, reject) => {
      if (!this.#waiting.length) setImmediate(() => this.#send());
      const lease = { id: outcome.lease.id, token: outcome.lease.token };
      this.#waiting.push({
        outcome: { ...outcome, lease, stats: undefined, ...this.#effects(outcome) },
        stats: outcome.stats ?? {},
        resolve,
        reject,
      });
      if (this.#size >= MAX_OUTPUT_SIZE || this.#waiting.length >= OUTCOMES_AT_ONCE) this.#send();
    });
  }

  #effects(outcome: CommitRequest): object {
    if (outcome.result !== 'done') return {};
    const { index, count } = this.partition;
    const { entries, items, rejects, landedOn } = outcome;
    const judge = landedOn === undefined || count === 1 ? index : partitionOf(landedOn, count);
    const { first, rest } = route({ entries, items, rejects }, judge, count);
    // Lua counts from 1, and ARGV[1] is the input.
    const place = (parcel: string): number => this.#parcels.push(parcel) + 1;
    const emptied = { entries: undefined, items: undefined, rejects: undefined };
    // Only the partition of the page that a redirect led to knows whether that is done, so all goes there.
    if (judge !== index) {
      const elsewhere = { to: judge, place: place(luaJson({ ...first, rest })) };
      return { ...emptied, elsewhere, shippedItems: items?.length };
    }
    this.#size += (first.entries?.length ?? 0) + (first.items?.length ?? 0);
    return {
      ...emptied,
      ...first,
      shippedItems: (items?.length ?? 0) - (first.items?.length ?? 0) || undefined,
      rest: rest.length ? rest.map(({ to, parcel }) => ({ to, place: place(parcel) })) : undefined,
    };
  }

  #send(): void {
    const batch = this.#waiting.splice(0);
    this.#size = 0;
    if (!batch.length) return;
    const outcomes = batch.map(({ outcome }) => outcome);
    const own = batch.map(({ stats }) => stats);
    this.partition
      .run<boolean[]>('commit', { outcomes, stats: sumStats(own) }, ...this.#parcels.splice(0), luaJson(own))
      .then(
        (applied) => {
          for (const [index, { resolve }] of batch.entries()) resolve(applied[index] === true);
        },
        (error) => {
          for (const { reject } of batch) reject(error);
        },
      );
  }
}
