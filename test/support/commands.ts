import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { Command } from 'commander';
import { DIST } from '../../scripts/project.mjs';
import { ok } from './cli.js';

const require = createRequire(import.meta.url);

export const built = (file: string) => require(join(DIST, file));

/** Every command of the built CLI, by its whole name, and the flags that all of them take. */
export async function commandLine() {
  const program: Command = new (require('commander').Command)();
  await built('cli/command-list.js').addCommands(program, () => true);
  const below = (parent: Command, prefix = ''): [string, Command][] =>
    parent.commands.flatMap((each) => [[prefix + each.name(), each], ...below(each, `${prefix}${each.name()} `)]);
  const help = (await ok(['--help'])).stdout.split('Options:')[1].split('\n\n')[0];
  return {
    commands: new Map(below(program).sort(([a], [b]) => a.localeCompare(b))),
    globalFlags: [...help.matchAll(/^ {2}(-.*?)(?: {2}|$)/gm)].map(([, flags]) => flags),
  };
}
