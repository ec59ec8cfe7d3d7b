import { test } from 'vitest';
import { expectRefusal } from '../support/cli.js';
import { SHOP_SPIDER } from '../support/files.js';
import { startFleet } from '../support/fleet.js';

test('on a full Redis, commands and workers name the cause and the fix', async () => {
  const fleet = await startFleet({ redisArgs: ['--appendonly', 'yes'], workerArgs: ['--browsers', '0'] });
  const id = await fleet.submit(SHOP_SPIDER);
  await fleet.redis.config('SET', 'maxmemory', '1');
  const advice = /Redis is full \(OOM [^)]*\); raise its maxmemory, or delete old tasks$/m;
  expectRefusal(await fleet.cli('submit', SHOP_SPIDER), 1, advice);
  expectRefusal(await fleet.cli('pause', id), 1, advice);
  await fleet.workers[0].logged(advice);
});
