import type { Entry } from '../../store/entry.js';
import { MAX_OUTPUT_SIZE, type PageOutput } from '../frontier.js';
import { isFetched } from '../queue-names.js';
import { luaJson } from './partition.js';

/** A part of an output that partition `to` applies later. It may be stored as JSON, so its names are fixed. */
export interface DeferredOutput {
  to: number;
  /** The output as JSON, which the sending script does not decode. */
  parcel: string;
}

/** Uses the leading digits of the id, because the filters use the last ones. */
export function pickPartition(id: string, partitions: number): number {
  return Number(id.slice(0, 9)) % partitions;
}

/** A page's note goes with its last items, since it must be applied after them all. `from` goes with any items. */
export function splitOutput({ entries = [], items = [], rejects = [], page, from }: PageOutput): PageOutput[] {
  const parts: PageOutput[] = [];
  for (let start = 0; start < Math.max(entries.length, items.length, rejects.length); start += MAX_OUTPUT_SIZE) {
    const slice = <Member>(list: Member[]): Member[] => list.slice(start, start + MAX_OUTPUT_SIZE);
    const hasLastItems = start > 0 && start < items.length && items.length <= start + MAX_OUTPUT_SIZE;
    const part: PageOutput = { entries: slice(entries), items: slice(items), rejects: slice(rejects) };
    if (start > 0 && start < items.length) part.from = from;
    parts.push(hasLastItems ? { ...part, page } : part);
  }
  return parts;
}

/**
 * Splits an output into the part that partition `here` applies at once, and the parts that are deferred. Each request
 * goes to the partition of its id. Items, invalid inputs and system requests stay in `here`.
 */
export function splitByPartition(
  output: PageOutput,
  here: number,
  partitions: number,
): { first: PageOutput; deferred: DeferredOutput[] } {
  const entries = Array.from({ length: partitions }, (): Entry[] => []);
  for (const entry of output.entries ?? []) {
    entries[partitions > 1 && isFetched(entry) ? pickPartition(entry.id, partitions) : here]?.push(entry);
  }
  const [first = {}, ...own] = splitOutput({ ...output, entries: entries[here] });
  const deferred = entries.flatMap((theirs, to) =>
    (to === here ? own : splitOutput({ entries: theirs })).map((part) => ({ to, parcel: luaJson(part) })),
  );
  return { first, deferred };
}
