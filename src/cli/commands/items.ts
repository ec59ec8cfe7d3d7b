import type { Command } from 'commander';
import { openOutput } from '../../items/output.js';
import { taskArgument } from '../flags.js';
import { withClient } from '../with-client.js';

export function addItems(program: Command): void {
  program
    .command('items')
    .description("print a task's items as JSON Lines")
    .addArgument(taskArgument())
    .option('-o, --output <file>', 'write them there instead')
    .action((id: number, options: { output?: string }, command: Command) =>
      withClient(command, async (client) => {
        // An unknown task must not empty the file.
        await client.stat(id);
        const output = await openOutput(options.output);
        for await (const batch of client.items(id)) await output.write(batch);
        await output.close();
      }),
    );
}
