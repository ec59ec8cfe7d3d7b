import type { Command } from 'commander';
import { type Output, openOutput } from '../../items/output.js';
import { InputError } from '../../spider/errors.js';
import { taskArgument, wholeNumber } from '../flags.js';
import { say } from '../terminal.js';
import { withClient } from '../with-client.js';

interface Flags {
  run?: number;
  type?: string;
  follow?: boolean;
  output?: string;
}

type Batch = Parameters<Output['write']>[0];

/** Copies until the batches end or a signal comes, and says whether they ended. No write is cut short. */
async function copy(batches: AsyncIterable<Batch>, output: Output, signals: NodeJS.Signals[]): Promise<boolean> {
  let stopped = false;
  let wake = (): void => {};
  for (const signal of signals) {
    process.once(signal, () => {
      stopped = true;
      wake();
    });
  }
  for (const iterator = batches[Symbol.asyncIterator](); !stopped; ) {
    // A race with one lasting promise would keep every batch in memory.
    const next = await new Promise<IteratorResult<Batch> | undefined>((resolve, reject) => {
      wake = () => resolve(undefined);
      iterator.next().then(resolve, reject);
    });
    if (next?.done) return true;
    if (next) await output.write(next.value);
  }
  return false;
}

export function addItems(program: Command): void {
  program
    .command('items')
    .description("print a task's items as JSON Lines")
    .addArgument(taskArgument())
    .option('--run <number>', "only that run's", wholeNumber(1))
    .option('--type <type>', 'only those of that type')
    .option('--follow', 'keep printing until the run ends')
    .option('-o, --output <file>', 'write them to a .jsonl, .json or .csv file; {type} in its name splits them')
    .action((id: number, { output: file, ...filter }: Flags, command: Command) =>
      withClient(command, async (client) => {
        // An unknown task must not empty the file.
        const view = await client.view(id);
        const { sinks } = await view.info();
        const output = await openOutput(file);
        if (sinks.length > 0 && !view.record.keepItems) {
          const names = sinks.map(({ name }) => name).join(', ');
          say(`task ${id} has sinks (${names}); items that were delivered have left Redis and are not listed`);
        }
        // Only a file needs finishing after a signal.
        const signals: NodeJS.Signals[] = file === undefined ? [] : ['SIGINT', 'SIGTERM'];
        const ended = await copy(view.items(filter), output, signals).finally(() => output.close());
        if (!ended && !filter.follow) throw new InputError(`interrupted, so ${file} lacks some items; export it again`);
      }),
    );
}
