import type { Command } from 'commander';
import type { Client } from '../../cluster/client/client.js';
import { taskArgument } from '../flags.js';
import { printJson, say } from '../terminal.js';
import { withClient } from '../with-client.js';
import { waitFor } from './wait.js';

interface Flags {
  fresh?: boolean;
  wait?: boolean;
}

/** Adds the commands that set a task to work again. */
export function addRerun(program: Command): void {
  const add = (name: string, description: string, begin: (client: Client, id: number, flags: Flags) => Promise<void>) =>
    program
      .command(name)
      .description(description)
      .addArgument(taskArgument())
      .option('--wait', 'return when the run has ended')
      .action((id: number, flags: Flags, command: Command) =>
        withClient(command, async (client, { json }) => {
          await begin(client, id, flags);
          const report = await (flags.wait ? waitFor(client, id) : client.stat(id));
          if (json) await printJson(report);
          else if (!flags.wait) say(`task ${id} is ${report.state}, in run ${report.run}`);
        }),
      );
  add('rerun', 'start the next run: list pages again, and only the new other pages', (client, id, { fresh }) =>
    client.rerun(id, { fresh }),
  ).option('--fresh', 'first forget every page that was seen');
  add('retry', "queue a task's failed requests and refused items again", (client, id) => client.retry(id));
  add('reparse', "run a task's present code over its archive, with no request to the site", (client, id) =>
    client.reparse(id),
  );
  add('release', 'accept a run that failed its checks, and deliver its held items', (client, id) => client.release(id));
}
