import type { Command } from 'commander';
import type { Params } from '../../spider/context.js';
import { duration, paramOption } from '../flags.js';
import { print, printJson, say } from '../terminal.js';
import { withClient } from '../with-client.js';
import { waitFor } from './wait.js';

export function addSubmit(program: Command): void {
  program
    .command('submit')
    .description('give a spider to the cluster, as a new task')
    .argument('<spider>', 'its file')
    .addOption(paramOption())
    .option('--keep <duration>', 'delete the task this long after it ends', duration)
    .option('--wait', 'return when its run has ended')
    .action((file: string, options: { param?: Params; keep?: number; wait?: boolean }, command: Command) =>
      withClient(command, async (client, { json }) => {
        const { id, name, startKey } = await client.submit(file, { params: options.param, keepMs: options.keep });
        await (json ? printJson({ taskid: id, name }) : print(`${id}`));
        const { state } = await client.stat(id);
        say(`submitted ${name} as task ${id}${state === 'waiting' ? `; push its start URLs to ${startKey}` : ''}`);
        if (options.wait) await waitFor(client, id);
      }),
    );
}
