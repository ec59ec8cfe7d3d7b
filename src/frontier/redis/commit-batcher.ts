import { type CommitRequest, type Done, MAX_OUTPUT_SIZE, type Stats } from '../frontier.js';
import { STAT } from '../messages.js';
import { type CommitOutput, prepareOutput, upload } from './commit-output.js';
import { luaJson, type Partition } from './partition.js';
import type { DeferredOutput } from './routing.js';
import type { BatchLink, SentLinks } from './sent-links.js';

/** A commit may allocate a chunk of a Bloom filter, which takes up to a millisecond. */
const MAX_BATCH = 48;

/**
 * - `kept`: applied, and its links will reach the queue;
 * - `applied`: applied, but it has no output, or the output may be dropped as another page's;
 * - `lost`: its lease was lost;
 * - `incomplete`: Redis lacks links that were left out or parts that were uploaded, so the commit must be sent again.
 */
type CommitOutcome = 'kept' | 'applied' | 'lost' | 'incomplete';

interface Waiting {
  request: object;
  counts: { stats: Stats; tally: Stats };
  /** Called before any later batch's reply is read. */
  settle(outcome: CommitOutcome, batch?: BatchLink): void;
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

  constructor(
    private readonly partition: Partition,
    private readonly sentLinks?: SentLinks,
  ) {}

  async commit(request: CommitRequest): Promise<boolean> {
    for (;;) {
      const outcome = await (request.result === 'done' ? this.#commitPage(request) : this.#add(request));
      if (outcome !== 'incomplete') return outcome !== 'lost';
    }
  }

  async #commitPage(page: CommitRequest & Done): Promise<CommitOutcome> {
    const request = this.sentLinks ? withoutSentLinks(page, this.sentLinks) : page;
    const output = prepareOutput(request, this.partition);
    if (!output.uploaded.length) return this.#add(request, output);
    // Redis could lose the links that were left out while the rest is being uploaded, so such a page goes whole.
    const whole = request === page ? output : prepareOutput(page, this.partition);
    await upload(this.partition, page.lease.token, whole.uploaded);
    return this.#add(page, whole);
  }

  #add(request: CommitRequest, output?: CommitOutput): Promise<CommitOutcome> {
    return new Promise((resolve, reject) => {
      if (!this.#waiting.length) setImmediate(() => this.#send());
      const lease = { id: request.lease.id, token: request.lease.token };
      const settle: Waiting['settle'] = (outcome, batch) => {
        if (batch && outcome === 'kept') this.sentLinks?.add(batch, (request as Done).entries ?? []);
        resolve(outcome);
      };
      const { stats = {}, tally = {}, ...result } = request;
      const counts = { stats, tally: request.result === 'done' && request.guess ? {} : tally };
      const sent = Object.assign(result, { lease }, output && this.#outputFields(output, lease.token));
      this.#waiting.push({ request: sent, counts, settle, reject });
      if (this.#size >= MAX_OUTPUT_SIZE || this.#waiting.length >= MAX_BATCH) this.#send();
    });
  }

  #outputFields({ fields, size, rest, uploaded, redirect }: CommitOutput, name: string): object {
    // Lua counts from 1, and ARGV[1] is the input.
    const asArgument = ({ to, parcel }: DeferredOutput): object => ({ to, argument: this.#outputs.push(parcel) + 1 });
    this.#size += size;
    return {
      rest: rest.length ? rest.map(asArgument) : undefined,
      redirect: redirect && asArgument(redirect),
      uploaded: uploaded.length ? { name, parts: uploaded.length } : undefined,
      ...fields,
    };
  }

  async #send(): Promise<void> {
    const { batch, outputs } = this.#take();
    if (!batch.length) return;
    const commits = batch.map(({ request }) => request);
    const own = batch.map(({ counts }) => counts);
    const [stats, tally] = [sumStats(own.map((each) => each.stats)), sumStats(own.map((each) => each.tally))];
    const links = this.sentLinks?.nextBatch();
    try {
      const input = { commits, stats, tally, links };
      const outcomes = await this.partition.run<CommitOutcome[] | false>('commit', input, ...outputs, luaJson(own));
      if (!outcomes && links && this.sentLinks?.forget(links)) {
        // Those that wait for the next batch have left links out too.
        for (const { settle } of this.#take().batch) settle('incomplete');
      }
      for (const [index, { settle }] of batch.entries()) settle((outcomes || [])[index] ?? 'incomplete', links);
    } catch (error) {
      for (const { reject } of batch) reject(error);
    }
  }

  #take(): { batch: Waiting[]; outputs: string[] } {
    this.#size = 0;
    return { batch: this.#waiting.splice(0), outputs: this.#outputs.splice(0) };
  }
}

function withoutSentLinks(page: CommitRequest & Done, sentLinks: SentLinks): CommitRequest & Done {
  const entries = sentLinks.unsent(page.entries ?? []);
  const repeats = (page.entries?.length ?? 0) - entries.length;
  if (!repeats) return page;
  const stats = { ...page.stats, [STAT.duplicate]: (page.stats?.[STAT.duplicate] ?? 0) + repeats };
  return { ...page, entries, stats };
}
