import { expect, test } from 'vitest';
import { SHOP_SPIDER } from '../support/files.js';
import { startFleet } from '../support/fleet.js';
import { isChromium, processTree } from '../support/processes.js';
import { byUrl, serveShop, shopItems } from '../support/sites.js';

test('two workers render 300 products once each; a rerun or a second push fetches only the 20 new ones', async () => {
  const fleet = await startFleet({ workers: 2, workerArgs: ['--browsers', '1'] });
  const shop = await serveShop({ items: 300 });
  const app = `${shop.url}/app`;
  const push = () => fleet.redis.lpush('shop:start_urls', `${app}/list/1`);
  const served = () => ({ repeated: 0, ...shop.hits() });

  expect(await fleet.json('submit', SHOP_SPIDER)).toMatchObject({ taskid: 1, name: 'shop' });
  expect(await fleet.stat(1)).toMatchObject({ state: 'waiting' });
  await push();
  expect(byUrl(await fleet.finish(1))).toEqual(shopItems(app, 1, 300));
  expect(served()).toMatchObject({ list: 6, item: 300, repeated: 0 });
  expect(fleet.workers.map(({ pid }) => processTree(pid).some(isChromium))).toEqual([true, true]);

  shop.reset(320);
  await fleet.ok('rerun', 1, '--wait');
  expect(byUrl(await fleet.items(1))).toEqual(shopItems(app, 1, 320));
  expect(served()).toMatchObject({ list: 7, item: 20, repeated: 0 });

  shop.reset(340);
  await push();
  expect(byUrl(await fleet.finish(1))).toEqual(shopItems(app, 1, 340));
  expect(served()).toMatchObject({ list: 7, item: 20, repeated: 0 });
  expect(await fleet.stat(1)).toMatchObject({ state: 'finished', run: 3, stats: { item_scraped_count: 340 } });
}, 300_000);
