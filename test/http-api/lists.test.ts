import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import { createInterface } from 'node:readline';
import { expect, test } from 'vitest';
import { openDashboard, refusal } from '../support/dashboard.js';
import { jobFile, spiderFile, writeSpider } from '../support/files.js';
import { PATIENT, sharedFleet } from '../support/fleet.js';
import { links, serve } from '../support/sites.js';
import { FULL, firstOf } from '../support/size.js';
import { gate } from '../support/until.js';

const fleet = sharedFleet({ workerArgs: PATIENT });
const PAGES = Array.from({ length: 12 }, (_, n) => n);

test.each(firstOf([3, 1], 1))('with %i partitions, every list can be read on from any line', async (partitions) => {
  const site = await serve(({ path }) =>
    path === '/' ? links(...PAGES.flatMap((n) => [`/item/${n}`, `/gone/${n}`])) : path.includes('item') ? 'x' : 404,
  );
  const tracked = `itemKey: ['url'], changes: true, partitions: ${partitions}`;
  const id = await fleet.enter(
    spiderFile(`{ name: 'lists${partitions}', mode: 'static', startUrls: ['${site.url}/'], ${tracked}, routes: {
      page: { handle({ request, emit, follow, log }) { emit({ url: request.url, id: 2n ** 60n }); log.info('seen'); follow('a'); } } } }`),
  );
  await fleet.finish(id);
  const { api } = await openDashboard(fleet);
  await expect.poll(async () => (await api(`/tasks/${id}/logs`)).text.match(/"seen"/g)).toHaveLength(13);
  const sizes = { items: 13, failed: 12, logs: 13, changes: 13 };
  for (const [list, size] of Object.entries(sizes)) {
    const path = `/tasks/${id}/${list}`;
    const whole = (await api(`${path}?after=`)).body;
    if (list !== 'logs') expect(whole, list).toHaveLength(size);
    for (const [at, { cursor }] of whole.slice(0, size).entries()) {
      const rest = (await api(`${path}?after=${encodeURIComponent(cursor)}&limit=${size - at}`)).body;
      expect(rest.slice(0, size - at - 1), `${list} after line ${at}`).toEqual(whole.slice(at + 1, size));
    }
    expect(await api(`${path}?after=7;x`)).toMatchObject(refusal(400, /give the "cursor" of a line/));
  }
  expect((await api(`/tasks/${id}/items?limit=1`)).text).toMatch(/"id":1152921504606846976}}\n$/);
  for (const list of ['items', 'export', 'changes'])
    expect(await api(`/tasks/${id}/${list}?run=2`)).toMatchObject(refusal(404, /has no run 2/));
  for (const list of ['items', 'export'])
    expect(await api(`/tasks/${id}/${list}?type=itme`)).toMatchObject(refusal(400, /one of its types: "item"/));
});

test('items that sinks have taken are not passed off as an empty list', async () => {
  const id = await fleet.enter(
    writeSpider(`import { defineJob, redisList } from 'crawl-cluster';
      export default defineJob({ name: 'sunk', sinks: [redisList({ key: 'out' })], run: ({ emit }) => emit({ n: 1 }) });`),
  );
  await fleet.finish(id);
  const { api } = await openDashboard(fleet);
  for (const list of ['items', 'export'])
    expect(await api(`/tasks/${id}/${list}`)).toMatchObject(refusal(409, /partial=true/));
  expect(await api(`/tasks/${id}/items?partial=true`)).toMatchObject({ status: 200, body: [] });

  // From now on its items are kept for the dependant, but the first has gone.
  await fleet.enter(
    jobFile(`{ name: 'reader', async run({ parents }) { for await (const _ of parents[0].items()); } }`),
    {
      after: [id],
    },
  );
  expect((await api(`/tasks/${id}`)).body.itemsLeave).toBeUndefined();
  expect(await api(`/tasks/${id}/items`)).toMatchObject(refusal(409, /partial=true/));
});

test('a client that asks again and again misses no item beside a sink, and untaken items are a whole list', async () => {
  const held = gate();
  const site = await serve(held.page('x'));
  const id = await fleet.enter(
    writeSpider(`import { defineSpider, redisList } from 'crawl-cluster';
      export default defineSpider({ name: 'polled', mode: 'static', startUrls: ['${site.url}/'], sinks: [redisList({ type: 'item' })],
        routes: { page: { handle({ emit }) { emit({ n: 1 }); emit({ n: 2 }, { type: 'note' }); } } } });`),
  );
  const { api } = await openDashboard(fleet);
  const read = async (query) => (await api(`/tasks/${id}/items?${query}`)).body.map(({ item }) => item.n);
  expect(await read('partial=true')).toEqual([]);
  held.open();
  await fleet.client.wait(id);
  expect([await read('partial=true'), await read('type=note')]).toEqual([[1, 2], [2]]);
});

test.runIf(FULL)(
  'a reader that has stopped holds nothing up, and a list that is cut short never looks whole',
  async () => {
    const shards = FULL ? 200 : 12;
    const id = await fleet.enter(
      jobFile(
        `{ name: 'many', run({ emit }) { for (let n = 0; n < 5000; n++) emit({ n, text: 'x'.repeat(${FULL ? 100 : 600}) }); } }`,
      ),
      { shards },
    );
    await fleet.client.wait(id);
    const { url, api, token } = await openDashboard(fleet);
    const headers = { authorization: `Bearer ${token}` };
    const open = async (): Promise<IncomingMessage> =>
      (await once(get(`${url}/v1/tasks/${id}/items`, { headers }), 'response'))[0];
    const [stopped, reading] = [await open(), await open()];
    let count = 0;
    for await (const _ of createInterface(reading)) count++;
    expect([count, reading.complete]).toEqual([5000 * shards, true]);

    // Had the server read ahead for the stopped reader, the task's end would not matter to it.
    expect(await api(`DELETE /tasks/${id}`)).toMatchObject({ status: 200 });
    await expect(once(stopped.resume(), 'end')).rejects.toThrow('aborted');
  },
);
