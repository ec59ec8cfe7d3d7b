import { expect, test } from 'vitest';
import { productOf } from '../../../fixtures/changing-shop.js';
import { FULL } from '../../support/size.js';
import { asNumber, asText, monitoredShop } from './runs.js';

const WATCH = { itemKey: ['sku'], changes: true };
const SOUND = { state: 'finished', held: undefined };

test('the item hook hears of a suspect only once it is released', async () => {
  const heard = [];
  const { shop, run } = await monitoredShop({ hooks: { item: ({ item }) => void heard.push(item.price) } }, 10);
  await run({ handle: asNumber });
  heard.length = 0;
  shop.design = 'a renamed class';
  expect(await run({ handle: asNumber })).toMatchObject({ state: 'failed', held: 10 });
  expect(heard).toEqual([]);
  expect(await run({ handle: asNumber, release: true })).toMatchObject(SOUND);
  expect(heard).toEqual(Array(10).fill(0));
});

test('with hold: false suspects flow, and a broken run still fails and removes nothing', async () => {
  const { shop, run } = await monitoredShop({ ...WATCH, checks: { hold: false } }, 10);
  await run();
  shop.design = 'a renamed class';
  shop.products[0].status = 404;
  expect(await run()).toMatchObject({ state: 'failed', held: 0, changes: { changed: 9, removed: 0 } });
});

test.each([
  ['a renamed class', 25, 'emptyField'],
  ['a soft 404', 8, 'placeholder'],
])('%s that begins %i pages before the end of a run is held', async (design, last, check) => {
  const { shop, run } = await monitoredShop({ ...WATCH, politeness: { concurrency: 1 } }, 60);
  await run();
  let handled = 0;
  const handle = (context) => {
    if (++handled === 60 - last) shop.design = design;
    asText(context);
  };
  expect(await run({ handle })).toMatchObject({ state: 'failed', changes: undefined, warnings: [{ check }] });
});

test('a flag that is now false everywhere is a lost value', async () => {
  const { shop, run } = await monitoredShop(WATCH, 10);
  const handle = ({ $, emit }) => emit({ sku: $('.sku').text(), forSale: $('.price').length > 0 });
  await run({ handle });
  shop.design = 'a renamed class';
  expect(await run({ handle })).toMatchObject({ state: 'failed', held: 10, warnings: [{ field: 'forSale' }] });
});

test.runIf(FULL)('a sale that was on everything for a long time may end', async () => {
  const { shop, run } = await monitoredShop(WATCH, 120);
  const handle = ({ $, emit }) =>
    emit({ sku: $('.sku').text(), was: $('.was').text(), cut: Number($('.was').text().slice(1)) });
  const first = [{ check: 'neverFilled', field: 'was' }, { check: 'neverMatched' }];
  expect(await run({ handle })).toMatchObject({ ...SOUND, warnings: first });
  for (const was of [99, 99, 99, 99, undefined]) {
    for (const product of shop.products) product.was = was;
    expect(await run({ handle })).toMatchObject({ ...SOUND, warnings: [] });
  }
});

test('the only product that is watched may sell out, but not have its price renamed', async () => {
  const { shop, run } = await monitoredShop(WATCH, 1);
  await run();
  shop.design = 'a renamed class';
  expect(await run()).toMatchObject({ state: 'failed', held: 1 });
  shop.design = undefined;
  shop.products[0].soldOut = true;
  expect(await run()).toMatchObject({ ...SOUND, changes: { changed: 1 } });
});

test('three new products may all be sold out', async () => {
  const { shop, run } = await monitoredShop({ revisitAfter: undefined });
  await run();
  shop.products.push(...[41, 42, 43].map((id) => ({ ...productOf(id), soldOut: true })));
  expect(await run()).toMatchObject({ ...SOUND, progress: { items: 3 } });
});

test('runs of one page each add up to a collapse', async () => {
  const { shop, run } = await monitoredShop({ revisitAfter: undefined });
  await run();
  shop.design = 'a renamed class';
  shop.products.push(productOf(41));
  expect(await run()).toMatchObject(SOUND);
  shop.products.push(productOf(42));
  expect(await run()).toMatchObject({ state: 'failed', held: 1 });
});

test("a fall that the spider's own checks allow is no collapse", async () => {
  const { shop, run } = await monitoredShop({ checks: { filled: { price: 0.2 }, maxFailedShare: 0.5 } });
  await run();
  for (const { id } of shop.products)
    Object.assign(shop.products[id - 1], id % 3 ? { soldOut: id > 9 } : { status: 500 });
  expect(await run()).toMatchObject({ ...SOUND, warnings: [{ check: 'emptyField' }, { check: 'failures' }] });
});

test('when most pages have really gone, nothing is removed until one release', async () => {
  const { shop, run } = await monitoredShop(WATCH);
  await run();
  shop.products.splice(12);
  expect(await run()).toMatchObject({ state: 'failed', changes: undefined });
  expect(await run()).toMatchObject({ state: 'failed', changes: undefined });
  expect(await run({ release: true })).toMatchObject({ ...SOUND, changes: { removed: 28 } });
  expect(await run()).toMatchObject({ ...SOUND, changes: undefined });
});

test('after a release, pages that all lead to one URL are believed to have left', async () => {
  const { shop, run } = await monitoredShop(WATCH, 10);
  await run();
  shop.design = 'a redirect to a login page';
  expect(await run()).toMatchObject({ state: 'failed', changes: undefined });
  await run({ release: true });
  expect(await run()).toMatchObject({ ...SOUND, changes: { removed: 10 } });
});

test('sold-out products are delivered while the run goes on, once later pages have their prices', async () => {
  const delivered = new Set();
  const write = (items) => {
    for (const { data } of items) delivered.add(data.sku);
  };
  const { shop, run } = await monitoredShop({ sinks: [{ write }], politeness: { concurrency: 1 } }, 200);
  await run();
  delivered.clear();
  for (const product of shop.products) product.soldOut = product.id % 10 === 0;
  const soldOut = [];
  let isEarly = false;
  const handle = async (context) => {
    asText(context);
    if (!context.$('.price').length) soldOut.push(context.$('.sku').text());
    isEarly ||= delivered.has(soldOut[0]);
    if (!isEarly) await new Promise((resolve) => setTimeout(resolve, 40));
  };
  expect(await run({ handle })).toMatchObject({ ...SOUND, warnings: [] });
  expect([isEarly, delivered.size]).toEqual([true, 200]);
});
