import type { Command } from 'commander';
import { withTaskId } from '../flags.js';
import { printJson, say } from '../terminal.js';
import { withClient } from '../with-client.js';

export function defineDismiss(command: Command): void {
  withTaskId(command)
    .argument('[urls...]', 'as "failed" prints them')
    .option('--all', 'every entry, and every item that a sink refused')
    .action((id: number, urls: string[], { all = false }) => {
      if (all === urls.length > 0) command.error('give either the URLs to dismiss or --all', { exitCode: 2 });
      return withClient(command, async (client, { json }) => {
        const dismissed = await client.dismiss(id, all ? 'all' : urls);
        return json ? printJson({ taskid: id, dismissed }) : say(`task ${id}: ${dismissed} dismissed`);
      });
    });
}
