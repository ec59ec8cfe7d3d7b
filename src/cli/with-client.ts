import type { Command } from 'commander';
import * as api from '../authoring.js';
import { Client } from '../cluster/client.js';
import type { GlobalFlags } from './flags.js';
import { createLog } from './log.js';
import { redisSetting } from './saved-config.js';

/** Connects to the cluster that the flags name, for the length of `use`. */
export async function withClient(
  command: Command,
  use: (client: Client, flags: GlobalFlags) => Promise<unknown>,
): Promise<void> {
  const flags = command.optsWithGlobals<GlobalFlags>();
  const client = await Client.open(redisSetting(flags.redis).url, api, createLog(flags));
  try {
    await use(client, flags);
  } finally {
    client.close();
  }
}
