import { writeFile } from 'node:fs/promises';
import { type Command, Option } from 'commander';
import { type Repair, repairSpider } from '../../devtools/repair/repair.js';
import * as api from '../../index.js';
import type { Params } from '../../spider/context.js';
import type { TaskKv } from '../../store/task-kv.js';
import { EXIT_CODE, setExitCode } from '../exit-code.js';
import { type BrowserFlags, type GlobalFlags, paramOption, wholeNumber, withBrowserOptions } from '../flags.js';
import { createLog } from '../log.js';
import { print, printJson, say } from '../terminal.js';
import { withClient } from '../with-client.js';
import { readFrontier, STATE_OPTION } from '../with-frontier.js';

interface Flags extends GlobalFlags, BrowserFlags {
  task?: number;
  state?: string;
  param?: Params;
  write?: boolean;
}

export function defineRepair(command: Command): void {
  command
    .argument('<spider>', "the spider's file")
    .addOption(new Option('--task <id>', 'the task whose last good values to learn from').argParser(wholeNumber(1)))
    .option(...STATE_OPTION)
    .addOption(paramOption())
    .option('--write', "change the spider's file");
  withBrowserOptions(command).action(async (file: string) => {
    const flags = command.optsWithGlobals<Flags>();
    const { task, state } = flags;
    const repair = async (kv: TaskKv, params?: Params): Promise<void> => {
      const given = { file, params: { ...params, ...flags.param }, api };
      const { source, ...result } = await repairSpider(given, kv, flags, createLog(flags));
      if (flags.write && result.changes.length) await writeFile(file, source);
      if (result.unproved.length) setExitCode(EXIT_CODE.incomplete);
      if (flags.json) return printJson(result);
      // A terminal would show a carriage return as an escape.
      if (result.diff) await print(result.diff.replaceAll('\r\n', '\n').trimEnd());
      for (const line of summarise(file, result, flags)) say(line);
    };
    if (task === undefined && state !== undefined) return repair((await readFrontier(state)).kv);
    if (task === undefined || state !== undefined) return command.error('error: give either --task or --state');
    return withClient(command, async (client) => {
      const { frontier, record } = await client.view(task);
      await repair(frontier.kv, record.params);
    });
  });
}

function summarise(
  file: string,
  { pages, changes, unproved }: Omit<Repair, 'source'>,
  { write, task }: Flags,
): string[] {
  const at = (line?: number): string => (line === undefined ? '' : `line ${line}: `);
  const count = `${changes.length} ${changes.length === 1 ? 'change' : 'changes'}`;
  const next =
    task === undefined ? 'run it again' : `"crawl-cluster submit ${file} --update ${task}" gives it to the task`;
  const outcome = write ? `wrote ${count} to ${file}; ${next}` : `${count} to ${file}; add --write to make them`;
  const unchanged = unproved.length ? 'found no change that could be proved' : 'nothing to repair';
  return [
    ...changes.map(({ line, what, right, of }) => `${at(line)}${what} is right again in ${right} of ${of} places`),
    ...unproved.map(({ line, what, why }) => `not proved: ${at(line)}${what}: ${why}`),
    `compared ${pages} pages: ${changes.length ? outcome : unchanged}`,
  ];
}
