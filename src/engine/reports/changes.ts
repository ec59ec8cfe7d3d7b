import type { RedisChangeLog } from '../../frontier/redis/redis-change-log.js';
import type { ChangeLog } from '../../frontier/review.js';
import { type ItemChange, parseChange } from '../../items/changes/change.js';
import type { ChangeKind } from '../../store/change.js';
import { type Line, readBatches, type StreamEntry } from '../../store/read-batches.js';

export interface ChangeFilter {
  run?: number;
  kind?: ChangeKind;
}

const keepMatching = (lines: Line<ItemChange>[], { run, kind }: ChangeFilter): Line<ItemChange>[] =>
  lines.filter(({ value }) => value.run === (run ?? value.run) && value.change === (kind ?? value.change));

function parseChanges(entries: StreamEntry[]): Line<ItemChange>[] {
  return entries.flatMap(({ cursor, json }) => {
    const value = parseChange(json);
    return value ? { cursor, value } : [];
  });
}

/** The changes that are kept, oldest first and in batches: all of them, or those of one run or kind. */
export async function* readChanges(
  log: ChangeLog,
  run?: number,
  { after, kind }: { after?: string; kind?: ChangeKind } = {},
): AsyncIterable<Line<ItemChange>[]> {
  const start = after ?? (run === undefined ? undefined : await log.findStart(run));
  for await (const entries of readBatches((cursor, limit) => log.read(cursor, limit), start)) {
    const lines = parseChanges(entries);
    const wanted = keepMatching(lines, { run, kind });
    if (wanted.length) yield wanted;
    if (lines.some(({ value }) => value.run > (run ?? value.run))) return;
  }
}

/** The latest `count` changes that match the filter, oldest first. */
export async function readLatestChanges(
  log: RedisChangeLog,
  filter: ChangeFilter,
  count: number,
): Promise<Line<ItemChange>[]> {
  const { run } = filter;
  const end = run === undefined ? undefined : await log.findStart(run + 1);
  const found: Line<ItemChange>[] = [];
  for await (const entries of readBatches((before, limit) => log.readBack({ before, upTo: end }, limit))) {
    const lines = parseChanges(entries);
    found.push(...keepMatching(lines, filter));
    if (found.length >= count || lines.some(({ value }) => value.run < (run ?? value.run))) break;
  }
  return found.slice(0, count).reverse();
}
