import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { openRedis } from '../../redis/connection.js';
import { name } from '../../spider/settings/values.js';
import { cachePrefix } from '../../store/ttl-store/cache-keys.js';
import { CACHE_FOLDER, FolderTtlStore } from '../../store/ttl-store/folder-ttl-store.js';
import { RedisTtlStore } from '../../store/ttl-store/redis-ttl-store.js';
import { InputError } from '../../util/errors.js';
import { check } from '../../util/validate.js';
import type { GlobalFlags } from '../flags.js';
import { createLog } from '../log.js';
import { redisSetting } from '../saved-config.js';
import { printJson, say } from '../terminal.js';

export function defineCache(command: Command): void {
  command
    .command('clear')
    .description(`delete the cached responses, in ${CACHE_FOLDER} and in the cluster`)
    .argument('[spider]', 'only those of the spider with this name')
    .option('--state <folder>', 'only those that "run --state" keeps in that folder')
    .action(async (spider: string | undefined, _options, clear: Command) => {
      const flags = clear.optsWithGlobals<GlobalFlags & { state?: string }>();
      const prefix = cachePrefix(check(name.optional(), spider, "the spider's name"));
      if (flags.state !== undefined && !existsSync(flags.state)) {
        throw new InputError(`there is no folder ${flags.state}; give the one that "run --state" was given`);
      }
      let cleared = await new FolderTtlStore(flags.state ?? CACHE_FOLDER).clear(prefix);
      if (flags.state === undefined) cleared += await clearCluster(prefix, flags);
      return flags.json ? printJson({ cleared }) : say(`cleared ${cleared} cached response${cleared === 1 ? '' : 's'}`);
    });
}

async function clearCluster(prefix: string, flags: GlobalFlags): Promise<number> {
  const redis = await openRedis(redisSetting(flags.redis).url, createLog(flags)).catch((error) => {
    // Someone who only uses `run` has no cluster.
    if (!(error instanceof InputError) || flags.redis !== undefined || !existsSync(CACHE_FOLDER)) throw error;
    say(`only ${CACHE_FOLDER} was cleared: ${error.message}`);
  });
  return redis ? new RedisTtlStore(redis).clear(prefix).finally(() => redis.disconnect()) : 0;
}
