import fc from 'fast-check';
import { expect, test } from 'vitest';
import { productOf } from '../../../fixtures/changing-shop.js';
import { tempFolder } from '../../support/files.js';
import { serve } from '../../support/sites.js';
import { FULL, SEED } from '../../support/size.js';
import { asNumber, asText, monitoredShop } from './runs.js';

const price = (check: string, message: string) => ({ check, route: 'product', field: 'price', message });
const saying = (text: string) => expect.stringContaining(text);

test.each([
  [
    'a renamed class',
    [
      price(
        'emptyField',
        '"price" is empty in 40 of 40 items of route "product", and was filled in 100% before: "main > .price" matches nothing on 40 of 40 pages; ".cost" holds what it held in run 1',
      ),
    ],
  ],
  [
    'a wrapper',
    [price('emptyField', saying('matches nothing on 40 of 40 pages; ".price" holds what it held in run 1'))],
  ],
  [
    'a field moved to another element',
    [price('emptyField', saying(': ".amount" holds what "main > .price" held in run 1'))],
  ],
  ['a field moved to an attribute', [price('emptyField', saying('; the data-price of ".buy" holds what it held'))]],
  [
    'two fields swapped',
    [
      price('movedField', saying('".sku" holds what "main > .price" held')),
      { field: 'sku', message: saying('".price" holds what ".sku" held') },
    ],
  ],
  [
    'a new tag for the title',
    [{ field: 'title', message: saying('"h1" matches nothing on 40 of 40 pages; ".name" holds what it held') }],
  ],
  [
    'a heading that is now the name of the site',
    [
      {
        check: 'placeholder',
        message: saying('"title" is "The Shop" in all items of route "product", and used to vary: ".name" holds'),
      },
    ],
  ],
  ['a price that is now a placeholder', [price('placeholder', saying('"price" is "Loading…" in all items'))]],
  ['a price that is now zero', [price('placeholder', saying('"price" is "$0.00" in all items'))]],
  ['a new design for most pages', [price('emptyField', saying('matches nothing on 30 of 40 pages; ".cost" holds'))]],
  [
    'a soft 404',
    [
      { field: 'price' },
      { field: 'sku' },
      { field: 'stock' },
      { field: 'title', message: saying('"Sorry, we could not') },
    ],
  ],
  [
    'a login wall',
    [{ field: 'price' }, { field: 'sku' }, { field: 'stock' }, { field: 'title', message: saying('"Sign in"') }],
  ],
  [
    'a redirect to a login page',
    [{ check: 'failures', message: saying('40 of 40 pages of route "product" now redirect') }],
  ],
  [
    'pages that are now forbidden',
    [
      {
        check: 'failures',
        message: '40 of 40 pages of route "product" failed, and 0 of 40 did before: HTTP 403 Forbidden',
      },
    ],
  ],
  [
    'an empty shell for a script to fill',
    [{ field: 'price' }, { field: 'sku' }, { field: 'stock' }, { field: 'title' }],
  ],
  [
    'a list with no links',
    [{ check: 'noLinks', route: 'list', message: saying('"a.product" matches nothing on 4 of 4 pages') }],
  ],
  ['a list with renamed links', [{ check: 'noLinks', message: saying('".tile" holds what it held in run 1') }]],
  [
    'a list with no next page',
    [{ check: 'noLinks', message: saying('"a.next" matches nothing on 1 of 1 pages; the href of ".more" holds') }],
  ],
])('%s is caught in the run that meets it, which fails and delivers no damaged item', async (design, expected) => {
  const { shop, run } = await monitoredShop({ itemKey: ['sku'], changes: true });
  // No product has a badge yet, which a first run mentions.
  expect((await run()).warnings).toMatchObject([{ check: 'neverFilled', field: 'badge' }, { check: 'neverMatched' }]);
  shop.design = design;
  const { state, warnings, progress, changes } = await run();
  expect(warnings.toSorted((a, b) => a.field?.localeCompare(b.field))).toMatchObject(expected);
  expect([state, progress.items, changes]).toEqual(['failed', 0, undefined]);
  shop.design = undefined;
  expect(await run()).toMatchObject({ state: 'finished', held: undefined, changes: undefined, warnings: [] });
});

test('a number that became 0 is traced to its selector, in every run until the spider is fixed', async () => {
  const { shop, run } = await monitoredShop({}, 5);
  await run({ handle: asNumber });
  shop.design = 'a renamed class';
  const expected = [
    price('placeholder', saying('".price" matches nothing on 5 of 5 pages; ".cost" holds what it held in run 1')),
  ];
  expect((await run({ handle: asNumber })).warnings).toEqual(expected);
  expect((await run({ handle: asNumber })).warnings).toEqual(expected);
  const fixed = ({ $, emit }) => emit({ sku: $('.sku').text(), price: Number($('.cost').text().slice(1)) });
  // The title is left out on purpose.
  expect((await run({ handle: fixed, version: 'fixed' })).warnings).toEqual([]);
  expect((await run({ handle: fixed, version: 'fixed' })).warnings).toEqual([]);
});

test('a handler that gives no item without a price is told where the price went', async () => {
  const { shop, run } = await monitoredShop({}, 10);
  const handle = (context) => context.$('.price').length && asNumber(context);
  await run({ handle });
  shop.design = 'a renamed class';
  expect((await run({ handle })).warnings).toEqual([
    {
      check: 'noItems',
      route: 'product',
      message: saying('".price" matches nothing on 10 of 10 pages; ".cost" holds what it held'),
    },
  ]);
});

test('dead links raise nothing on a quiet day, and a site that has lost its pages does', async () => {
  const { shop, run } = await monitoredShop({ revisitAfter: undefined }, 20);
  for (const product of shop.products.slice(0, 4)) product.status = 404;
  await run();
  expect(await run()).toMatchObject({ progress: { failures: 0, gone: 4 }, warnings: [] });
  for (const product of shop.products) product.status = 404;
  expect((await run({ fresh: true })).warnings).toMatchObject([{ check: 'failures', message: saying('20 of 20') }]);
});

test('an item that a list has pushed out of sight is not removed, by a run that stops early or by a reparse', async () => {
  const skus = ['c', 'b', 'a'];
  const rows = (from: number) => JSON.stringify(skus.slice(from, from + 2));
  const site = await serve(({ path }) =>
    path === '/1' ? rows(0) : path === '/2' ? rows(2) : path === '/3' ? rows(4) : 404,
  );
  const handle = ({ response, request, emit, enqueue }) => {
    for (const sku of response.json()) emit({ sku });
    if (response.json().length === 2) enqueue(`/${Number(request.url.at(-1)) + 1}`);
  };
  const routes = { list: { list: true, stopEarly: true, handle } };
  const { run } = await monitoredShop(
    { startUrls: [`${site.url}/1`], routes, itemKey: ['sku'], changes: true, archive: tempFolder() },
    0,
  );
  await run();
  skus.unshift('e', 'd');
  expect((await run()).changes).toEqual({ added: 2, changed: 0, removed: 0 });
  expect(await run({ reparse: true })).toMatchObject({ state: 'finished', changes: undefined });
});

test('a list that has shrunk to one page is reported once, and is not broken', async () => {
  const { shop, run } = await monitoredShop({ revisitAfter: undefined });
  await run();
  shop.products.splice(10);
  expect(await run()).toMatchObject({ state: 'finished', warnings: [{ check: 'noLinks' }] });
  expect((await run()).warnings).toEqual([]);
});

test('when only new pages are fetched, a quiet day raises nothing and three broken pages are enough', async () => {
  const { shop, run } = await monitoredShop({ revisitAfter: undefined });
  await run();
  shop.design = 'a renamed class';
  expect(await run()).toMatchObject({ progress: { pages: 4 }, warnings: [] });
  shop.products.push(...[41, 42, 43].map(productOf));
  expect((await run()).warnings).toEqual([
    price('emptyField', saying('"main > .price" matches nothing on 3 of 3 pages')),
  ]);
});

test.runIf(FULL).each([
  ['fetch only what is new', undefined, asNumber],
  ['fetch every page', 1, asText],
])('fifty ordinary runs that %s raise nothing', async (_, revisitAfter, handle) => {
  const { shop, run } = await monitoredShop({ revisitAfter }, 30);
  const dice = fc.sample(fc.noBias(fc.nat(999)), { seed: SEED, numRuns: 20_000 });
  const chance = (share: number) => dice.pop() < 1000 * share;
  let newest = 30;
  for (let day = 1; day <= 50; day++) {
    const isQuiet = day % 3 === 0;
    const isSale = day % 10 === 7;
    if (!isQuiet) {
      for (let count = day % 5; count > 0; count--) shop.products.unshift(productOf(++newest));
      for (let count = day % 4; count > 0; count--) shop.products.pop();
      for (const product of shop.products) {
        const price = productOf(product.id).price + (chance(0.2) ? 3 : 0);
        const offer = isSale ? { price: price / 2, was: product.price } : { price, was: undefined };
        Object.assign(product, offer, {
          soldOut: chance(day % 11 === 5 && revisitAfter ? 0.3 : 0.1),
          badge: day % 8 < 4 && chance(0.3) ? 'New' : undefined,
          status: chance(0.02) ? 500 : undefined,
        });
      }
    }
    expect((await run({ handle })).warnings, `run ${day}`).toEqual([]);
  }
});
