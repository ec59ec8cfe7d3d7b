#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, CommanderError, Option } from 'commander';
import { messageOf } from '../spider/errors.js';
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

const commands: [names: string[], load: () => Promise<(program: Command) => void>][] = [
  [['run'], async () => (await import('./commands/run.js')).addRun],
  [['worker'], async () => (await import('./commands/worker.js')).addWorker],
  [['workers'], async () => (await import('./commands/workers.js')).addWorkers],
  [['submit'], async () => (await import('./commands/submit.js')).addSubmit],
  [['workflow'], async () => (await import('./commands/workflow.js')).addWorkflow],
  [['set'], async () => (await import('./commands/set.js')).addSet],
  [['proxy-lists'], async () => (await import('./commands/proxy-lists.js')).addProxyLists],
  [['schedule', 'schedules'], async () => (await import('./commands/schedule.js')).addSchedule],
  [['wait'], async () => (await import('./commands/wait.js')).addWait],
  [['stat'], async () => (await import('./commands/stat.js')).addStat],
  [['history'], async () => (await import('./commands/history.js')).addHistory],
  [['items'], async () => (await import('./commands/items.js')).addItems],
  [['failed'], async () => (await import('./commands/failed.js')).addFailed],
  [['rerun', 'retry'], async () => (await import('./commands/rerun.js')).addRerun],
  [['pause', 'resume', 'cancel', 'delete'], async () => (await import('./commands/steering.js')).addSteering],
  [['cache'], async () => (await import('./commands/cache.js')).addCache],
  [['bloom-size'], async () => (await import('./commands/bloom-size.js')).addBloomSize],
  [['config'], async () => (await import('./commands/config.js')).addConfig],
];
// Loading is most of a short command's time, so only the one that is named is loaded. Help and typos need them all.
const [first = ''] = process.argv.slice(2);
const named = commands.filter(([names]) => names.includes(first));
const needed = named.length || first === '--version' ? named : commands;
for (const add of await Promise.all(needed.map(([, load]) => load()))) add(program);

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
