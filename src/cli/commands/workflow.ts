import type { Command } from 'commander';
import { type ParamFlags, paramOption } from '../flags.js';
import { print, printJson, table } from '../terminal.js';
import { withClient } from '../with-client.js';
import { readWorkflow } from '../workflow-file.js';
import { waitFor } from './wait.js';

export function defineWorkflow(command: Command): void {
  command
    .argument('<file>', 'its steps, in YAML or JSON')
    .addOption(paramOption())
    .option('--wait', 'return when all its tasks have ended')
    .action((file: string, { param, wait }: ParamFlags & { wait?: boolean }) => {
      const { steps, shared } = readWorkflow(file, param);
      return withClient(command, async (client, { json }) => {
        const tasks = Object.entries(await client.workflow(steps, shared)).map(([step, { taskid, name }]) => ({
          step,
          taskid,
          name,
        }));
        const rows = tasks.map(({ step, taskid, name }) => [taskid, step, name]);
        await (json ? printJson(tasks) : print(table([['ID', 'STEP', 'SPIDER'], ...rows])));
        for (const { taskid } of wait ? tasks : []) await waitFor(client, taskid);
      });
    });
}
