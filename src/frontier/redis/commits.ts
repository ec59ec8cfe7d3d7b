import { type Outcome, PARCEL_SIZE, type Parcel } from '../frontier.js';
import { luaJson, type Partition } from './partition.js';

interface Waiting {
  outcome: Outcome & { rest?: string[] };
  resolve(applied: boolean): void;
  reject(error: unknown): void;
}

export function splitParcel({ entries = [], items = [], rejects = [] }: Parcel): Parcel[] {
  const parcels: Parcel[] = [];
  for (let start = 0; start < Math.max(1, entries.length, items.length, rejects.length); start += PARCEL_SIZE) {
    const part = <Member>(list: Member[]): Member[] => list.slice(start, start + PARCEL_SIZE);
    parcels.push({ entries: part(entries), items: part(items), rejects: part(rejects) });
  }
  return parcels;
}

/** Sends the outcomes of one turn of the event loop in one script, which halves Redis's work for each. */
export class Commits {
  #waiting: Waiting[] = [];
  #size = 0;

  constructor(private readonly partition: Partition) {}

  commit(outcome: Outcome): Promise<boolean> {
    const [first, ...rest] = splitParcel(outcome.result === 'done' ? outcome : {});
    return new Promise((resolve, reject) => {
      if (!this.#waiting.length) setImmediate(() => this.#send());
      this.#waiting.push({ outcome: { ...outcome, ...first, rest: rest.map(luaJson) }, resolve, reject });
      this.#size += 1 + (first?.entries?.length ?? 0) + (first?.items?.length ?? 0);
      if (this.#size >= PARCEL_SIZE) this.#send();
    });
  }

  #send(): void {
    const batch = this.#waiting.splice(0);
    this.#size = 0;
    if (!batch.length) return;
    const parcels: string[] = [];
    const outcomes = batch.map(({ outcome }) => ({
      ...outcome,
      lease: { id: outcome.lease.id, token: outcome.lease.token },
      // Lua counts from 1, and ARGV[1] is the input.
      rest: outcome.rest?.map((parcel) => parcels.push(parcel) + 1),
    }));
    this.partition.run<boolean[]>('commit', { outcomes }, ...parcels).then(
      (applied) => {
        for (const [index, { resolve }] of batch.entries()) resolve(applied[index] === true);
      },
      (error) => {
        for (const { reject } of batch) reject(error);
      },
    );
  }
}
