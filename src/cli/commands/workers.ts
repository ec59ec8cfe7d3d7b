import type { Command } from 'commander';
import { print, printJson, say, table } from '../terminal.js';
import { clientAction } from '../with-client.js';

const megabytes = (bytes: number): string => `${Math.round(bytes / 2 ** 20)} MB`;

export function defineWorkers(command: Command): void {
  clientAction(command, async (client, { json }) => {
    const workers = await client.workers();
    if (json) return printJson(workers);
    if (!workers.length) return say('no worker is alive; start one with "crawl-cluster worker"');
    const rows = workers.map(({ name, processes, browsers, browserSlots, concurrency, inFlight, load, ...use }) => [
      ...[name, processes, browsers, browserSlots, concurrency, inFlight],
      `${Math.round(load * 100)}%`,
      megabytes(use.memoryBytes),
      use.openBrowsers ? `${use.openBrowsers} open, ${megabytes(use.browserMemoryBytes)}` : 'none open',
    ]);
    return print(
      table([
        ['NAME', 'PROCESSES', 'BROWSERS', 'TABS', 'CONCURRENCY', 'IN FLIGHT', 'LOAD', 'MEMORY', 'CHROMIUM'],
        ...rows,
      ]),
    );
  });
}
