import type { Command } from 'commander';
import { type Diagnosis, diagnose } from '../../devtools/doctor.js';
import * as api from '../../index.js';
import { type BrowserFlags, type GlobalFlags, type ParamFlags, paramOption, withBrowserOptions } from '../flags.js';
import { redisSetting } from '../saved-config.js';
import { print, printJson } from '../terminal.js';

interface Flags extends GlobalFlags, BrowserFlags, ParamFlags {
  mysql?: string;
  postgres?: string;
}

export function defineDoctor(command: Command): void {
  command
    .argument('[spider]', 'also load this file, and check its sinks')
    .addOption(paramOption())
    .option('--mysql <url>', 'also log in to this MySQL server')
    .option('--postgres <url>', 'also log in to this PostgreSQL server');
  withBrowserOptions(command).action(async (file: string | undefined) => {
    const { redis, json, param: params = {}, mysql, postgres, ...browser } = command.optsWithGlobals<Flags>();
    const spider = file === undefined ? undefined : { file, params, api };
    const redisUrl = redisSetting(redis).url;
    const all: Diagnosis[] = [];
    // Each line is shown as it is known, since a server that does not answer takes a while.
    for await (const diagnosis of diagnose({ ...browser, redisUrl, databases: { mysql, postgres }, spider })) {
      all.push(diagnosis);
      if (!json) await print(formatDiagnosis(diagnosis));
    }
    if (all.some(({ state }) => state === 'broken')) process.exitCode = 1;
    if (json) await printJson(all);
  });
}

function formatDiagnosis({ state, check, detail }: Diagnosis): string {
  const head = `${state.padEnd(8)} ${check.padEnd(11)} `;
  return head + detail.replaceAll('\n', `\n${' '.repeat(head.length)}`);
}
