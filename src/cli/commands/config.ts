import type { Command } from 'commander';
import { parseRedisUrl, shownRedisUrl } from '../../cluster/redis-url.js';
import type { GlobalFlags } from '../flags.js';
import { clearConfig, redisSetting, saveConfig } from '../saved-config.js';
import { print, printJson } from '../terminal.js';

export function addConfig(program: Command): void {
  const command = program
    .command('config')
    .description('show which Redis is used; with --redis, save that one for later commands')
    .option('--clear', 'forget the saved one')
    .action(() => {
      const { redis, clear, json } = command.optsWithGlobals<GlobalFlags & { clear?: boolean }>();
      if (clear) clearConfig();
      if (redis !== undefined) {
        parseRedisUrl(redis);
        saveConfig({ redis });
      }
      const { url, from } = redisSetting(undefined);
      return json ? printJson({ redis: shownRedisUrl(url), from }) : print(`${shownRedisUrl(url)} (from ${from})`);
    });
}
