import { type HistoryQuery, type HistoryRow, historyOf } from '../engine/reports/history.js';
import { MemoryFrontier } from '../frontier/memory/memory-frontier.js';
import { readStateFolder } from '../frontier/memory/state-folder.js';

/** The history that `run --state` has kept in a folder. */
export async function localHistory(folder: string, query: HistoryQuery): Promise<HistoryRow[]> {
  const idle = { order: 'priority', hostConcurrency: 0, seeded: false } as const;
  return historyOf(new MemoryFrontier(idle, await readStateFolder(folder)), query);
}
