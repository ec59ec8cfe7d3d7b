import type { Command } from 'commander';
import { taskArgument } from '../flags.js';
import { printJson, say } from '../terminal.js';
import { withClient } from '../with-client.js';

const ACTIONS = [
  ['pause', 'let the pages in flight finish, and start no more'],
  ['resume', 'continue a paused task'],
  ['cancel', 'end a task permanently, keeping its items and stats'],
  ['delete', 'remove a task and all that it stored in Redis'],
] as const;

export function addTaskControl(program: Command): void {
  for (const [action, description] of ACTIONS) {
    program
      .command(action)
      .description(description)
      .addArgument(taskArgument())
      .action((id: number, _options, command: Command) =>
        withClient(command, async (client, { json }) => {
          await client[action](id);
          const state = action === 'delete' ? 'deleted' : (await client.stat(id)).state;
          return json ? printJson({ taskid: id, state }) : say(`task ${id} is ${state}`);
        }),
      );
  }
}
