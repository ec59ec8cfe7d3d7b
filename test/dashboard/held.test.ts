import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { jsonLines } from '../support/cli.js';
import { openDashboard } from '../support/dashboard.js';
import { spiderFile } from '../support/files.js';
import { PATIENT, sharedFleet } from '../support/fleet.js';
import { links, serve } from '../support/sites.js';
import { FULL } from '../support/size.js';
import { panel, sharedBrowser, taskRow } from './visitor.js';

const fleet = sharedFleet({ workerArgs: PATIENT });
const visit = sharedBrowser();
const PRODUCTS = Array.from({ length: 48 }, (_, n) => `/p/${n}`);

/** A task with no checks whose second run holds 48 items, since its shop has renamed the price's class. */
async function openBrokenTask(name: string, tab = '') {
  const shop = { priceClass: 'price', price: 10 };
  const site = await serve(({ path }) => {
    if (path === '/list') return links(...PRODUCTS);
    return path.startsWith('/p/') ? `<h1>${path}</h1><b class="${shop.priceClass}">${shop.price}</b>` : 404;
  });
  const id = await fleet.enter(
    spiderFile(`{ name: '${name}', mode: 'static', startUrls: ['${site.url}/list'], itemKey: ['sku'], changes: true,
      routes: {
        list: { match: '/list', list: true, handle: ({ follow }) => follow('a') },
        product: { match: '/p/*', handle: ({ $, emit }) => emit({ sku: $('h1').text(), price: Number($('.price').text()) }) },
      } }`),
  );
  await fleet.finish(id);
  shop.priceClass = 'cost';
  await fleet.client.rerun(id, { fresh: true });
  expect(await fleet.client.wait(id)).toMatchObject({ state: 'failed', held: 48 });
  const visitor = await visit(`${(await openDashboard(fleet)).link}#/tasks/${id}${tab}`);
  const decide = async (verb: string) => {
    await visitor.click(verb);
    await visitor.click(`${verb} them`);
  };
  const newPrices = async () => (await fleet.items(id)).slice(48).map(({ price }) => price);
  return { ...visitor, id, site, shop, decide, newPrices };
}

test('held items are counted and shown, and those of a cancelled task can be read and released', async () => {
  const { page, sees, click, follow, textOf, decide, newPrices } = await openBrokenTask('shown', '/changes');
  await sees(panel('Latest changes'), '48 held items not compared yet');
  await click('Cancel');
  await sees('dialog', 'You can still read, release or discard its 48 held items');
  await click('Cancel the task');
  await sees('h1', /cancelled 48 held/);
  await follow('Look at them');
  await sees(panel('Held items'), /48 held .*\/p\/47 0 View/);
  const [download] = await Promise.all([page.waitForEvent('download'), follow('Download all')]);
  expect(jsonLines(await text(await download.createReadStream()))).toHaveLength(48);

  await decide('Release');
  await sees('#toasts', 'delivers its held items');
  await expect.poll(newPrices).toEqual(Array(48).fill(0));
  await expect.poll(() => textOf(panel('Held items'))).toBe('');
});

test.runIf(FULL)("a cancelled task's held items can be discarded", async () => {
  const { id, sees, update, decide, newPrices } = await openBrokenTask('dropped');
  await fleet.client.cancel(id);
  await update();
  await sees('h1', 'cancelled');
  await decide('Discard');
  await sees('.heading .tools', /^Download items$/);
  expect(await newPrices()).toEqual([]);
});

test.runIf(FULL)('a pause, a re-run from the list and a push keep held items, and their buttons', async () => {
  const { id, site, page, sees, click, follow, update, newPrices } = await openBrokenTask('kept');
  await fleet.client.pause(id);
  await update();
  await sees('.heading', /paused.*48 held.* Release Discard Resume/);
  await follow('Fleet');
  await page.locator(taskRow(id)).getByRole('button', { name: 'Resume' }).click();
  await sees(taskRow(id), /failed 48 held Broken: /);
  await page.locator(taskRow(id)).getByRole('button', { name: 'Re-run' }).click();
  await sees('#toasts', 'has begun run 3');
  expect(await fleet.client.wait(id)).toMatchObject({ run: 3, held: 48 });

  await page.getByRole('searchbox').fill('kept held');
  await sees(`${panel('Tasks')} tbody`, new RegExp(`^#${id} kept \\w+ 48 held[^#]*$`));
  await follow(`#${id} kept`);
  await click('Push URLs');
  await page.getByRole('textbox').fill(`${site.url}/p/0`);
  await click('Push');
  await sees('#toasts', 'Pushed 1 URL');
  expect(await fleet.client.wait(id)).toMatchObject({ run: 4, held: 48 });
  await update();
  await sees('.heading', /48 held.*run 4 ended.* Release Discard/);
  expect(await newPrices()).toEqual([]);
});

test.runIf(FULL)('a Release that was left open is refused once a newer run has failed', async () => {
  const { id, sees, click, update, newPrices } = await openBrokenTask('stale');
  await click('Release');
  await fleet.client.rerun(id);
  expect(await fleet.client.wait(id)).toMatchObject({ run: 3, state: 'failed' });
  await update();
  await sees('.heading', 'run 3 ended');
  await click('Release them');
  await sees('dialog [role=alert]', /run 3/i);
  expect(await fleet.stat(id)).toMatchObject({ held: 48 });
  expect(await newPrices()).toEqual([]);
});

test.runIf(FULL)('after a discard and a fix, a retry judges only the new items', async () => {
  const { id, shop, sees, update, decide, newPrices } = await openBrokenTask('fixed');
  await decide('Discard');
  await sees('#toasts', 'has dropped its held items');
  Object.assign(shop, { priceClass: 'price', price: 12 });
  await fleet.client.retry(id);
  await fleet.finish(id);
  await update();
  await sees('h1', /fixed finished$/);
  expect(await newPrices()).toEqual(Array(48).fill(12));
});
