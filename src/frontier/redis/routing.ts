import type { Entry } from '../../store/entry.js';
import { MAX_OUTPUT_SIZE, type PageOutput } from '../frontier.js';
import { isFetched } from '../queue-names.js';
import { luaJson } from './partition.js';

/** A parcel for partition `to`, as JSON that the sending script does not read. */
interface Shipment {
  to: number;
  parcel: string;
}

/** The leading digits, since the filters use the last ones. */
export function partitionOf(id: string, partitions: number): number {
  return Number(id.slice(0, 9)) % partitions;
}

export function splitOutput({ entries = [], items = [], rejects = [] }: PageOutput): PageOutput[] {
  const parcels: PageOutput[] = [];
  for (let start = 0; start < Math.max(entries.length, items.length, rejects.length); start += MAX_OUTPUT_SIZE) {
    const part = <Member>(list: Member[]): Member[] => list.slice(start, start + MAX_OUTPUT_SIZE);
    parcels.push({ entries: part(entries), items: part(items), rejects: part(rejects) });
  }
  return parcels;
}

/** Divides a parcel into what partition `here` opens at once and what it ships. Items and jobs stay with it. */
export function route(whole: PageOutput, here: number, partitions: number): { first: PageOutput; rest: Shipment[] } {
  const entries = Array.from({ length: partitions }, (): Entry[] => []);
  for (const entry of whole.entries ?? []) {
    entries[partitions > 1 && isFetched(entry) ? partitionOf(entry.id, partitions) : here]?.push(entry);
  }
  const [first = {}, ...own] = splitOutput({ ...whole, entries: entries[here] });
  const rest = entries.flatMap((theirs, to) =>
    (to === here ? own : splitOutput({ entries: theirs })).map((parcel) => ({ to, parcel: luaJson(parcel) })),
  );
  return { first, rest };
}
