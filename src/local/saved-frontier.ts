import type { Frontier } from '../frontier/frontier.js';
import { MemoryFrontier } from '../frontier/memory/memory-frontier.js';
import { readStateFolder } from '../frontier/memory/state-folder.js';

/** What `run --state` has kept in a folder, to be read. */
export async function savedFrontier(folder: string): Promise<Frontier> {
  return new MemoryFrontier({ order: 'priority', hostConcurrency: 0, seeded: false }, await readStateFolder(folder));
}
