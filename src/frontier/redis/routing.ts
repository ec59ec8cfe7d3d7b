import type { Entry } from '../../store/entry.js';
import { isFetched, PARCEL_SIZE, type Parcel } from '../frontier.js';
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

export function splitParcel({ entries = [], items = [], rejects = [] }: Parcel): Parcel[] {
  const parcels: Parcel[] = [];
  for (let start = 0; start < Math.max(entries.length, items.length, rejects.length); start += PARCEL_SIZE) {
    const part = <Member>(list: Member[]): Member[] => list.slice(start, start + PARCEL_SIZE);
    parcels.push({ entries: part(entries), items: part(items), rejects: part(rejects) });
  }
  return parcels;
}

/** Divides a parcel into what partition `here` opens at once and what it ships. Items and jobs stay with it. */
export function route(whole: Parcel, here: number, partitions: number): { first: Parcel; rest: Shipment[] } {
  const entries = Array.from({ length: partitions }, (): Entry[] => []);
  for (const entry of whole.entries ?? []) {
    entries[partitions > 1 && isFetched(entry) ? partitionOf(entry.id, partitions) : here]?.push(entry);
  }
  const [first = {}, ...own] = splitParcel({ ...whole, entries: entries[here] });
  const rest = entries.flatMap((theirs, to) =>
    (to === here ? own : splitParcel({ entries: theirs })).map((parcel) => ({ to, parcel: luaJson(parcel) })),
  );
  return { first, rest };
}
