import type { Command } from 'commander';
import type { Frontier } from '../frontier/frontier.js';
import { MemoryFrontier } from '../frontier/memory/memory-frontier.js';
import { readStateFolder } from '../frontier/memory/state-folder.js';
import { withClient } from './with-client.js';

export const STATE_OPTION = ['--state <folder>', 'read the folder of "run --state" in place of a task'] as const;

/** Opens the task that a command names, or else the folder of its `--state`, for the length of `use`. */
export async function withFrontier(command: Command, use: (frontier: Frontier) => Promise<void>): Promise<void> {
  const [[id], { state }] = [command.processedArgs, command.opts<{ state?: string }>()];
  if ((id === undefined) === (state === undefined)) command.error("error: give either a task's id or --state");
  if (state === undefined) return withClient(command, async (client) => use((await client.view(id)).frontier));
  return use(await readFrontier(state));
}

/** What a `--state` folder holds. Nothing is written back. */
export async function readFrontier(state: string): Promise<Frontier> {
  return new MemoryFrontier({ order: 'priority', hostConcurrency: 0, seeded: false }, await readStateFolder(state));
}
