import { expect, test } from 'vitest';
import { crawl as run } from '../support/cli.js';
import { spiderFile } from '../support/files.js';
import { PATIENT, sharedFleet } from '../support/fleet.js';
import { serve } from '../support/sites.js';
import { FULL } from '../support/size.js';
import { crawlProducts, range } from './products.js';

const fleet = sharedFleet({ workerArgs: [...PATIENT, '--tabs', '2'] });
const json = (value) => ({ headers: { 'content-type': 'application/json' }, body: JSON.stringify(value) });
const product = (id) => ({ id, price: `${id}.50` });
const byId = (items) => items.toSorted((a, b) => a.id - b.id);

const crawl = crawlProducts.bind(null, fleet);

const FROM_DOM = `waitFor: 'h1', handle: ({ $, emit }) => emit({ id: Number($('h1').text()), price: $('p').text() })`;

test('pages whose HTML holds the data are not rendered, but for one in ten that needs a script for its price', async () => {
  const page = (_, id) =>
    id % 10
      ? `<h1>${id}</h1><p>${id}.50</p>`
      : `<h1>${id}</h1><p></p><script>document.querySelector('p').append('${id}.50')</script>`;
  const { items, stats, decision } = await crawl('mostly-plain', 80, page, FROM_DOM);
  expect(byId(items)).toEqual(range(80).map(product));
  expect(decision).toMatchObject({ route: 'item', way: 'http' });
  expect(stats['auto/http']).toBeGreaterThan(50);
});

test.runIf(FULL)('new code is sampled again, since it may read what only a browser shows', async () => {
  const site = await serve(
    ({ path }) => `<h1>${path}</h1><p></p><script>document.querySelector('p').append('9')</script>`,
  );
  const spider = (fields) =>
    spiderFile(
      `{ name: 'edited', mode: 'auto', routes: { item: { waitFor: 'h1', handle: ({ $, emit }) => emit({ ${fields} }) } } }`,
    );
  const push = (from) => fleet.redis.lpush('edited:start_urls', ...range(5).map((id) => `${site.url}/${from + id}`));
  const id = await fleet.submit(spider("title: $('h1').text()"));
  await push(0);
  await fleet.finish(id);
  expect((await fleet.stat(id)).auto).toMatchObject([{ way: 'http' }]);
  await fleet.ok('submit', spider("title: $('h1').text(), price: $('p').text()"), '--update', id);
  await push(10);
  expect((await fleet.finish(id)).slice(5)).toMatchObject(Array(5).fill({ price: '9' }));
});

test('two empty results prove nothing', async () => {
  const { decision } = await crawl('empty', 6, () => '<h1></h1>', "waitFor: 'h1', handle() {}");
  expect(decision?.way ?? 'learning').toBe('learning');
});

/** The same script is on every page, and from the 15th on it changes the price. */
const repriced = (_, id) =>
  `<h1>${id}</h1><p>${id < 15 ? id : 0}.50</p><script>document.querySelector('p').innerText = '${id}.50'</script>`;

test.each([
  ['a spot check', 30],
  ["the check of a run's last page", 15],
])('%s that differs withdraws the guesses, and their pages are redone', async (_, count) => {
  const { items, stats, decision } = await crawl(`repriced-${count}`, count, repriced, FROM_DOM);
  expect(byId(items)).toEqual(range(count).map(product));
  expect(decision).toMatchObject({ way: 'browser', reason: expect.stringContaining('spot check') });
  expect([stats['auto/mismatch'] > 0, stats['auto/redone'] > 0]).toEqual([true, true]);
});

test.runIf(FULL)(
  'under run, redone pages keep within maxPages, and the item hook hears only of right items',
  async () => {
    const site = await serve((visit) => repriced(visit, Number(visit.path.slice(1))));
    const items = await run(
      spiderFile(`{
      name: 'limited', mode: 'auto', maxPages: 16, politeness: { concurrency: 1 },
      startUrls: ${JSON.stringify(range(16).map((id) => `${site.url}/${id}`))},
      hooks: { item: ({ item }) => fetch('${site.url}/0?heard=' + item.price) }, routes: { item: { ${FROM_DOM} } },
    }`),
    );
    expect(byId(items)).toEqual(range(16).map(product));
    const heard = site.paths().flatMap((path) => /heard=(.*)/.exec(path)?.[1] ?? []);
    expect(heard.sort()).toEqual(
      range(16)
        .map((id) => product(id).price)
        .sort(),
    );
  },
);

test.each([
  ['reads its own answer', (id) => `fetch('/api/${id}').then((answer) => answer.json())`, 'browser'],
  ['only reports its visit', (id) => `fetch('/api/${id}'); fetch('/api/0').then((answer) => answer.json())`, 'http'],
])('a route whose every page %s ends up with the fitting way', async (name, script, way) => {
  const page = ({ path }, id) =>
    path.startsWith('/api') ? json({ isShared: !id }) : `<h1>${id}</h1><p>${id}.50</p><script>${script(id)}</script>`;
  const { items, decision } = await crawl(name.replaceAll(' ', '-'), 9, page, FROM_DOM);
  expect(byId(items)).toEqual(range(9).map(product));
  expect(decision.way).toBe(way);
  expect(/a call of its own/.test(decision.reason ?? '')).toBe(way === 'browser');
});

test('capture gives each call that matches, however fast, and fails a page that makes none', async () => {
  const script = `fetch('/api/1'); fetch('/other'); const call = new XMLHttpRequest(); call.open('POST', '/api/2'); call.send('sent')`;
  const site = await serve({
    '/': `<h1></h1><script>${script}</script>`,
    '/silent': '<h1></h1>',
    '/api/1': json(1),
    '/api/2': json(2),
  });
  const id = await fleet.submit(
    spiderFile(`{
      name: 'capture', startUrls: ['${site.url}/', { url: '${site.url}/silent', route: 'silent' }], retries: 0,
      routes: {
        page: { waitFor: 'h1', capture: /api/, handle({ captured, emit }) { for (const { json, ...call } of captured) emit({ ...call, json: json() }); } },
        silent: { capture: /api/, timeoutMs: 4000, handle() {} },
      },
    }`),
  );
  expect(await fleet.finish(id)).toEqual([
    { url: `${site.url}/api/1`, method: 'GET', status: 200, json: 1 },
    { url: `${site.url}/api/2`, method: 'POST', body: 'sent', status: 200, json: 2 },
  ]);
  expect(await fleet.failed(id)).toMatchObject([
    { url: `${site.url}/silent`, error: expect.stringMatching(/no such call|timed out/) },
  ]);
});
