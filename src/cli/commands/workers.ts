import type { Command } from 'commander';
import { print, printJson, say, table } from '../terminal.js';
import { withClient } from '../with-client.js';

export function addWorkers(program: Command): void {
  const command = program.command('workers').description('list the live workers, with their load and memory');
  command.action(() =>
    withClient(command, async (client, { json }) => {
      const workers = await client.workers();
      if (json) return printJson(workers);
      if (!workers.length) return say('no worker is alive; start one with "crawl-cluster worker"');
      const rows = workers.map(({ name, processes, browsers, concurrency, inFlight, load, memoryBytes }) => [
        ...[name, processes, browsers, concurrency, inFlight],
        `${Math.round(load * 100)}%`,
        `${Math.round(memoryBytes / 2 ** 20)} MB`,
      ]);
      return print(table([['NAME', 'PROCESSES', 'BROWSERS', 'CONCURRENCY', 'IN FLIGHT', 'LOAD', 'MEMORY'], ...rows]));
    }),
  );
}
