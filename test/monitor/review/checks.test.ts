import { expect, test } from 'vitest';
import { productOf } from '../../../fixtures/changing-shop.js';
import { asText, monitoredShop } from './runs.js';

test.each([
  [{ minItems: 10 }, (shop) => shop.products.splice(9), 'the run gave 9 items, and minItems asks for 10'],
  [
    { maxDrop: 0.25 },
    (shop) => shop.products.splice(8),
    'the run gave 8 items where run 2 gave 12, and maxDrop allows 25% fewer',
  ],
  [
    { maxFailedShare: 0.05 },
    (shop) => Object.assign(shop.products[0], { status: 500 }),
    '1 of 14 pages failed, and maxFailedShare allows 5%',
  ],
  [
    { filled: { price: 0.9 } },
    (shop) => Object.assign(shop, { design: 'a renamed class' }),
    '"price" is filled in 0 of 12 items, and checks ask for 90%: "main > .price" matches nothing on 12 of 12 pages; ".cost" holds what it held in run 2',
  ],
])('%j fails the run that breaks it, and counts the items that itemKey drops', async (checks, spoil, message) => {
  const { shop, run } = await monitoredShop({ checks, itemKey: ['sku'] }, 12);
  await run();
  expect(await run()).toMatchObject({ state: 'finished', progress: { items: 0 }, warnings: [] });
  spoil(shop);
  const { state, reason, warnings } = await run();
  expect([state, reason]).toEqual(['failed', `checks failed: ${message}`]);
  expect(warnings[0]).toMatchObject({ check: Object.keys(checks)[0], message });
});

test.each([false, '1d'])(
  'with revisitAfter: %j, a run that finds little or nothing new passes, and a broken one fails',
  async (revisitAfter) => {
    const { shop, run } = await monitoredShop({ revisitAfter, checks: { minItems: 10, maxDrop: 0.25 } }, 12);
    await run();
    expect(await run()).toMatchObject({ state: 'finished', progress: { items: 0 }, warnings: [] });
    shop.products.push(productOf(13));
    expect(await run()).toMatchObject({ state: 'finished', progress: { items: 1 } });
    shop.design = 'a list with renamed links';
    expect((await run()).reason).toContain('the run gave 0 items, and minItems asks for 10');
    shop.design = undefined;
    shop.products.splice(8);
    expect((await run({ fresh: true })).reason).toContain('the run gave 8 items where run 1 gave 12');
  },
);

test('a quiet run does not pass after a first run that gave too few', async () => {
  const { run } = await monitoredShop({ revisitAfter: false, checks: { minItems: 10 } }, 3);
  expect([(await run()).state, (await run()).state]).toEqual(['failed', 'failed']);
});

test('a failed run is not what later runs are compared with, until it is released', async () => {
  const { shop, run } = await monitoredShop({ checks: { maxDrop: 0.2, hold: true } }, 12);
  await run();
  shop.products.splice(8);
  expect(await run()).toMatchObject({ state: 'failed', held: 8, progress: { items: 0 } });
  expect(await run()).toMatchObject({ state: 'failed', run: 3, held: 8 });
  expect(await run({ release: true })).toMatchObject({
    state: 'finished',
    run: 3,
    held: undefined,
    progress: { items: 8 },
  });
  expect(await run()).toMatchObject({ state: 'finished', run: 4 });
  await expect(run({ release: true })).rejects.toThrow('did not fail its checks');
});

test('filled is about the types that have the field, and a misspelt field fails', async () => {
  const handle = (context) => {
    asText(context);
    context.emit({ stars: 5 }, { type: 'review' });
  };
  expect(await (await monitoredShop({ checks: { filled: { price: 1 } } }, 3)).run({ handle })).toMatchObject({
    state: 'finished',
  });
  const { reason } = await (await monitoredShop({ checks: { filled: { prise: 0.5 } } }, 3)).run({ handle });
  expect(reason).toContain('"prise" is filled in 0 of 6 items');
});

test.each([
  [{ changes: true }, 'add an itemKey'],
  [{ checks: { filled: { price: 90 } } }, 'give a share from 0 to 1'],
  [{ checks: { minitems: 1 } }, 'did you mean "minItems"'],
  [{ sinks: [{ changes: true, write() {} }] }, 'add changes: true'],
  [{ notify: ['https://ops.example'] }, 'expected webhook({ url })'],
  [{ archive: true }, 'expected a folder, or s3({ bucket })'],
])('%j is refused', async (settings, message) => {
  expect((await monitoredShop(settings, 1)).run).toThrow(message);
});
