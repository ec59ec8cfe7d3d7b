import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cli, expectRefusal, ok } from '../support/cli.js';
import { openDashboard } from '../support/dashboard.js';
import { spiderFile, tempFolder } from '../support/files.js';
import { all, PATIENT, sharedFleet } from '../support/fleet.js';
import { sheetRows } from '../support/sheets.js';
import { serve } from '../support/sites.js';

const fleet = sharedFleet({ workerArgs: PATIENT });

const TODAY = [
  ['sku', 'price'],
  ['L2', 8],
  ['L3', 3],
  ['L10', 10],
];

/** By `nextDay`, one product has changed, one is deleted and one is new. */
async function openShop(name: string, settings: string) {
  let prices: object = { L10: 10, L1: 1, L2: 9 };
  const site = await serve({ '/': () => `<p>${JSON.stringify(prices)}</p>` });
  const spider = spiderFile(`{
    name: '${name}', mode: 'static', startUrls: ['${site.url}/'], ${settings},
    routes: { page: { list: true, handle({ $, emit }) {
      for (const [sku, price] of Object.entries(JSON.parse($('p').text()))) emit({ sku, price });
    } } },
  }`);
  return { spider, nextDay: () => (prices = { L10: 10, L3: 3, L2: 8 }) };
}

async function crawlTwoDays(name: string, settings: string): Promise<number> {
  const { spider, nextDay } = await openShop(name, settings);
  const id = await fleet.submit(spider);
  await fleet.finish(id);
  nextDay();
  await fleet.client.rerun(id);
  await fleet.finish(id);
  return id;
}

const SINK = `sinks: [{ name: 'away', write() {} }]`;

test('the current items and the changes are a sheet, though a sink took the items', async () => {
  const id = await crawlTwoDays('daily', `itemKey: ['sku'], changes: true, ${SINK}`);
  const [items, changes] = [join(tempFolder(), 'a.xlsx'), join(tempFolder(), 'b.xlsx')];
  const [{ url, token, api }] = await Promise.all([
    openDashboard(fleet),
    fleet.ok('items', id, '--current', '-o', items),
    fleet.ok('changes', id, '--run', 2, '-o', changes),
  ]);
  expect(await sheetRows(items)).toEqual(TODAY);
  const [header, ...rows] = await sheetRows(changes);
  const shown = ['change', 'key.sku', 'item.price', 'before.price'].map((name) => header.indexOf(name));
  expect(rows.map((row) => shown.map((at) => row[at]))).toEqual([
    ['added', 'L3', 3, null],
    ['changed', 'L2', 8, 9],
    ['removed', 'L1', null, 1],
  ]);

  const download = async (path: string) => {
    const response = await fetch(`${url}/v1/tasks/${id}/${path}`, { headers: { authorization: `Bearer ${token}` } });
    return sheetRows(new Uint8Array(await response.arrayBuffer()));
  };
  expect(await download('export?format=xlsx&current=true')).toEqual(TODAY);
  expect(await download('changes/export?format=xlsx&run=2')).toEqual([header, ...rows]);
  expect((await api(`/tasks/${id}/types?current=true`)).body).toEqual({ types: [{ type: 'item', items: 3 }] });
});

test('a state folder gives its current items too', async () => {
  const { spider, nextDay } = await openShop('alone', `itemKey: ['sku'], changes: true`);
  const [state, file] = [tempFolder(), join(tempFolder(), 'a.xlsx')];
  await ok(['run', spider, '--state', state]);
  nextDay();
  await ok(['run', spider, '--state', state]);
  await ok(['items', '--state', state, '--current', '-o', file]);
  expect(await sheetRows(file)).toEqual(TODAY);
});

test('without changes, the latest versions are picked from Redis, or the fix is named', async () => {
  const [kept, taken, unkeyed] = await Promise.all([
    crawlTwoDays('kept', `itemKey: ['sku']`),
    crawlTwoDays('taken', `itemKey: ['sku'], ${SINK}`),
    crawlTwoDays('unkeyed', 'retries: 1'),
  ]);
  const current = (id: number) => all(fleet.client.items(id, { current: true }));
  expect((await current(kept)).map(({ sku, price }) => `${sku} ${price}`)).toEqual(['L10 10', 'L1 1', 'L3 3', 'L2 8']);
  await expect(current(taken)).rejects.toThrow(/^4 of the current items were delivered and not kept; .*changes: true/);
  await expect(current(unkeyed)).rejects.toThrow(/^no item has a key/);
});

test('push takes arguments and a sheet, and pushes nothing if a row is wrong', async () => {
  const site = await serve({ '/a': 'a', '/b': 'b' });
  const id = await fleet.submit(
    spiderFile(`{ name: 'pushed', mode: 'static',
      routes: { page: { handle: ({ $, request, emit }) => emit({ page: $.text(), ...request.meta }) } } }`),
  );
  const file = join(tempFolder(), 'list.csv');
  writeFileSync(file, `url,sku\n${site.url}/c,1\n/d,2\n`);
  expectRefusal(
    await cli(['push', `${id}`, '--file', file]),
    1,
    /nothing was pushed, because of .*list.csv, line 3: not a valid/,
  );
  writeFileSync(file, `\ufeffsku;URL\r\n007;${site.url}/b\r\n`);
  expect(await fleet.json('push', id, `${site.url}/a`, '--file', file)).toEqual({ taskid: id, pushed: 2 });
  expect(await fleet.finish(id)).toEqual(expect.arrayContaining([{ page: 'a' }, { page: 'b', sku: '007' }]));
});
