import type { Command } from 'commander';
import type { GlobalFlags } from '../flags.js';
import { print, printJson, table } from '../terminal.js';
import { clientAction } from '../with-client.js';

export function defineProxyLists(command: Command): void {
  command.option('--remove <name>', 'remove this list first');
  clientAction(command, async (client, { json, remove }: GlobalFlags & { remove?: string }) => {
    if (remove !== undefined) await client.removeProxyList(remove);
    const lists = await client.proxyLists();
    const rows = Object.entries(lists).map(([name, urls]) => [name, urls.length, urls[0] ?? '']);
    return json ? printJson(lists) : print(table([['NAME', 'PROXIES', 'FIRST'], ...rows]));
  });
}
