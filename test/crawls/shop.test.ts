import { expect, test } from 'vitest';
import { SHOP_SPIDER } from '../support/files.js';
import { PATIENT, startFleet } from '../support/fleet.js';
import { isChromium, processTree } from '../support/processes.js';
import { byUrl, serveShop, shopItems } from '../support/sites.js';
import { FULL } from '../support/size.js';

const [FIRST, MORE] = FULL ? [300, 20] : [50, 5];
const LISTS = FIRST / 50;

test('two workers render each product once; a rerun or a second push fetches only the new ones', async () => {
  const fleet = await startFleet({ workers: 2, workerArgs: ['--browsers', '1', ...PATIENT] });
  const shop = await serveShop({ items: FIRST });
  const app = `${shop.url}/app`;
  const push = () => fleet.redis.lpush('shop:start_urls', `${app}/list/1`);
  const served = () => ({ repeated: 0, ...shop.hits() });

  expect(await fleet.json('submit', SHOP_SPIDER)).toMatchObject({ taskid: 1, name: 'shop' });
  expect(await fleet.stat(1)).toMatchObject({ state: 'waiting' });
  await push();
  expect(byUrl(await fleet.finish(1))).toEqual(shopItems(app, 1, FIRST));
  expect(served()).toMatchObject({ list: LISTS, item: FIRST, repeated: 0 });
  // A short crawl may be over before the second worker has had a page.
  if (FULL) expect(fleet.workers.map(({ pid }) => processTree(pid).some(isChromium))).toEqual([true, true]);

  shop.reset(FIRST + MORE);
  await fleet.ok('rerun', 1, '--wait');
  expect(byUrl(await fleet.items(1))).toEqual(shopItems(app, 1, FIRST + MORE));
  expect(served()).toMatchObject({ list: LISTS + 1, item: MORE, repeated: 0 });

  shop.reset(FIRST + 2 * MORE);
  await push();
  expect(byUrl(await fleet.finish(1))).toEqual(shopItems(app, 1, FIRST + 2 * MORE));
  expect(served()).toMatchObject({ list: LISTS + 1, item: MORE, repeated: 0 });
  expect(await fleet.stat(1)).toMatchObject({
    state: 'finished',
    run: 3,
    stats: { item_scraped_count: FIRST + 2 * MORE },
  });
}, 300_000);
