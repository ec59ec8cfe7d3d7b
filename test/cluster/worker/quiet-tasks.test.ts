import { expect, test } from 'vitest';
import { pushedKeys } from '../../../src/cluster/registry/pushed-keys.js';
import { StartKey } from '../../../src/cluster/registry/start-key.js';
import { linkSpider } from '../../support/files.js';
import { startFleet } from '../../support/fleet.js';
import { sharedRedis } from '../../support/redis.js';
import { serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';
import { grace, until } from '../../support/until.js';

const commandsOf = async (redis) => Number(/total_commands_processed:(\d+)/.exec(await redis.info('stats'))[1]);

test.runIf(FULL)(
  'tasks that wait on a long delay are not polled, and still answer to a push, a command and a due request',
  async () => {
    const fleet = await startFleet({ workerArgs: ['--browsers', '0'] });
    let refusals = 0;
    const soon = await serve(({ path }) =>
      path === '/' && !refusals++ ? { status: 429, headers: { 'retry-after': '6' } } : 'page',
    );
    const slow = await serve(() => 'page');
    const other = await serve(() => 'page');
    const file = linkSpider({
      name: 'slow',
      startUrls: [`${slow.url}/a`, `${slow.url}/b`],
      politeness: { delayMs: 3_600_000, robots: false },
    });
    const ids = [];
    for (let count = 0; count < 30; count++) ids.push(await fleet.submit(file));
    const due = await fleet.submit(linkSpider({ name: 'soon', startUrls: [`${soon.url}/`] }));

    // Polling them takes over 1,000 commands a second.
    await until(async () => {
      const before = await commandsOf(fleet.redis);
      await grace(1500);
      return (await commandsOf(fleet.redis)) - before < 60;
    });
    await fleet.redis.lpush('slow:start_urls', `${other.url}/pushed`);
    await until(() => other.count('/pushed'), 20_000);
    await fleet.client.set(ids[0], { weight: 2 });
    await fleet.workers[0].logged(/revision 1/);
    expect(await fleet.finish(due)).toEqual([{ path: '/' }]);
  },
);

const redis = sharedRedis();

test('of 2,000 start keys, those with entries are found in a few commands', async () => {
  const names = Array.from({ length: 2000 }, (_, index) => `s${index}:start_urls`);
  const before = await commandsOf(redis);
  expect(await pushedKeys(redis, names, 1)).toEqual([]);
  expect((await commandsOf(redis)) - before).toBeLessThan(12);

  await redis.lpush(names[7], 'a');
  await redis.sadd(names[1999], 'b');
  await redis.set(names[500], 'not a list');
  expect((await pushedKeys(redis, names, 2)).sort()).toEqual([names[1999], names[7]]);
});

test('a batch that a dead worker left in an intake stream is found within one turn of all the keys', async () => {
  const names = Array.from({ length: 20 }, (_, index) => `left${index}:start_urls`);
  await redis.lpush(names[13], 'a');
  await new StartKey(redis, names[13]).nextBatch();
  const rounds = await Promise.all([1, 2, 3, 4, 5].map((round) => pushedKeys(redis, names, round)));
  expect(rounds.flat()).toEqual([names[13]]);
});
