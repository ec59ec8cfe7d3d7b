#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, CommanderError, Option } from 'commander';
import { explainOutOfMemory } from '../redis/out-of-memory.js';
import { addCommands } from './command-list.js';
import { hideSecretArguments } from './process-title.js';
import { hasParts, withRedisParts } from './redis-parts.js';
import { withLongForms } from './short-forms.js';
import { say, showStatus } from './terminal.js';

hideSecretArguments();

const { version }: { version: string } = createRequire(import.meta.url)('../../package.json');

/** What follows the name in a misspelt flag or a malformed param may be a password. */
function withoutValues(complaint: string): string {
  return complaint
    .replace(/(unknown option '[^=']*)=.*'/s, "$1'")
    .replace(/(--param <name=value>' argument '\w*\W).+(' is invalid)/s, '$1***$2');
}

const program = new Command('crawl-cluster')
  .description('Crawl sites with browsers and plain HTTP, on one machine or many.')
  .version(version)
  .option(
    '--redis <url>',
    "the cluster's Redis; defaults to CRAWL_CLUSTER_REDIS, the saved config, or redis://127.0.0.1:6379",
  );
withRedisParts(program)
  .addOption(
    new Option('--log-level <level>', 'debug also says why each URL was skipped')
      .choices(['debug', 'info', 'warn', 'error', 'silent'])
      .default('info')
      .env('CRAWL_CLUSTER_LOG_LEVEL'),
  )
  .addOption(
    new Option('--log-format <format>', 'the format of the log, which goes to stderr')
      .choices(['text', 'json'])
      .default('text'),
  )
  .option('--json', 'report as JSON')
  .configureHelp({ showGlobalOptions: true, subcommandTerm: (command) => command.name() })
  .configureOutput({ outputError: (text) => say(withoutValues(text.trimEnd())) })
  .exitOverride()
  // Merge --host, --port, --password and --db into --redis. `config` merges them into the saved URL itself.
  .hook('preAction', async (_, command) => {
    const flags = program.opts();
    if (!hasParts(flags) || command.name() === 'config') return;
    const { redisSetting, urlWith } = await import('./saved-config.js');
    program.setOptionValue('redis', urlWith(redisSetting(flags.redis), flags));
  });

const words = process.argv.slice(2);
await addCommands(program, (name) => words.includes(name));

try {
  await program.parseAsync(withLongForms(program, words), { from: 'user' });
} catch (error) {
  showStatus('');
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else if ((error as NodeJS.ErrnoException).code !== 'EPIPE') {
    say(`error: ${explainOutOfMemory(error)}`);
    process.exitCode = 1;
  }
}
// A spider may have left timers or sockets open, so the process does not wait to end by itself.
process.stdout.write('', () => process.stderr.write('', () => process.exit()));
