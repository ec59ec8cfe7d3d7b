import type { Command } from 'commander';
import { taskArgument } from '../flags.js';
import { printJson, say } from '../terminal.js';
import { withClient } from '../with-client.js';

const ACTIONS = [
  ['pause', 'let the pages in flight finish, and start no more'],
  ['resume', 'continue a paused task'],
  ['discard', 'drop the held items of a run that failed its checks; the next run fetches their pages again'],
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
          return json
            ? printJson({ taskid: id, state })
            : say(action === 'discard' ? `task ${id} holds no items any more` : `task ${id} is ${state}`);
        }),
      );
  }
}
