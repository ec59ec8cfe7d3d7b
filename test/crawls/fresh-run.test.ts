import { expect, test } from 'vitest';
import { jsonLines, ok } from '../support/cli.js';
import { spiderFile, tempFolder } from '../support/files.js';
import { PATIENT, sharedFleet } from '../support/fleet.js';
import { links, serve } from '../support/sites.js';
import { FULL, firstOf } from '../support/size.js';

const fleet = sharedFleet({ workerArgs: PATIENT });
const SKUS = Array.from({ length: 12 }, (_, n) => `${n}`);
/** Products 0 and 1 are deleted, and 2 is only unlisted. A listed one has the `meta` of its newest link. */
const LEFT = SKUS.slice(2).map((sku) => ({ sku, day: sku === '2' ? 1 : 2 }));

async function openShop(settings: string) {
  let day = 1;
  const site = await serve(({ path }) => {
    if (path === '/') return `<b>${day}</b>${links(...SKUS.slice(day > 1 ? 3 : 0).map((sku) => `/p/${sku}`))}`;
    const sku = path.slice('/p/'.length);
    return SKUS.slice(day > 1 ? 2 : 0).includes(sku) ? `<h1>${sku}</h1>` : 404;
  });
  const spider = spiderFile(`{
    name: 'port${new URL(site.url).port}', mode: 'static', startUrls: ['${site.url}/'], itemKey: ['sku'], changes: true, ${settings}
    routes: {
      product: { match: '/p/*', handle: ({ $, request, emit }) => emit({ sku: $('h1').text(), day: request.meta.day }) },
      list: { list: true, handle: ({ $, follow }) => follow('a', { meta: { day: Number($('b').text()) } }) },
    },
  }`);
  return { spider, nextDay: () => day++, fetches: () => site.paths().filter((path) => path.startsWith('/p/')).length };
}

const SETTINGS = ['partitions: 3,', '', "revisitAfter: '1d',", 'revisitAfter: 1, partitions: 2,'];

test.each(firstOf(SETTINGS, 1))(
  'a fresh run removes the items of deleted pages that nothing links to, with { %s }',
  async (settings) => {
    const { spider, nextDay, fetches } = await openShop(settings);
    const id = await fleet.submit(spider);
    await fleet.finish(id);
    nextDay();
    await fleet.client.rerun(id, { fresh: true });
    await fleet.finish(id);
    expect(jsonLines((await fleet.ok('items', id, '--current')).stdout)).toEqual(LEFT);
    expect(fetches()).toBe(2 * SKUS.length);
  },
);

test.runIf(FULL)('so does one in a state folder, and an ordinary run then fetches no product', async () => {
  const { spider, nextDay, fetches } = await openShop('');
  const state = tempFolder();
  await ok(['run', spider, '--state', state]);
  nextDay();
  await ok(['run', spider, '--state', state, '--fresh']);
  await ok(['run', spider, '--state', state]);
  expect(jsonLines((await ok(['items', '--state', state, '--current'])).stdout)).toEqual(LEFT);
  expect(fetches()).toBe(2 * SKUS.length);
});
