import { type CommitRequest, MAX_OUTPUT_SIZE, type Stats } from '../frontier.js';
import { luaJson, type Partition } from './partition.js';
import { partitionOf, splitByPartition } from './routing.js';

/** A commit may allocate a chunk of a Bloom filter, which takes up to a millisecond. */
const MAX_BATCH = 48;

interface Waiting {
  request: object;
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

/** Sends the commits of one turn of the event loop in one script, which halves Redis's work for each. */
export class CommitBatcher {
  readonly #waiting: Waiting[] = [];
  readonly #outputs: string[] = [];
  #size = 0;

  constructor(private readonly partition: Partition) {}

  commit(request: CommitRequest): Promise<boolean> {
    return new Promise((resolve, reject) => {
      if (!this.#waiting.length) setImmediate(() => this.#send());
      const lease = { id: request.lease.id, token: request.lease.token };
      this.#waiting.push({
        request: { ...request, lease, stats: undefined, ...this.#outputFields(request) },
        stats: request.stats ?? {},
        resolve,
        reject,
      });
      if (this.#size >= MAX_OUTPUT_SIZE || this.#waiting.length >= MAX_BATCH) this.#send();
    });
  }

  #outputFields(request: CommitRequest): object {
    if (request.result !== 'done') return {};
    const { index, count } = this.partition;
    const { entries, items, rejects, page, landedOn } = request;
    const target = landedOn === undefined || count === 1 ? index : partitionOf(landedOn, count);
    const { first, deferred } = splitByPartition({ entries, items, rejects, page }, target, count);
    // Lua counts from 1, and ARGV[1] is the input.
    const addArgument = (json: string): number => this.#outputs.push(json) + 1;
    const emptied = { entries: undefined, items: undefined, rejects: undefined };
    // Only the partition of the redirect's target knows whether that page is done, so the whole output goes there.
    if (target !== index) {
      const redirect = { to: target, argument: addArgument(luaJson({ ...first, rest: deferred })) };
      return { ...emptied, redirect, deferredItems: items?.length };
    }
    this.#size += (first.entries?.length ?? 0) + (first.items?.length ?? 0);
    return {
      ...emptied,
      ...first,
      pageDeferred: (page && (items?.length ?? 0) > MAX_OUTPUT_SIZE) || undefined,
      deferredItems: (items?.length ?? 0) - (first.items?.length ?? 0) || undefined,
      rest: deferred.length ? deferred.map(({ to, parcel: json }) => ({ to, argument: addArgument(json) })) : undefined,
    };
  }

  #send(): void {
    const batch = this.#waiting.splice(0);
    this.#size = 0;
    if (!batch.length) return;
    const commits = batch.map(({ request }) => request);
    const own = batch.map(({ stats }) => stats);
    this.partition
      .run<boolean[]>('commit', { commits, stats: sumStats(own) }, ...this.#outputs.splice(0), luaJson(own))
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
