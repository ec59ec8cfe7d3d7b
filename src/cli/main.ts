#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, CommanderError, Option } from 'commander';
import { messageOf } from '../spider/errors.js';
import { addConfig } from './commands/config.js';
import { addFailed } from './commands/failed.js';
import { addItems } from './commands/items.js';
import { addRerun } from './commands/rerun.js';
import { addRun } from './commands/run.js';
import { addStat } from './commands/stat.js';
import { addSteering } from './commands/steering.js';
import { addSubmit } from './commands/submit.js';
import { addWait } from './commands/wait.js';
import { addWorker } from './commands/worker.js';
import { say } from './terminal.js';

const { version }: { version: string } = createRequire(import.meta.url)('../../package.json');

const program = new Command('crawl-cluster')
  .description('Crawl sites with browsers and plain HTTP, on one machine or many.')
  .version(version)
  .option('--redis <url>', 'the cluster; else CRAWL_CLUSTER_REDIS, the saved config, or redis://127.0.0.1:6379')
  .addOption(
    new Option('--log-level <level>', 'debug also says why each URL was skipped')
      .choices(['debug', 'info', 'warn', 'error', 'silent'])
      .default('info')
      .env('CRAWL_CLUSTER_LOG_LEVEL'),
  )
  .addOption(new Option('--log-format <format>', 'of the log, on stderr').choices(['text', 'json']).default('text'))
  .option('--json', 'report as JSON')
  .configureHelp({ showGlobalOptions: true })
  .exitOverride();

const commands = [
  addRun,
  addWorker,
  addSubmit,
  addWait,
  addStat,
  addItems,
  addFailed,
  addRerun,
  addSteering,
  addConfig,
];
for (const add of commands) add(program);

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else if ((error as NodeJS.ErrnoException).code !== 'EPIPE') {
    say(`error: ${messageOf(error)}`);
    process.exitCode = 1;
  }
}
// A spider may have left timers or sockets open, so the process does not wait to end by itself.
process.stdout.write('', () => process.stderr.write('', () => process.exit()));
