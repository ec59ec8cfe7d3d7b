import type { Command } from 'commander';
import { parseRedisUrl, shownRedisUrl } from '../../redis/url.js';
import type { GlobalFlags } from '../flags.js';
import { hasParts, type RedisParts } from '../redis-parts.js';
import { clearConfig, redisSetting, saveConfig, savedRedis, urlWith } from '../saved-config.js';
import { print, printJson } from '../terminal.js';

export function defineConfig(command: Command): void {
  command.option('--clear', 'or -cl: forget the saved one').action(() => {
    const { redis, clear, json, ...parts } = command.optsWithGlobals<GlobalFlags & RedisParts & { clear?: boolean }>();
    if (clear) clearConfig();
    if (hasParts(parts)) {
      saveConfig({ redis: urlWith(redis === undefined ? savedRedis() : redisSetting(redis), parts) });
    } else if (redis !== undefined) {
      parseRedisUrl(redis);
      saveConfig({ redis });
    }
    const { url, from } = redisSetting(undefined);
    return json ? printJson({ redis: shownRedisUrl(url), from }) : print(`${shownRedisUrl(url)} (from ${from})`);
  });
}
