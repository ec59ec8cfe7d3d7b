import type { Command } from 'commander';
import { taskArgument } from '../flags.js';
import { asText } from '../log.js';
import { print, printJson } from '../terminal.js';
import { withClient } from '../with-client.js';

export function addLogs(program: Command): void {
  program
    .command('logs')
    .description("print a task's log from all workers")
    .addArgument(taskArgument())
    .option('-f, --follow', 'keep printing until the run has ended')
    .action((id: number, { follow }: { follow?: boolean }, command: Command) =>
      withClient(command, async (client, { json }) => {
        for await (const line of client.logs(id, { follow })) {
          const day = new Date(line.time).toISOString().slice(0, 10);
          await (json ? printJson(line) : print(`${day} ${asText({ ...line, msg: `[${line.worker}] ${line.msg}` })}`));
        }
      }),
    );
}
