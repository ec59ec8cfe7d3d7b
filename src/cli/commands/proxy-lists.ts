import type { Command } from 'commander';
import { print, printJson, table } from '../terminal.js';
import { withClient } from '../with-client.js';

export function addProxyLists(program: Command): void {
  program
    .command('proxy-lists')
    .description(`show the cluster's proxy lists; "set --proxy-list" creates one`)
    .option('--remove <name>', 'remove this list first')
    .action(({ remove }: { remove?: string }, command: Command) =>
      withClient(command, async (client, { json }) => {
        if (remove !== undefined) await client.removeProxyList(remove);
        const lists = await client.proxyLists();
        const rows = Object.entries(lists).map(([name, urls]) => [name, urls.length, urls[0] ?? '']);
        return json ? printJson(lists) : print(table([['NAME', 'PROXIES', 'FIRST'], ...rows]));
      }),
    );
}
