import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { openDashboard, refusal } from '../support/dashboard.js';
import { spiderFile } from '../support/files.js';
import { PATIENT, sharedFleet, startFleet } from '../support/fleet.js';
import { serve } from '../support/sites.js';
import { FULL } from '../support/size.js';
import { until } from '../support/until.js';

const fleet = sharedFleet({ workerArgs: PATIENT });
const ALLOW = '--allow-private-addresses';

/** A page that never ends. `open` is how many requests for it have a connection. */
function endlessPage() {
  const state = { open: 0 };
  const page = (_, response) => {
    state.open++;
    response.on('close', () => state.open--);
    return new Promise<string>(() => {});
  };
  return Object.assign(state, { page });
}

function post({ url, token }, page: string, signal?: AbortSignal) {
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  return fetch(`${url}/v1/scrape`, { method: 'POST', headers, body: JSON.stringify({ url: page }), signal });
}

/** A host's limiter expires by itself within seconds. */
const keysOf = async ({ redis }) => (await redis.keys('*')).filter((key) => !/^cc:(gate:|\{cluster\})/.test(key));

test('a scrape gives the finished page and its fields, shares no cookies, and stores nothing', async () => {
  const site = await serve({
    '/robots.txt': { body: 'User-agent: *\nDisallow: /staff' },
    '/old': { status: 302, headers: { location: '/lamp', 'set-cookie': 'visitor=1' } },
    '/lamp': `<title>Lamp</title><h1>Lämp</h1><p></p>
      <script>fetch('/price').then((r) => r.text()).then((text) => document.querySelector('p').append(text))</script>`,
    '/price': 'SKU a7, $1,200.50',
    '/own': ({ headers }) => ({ headers: { 'cache-control': 'max-age=60' }, body: headers.authorization ?? 'guest' }),
    '/moved': { status: 300, body: 'choose' },
  });
  const { api } = await openDashboard(fleet, ALLOW);
  const scrape = (path: string, fields?: object) => api('POST /scrape', { url: site.url + path, fields });
  const fields = {
    name: 'h1',
    sku: { css: 'p', match: 'sku (\\w+)', flags: 'i' },
    price: { css: 'p', match: '\\$.*', as: 'number' },
  };
  expect((await scrape('/old', fields)).body).toEqual({
    url: `${site.url}/lamp`,
    status: 200,
    title: 'Lamp',
    markdown: '# Lämp\n\nSKU a7, $1,200.50',
    item: { name: 'Lämp', sku: 'a7', price: 1200.5 },
  });
  expect(await scrape('/lamp')).toMatchObject({ status: 200, body: { item: null } });
  const cookies = site.log.filter(({ path }) => path === '/lamp').map(({ headers }) => headers.cookie);
  expect(cookies).toEqual(['visitor=1', undefined]);

  const asUser = await api('POST /scrape', { url: `${site.url.replace('//', '//ann:pw@')}/own` });
  expect([asUser.body.markdown, (await scrape('/own')).body.markdown]).toEqual([`Basic ${btoa('ann:pw')}`, 'guest']);

  expect(await scrape('/lamp', { a: 'h1[[' })).toMatchObject(refusal(400, /not a CSS selector/));
  expect(await scrape('/none')).toMatchObject({ status: 200, body: { status: 404 } });
  expect(await scrape('/moved')).toMatchObject(refusal(502, /HTTP 300/));
  expect(await scrape('/staff')).toMatchObject(refusal(422, /robots.txt forbids/));
  expect(await scrape('/lamp', { a: { css: 'h2', required: true } })).toMatchObject(refusal(502, /required field "a"/));
  expect(await scrape('/lamp', { a: { match: '(' } })).toMatchObject(refusal(400, /fields.a.match: Invalid/));
  expect(await scrape('/lamp', { a: { cs: 'p' } })).toMatchObject(refusal(400, /did you mean "css"/));
  expect(await api('POST /scrape', { url: 'ftp://shop.test/' })).toMatchObject({ status: 400 });
  expect(await keysOf(fleet)).toEqual([]);
});

test('a private address is refused unless the dashboard allows it', async () => {
  const site = await serve(() => '<h1>inner</h1>');
  const { api } = await openDashboard(fleet);
  for (const url of [site.url, `http://localhost:${site.port}/`]) {
    expect(await api('POST /scrape', { url })).toMatchObject(
      refusal(422, /^\S+ is a private address; .*--allow-private/),
    );
  }
  expect(site.log).toEqual([]);
});

test('a burst past the limit gets 429, and callers that hang up free the worker and leave nothing', async () => {
  const endless = endlessPage();
  const site = await serve({ '/endless': endless.page, '/': '<h1>Shop</h1>' });
  const dashboard = await openDashboard(fleet, ALLOW);
  const hangUp = new AbortController();
  const calls = Array.from({ length: 101 }, (_, at) => post(dashboard, `${site.url}/endless?${at}`, hangUp.signal));
  const first = await Promise.race(calls);
  expect([first.status, first.headers.get('retry-after')]).toEqual([429, '1']);
  await until(() => endless.open);
  hangUp.abort();
  expect((await Promise.allSettled(calls)).filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
  await until(() => !endless.open);
  await until(async () => (await dashboard.api('POST /scrape', { url: site.url })).status === 200);
  expect(await keysOf(fleet)).toEqual([]);
});

test('with no worker the answer is 503', async () => {
  const site = await serve({ '/': '<h1>Shop</h1>' });
  const { api } = await openDashboard(await startFleet({ workers: 0 }), ALLOW);
  expect(await api('POST /scrape', { url: site.url })).toMatchObject(refusal(503, /no worker is alive/));
});

test.runIf(FULL)('another worker takes the page of one that dies', async () => {
  const endless = endlessPage();
  let isMended = false;
  const site = await serve({ '/': (visit, response) => (isMended ? '<h1>Shop</h1>' : endless.page(visit, response)) });
  const own = await startFleet();
  const answer = (await openDashboard(own, ALLOW)).api('POST /scrape', { url: site.url });
  await until(() => endless.open);
  await own.addWorker();
  isMended = true;
  await own.workers[0].kill();
  expect(await answer).toMatchObject({ status: 200, body: { markdown: '# Shop' } });
  expect(await keysOf(own)).toEqual([]);
});

test.runIf(FULL)('signed workers refuse a dashboard that lacks their secret', async () => {
  const site = await serve({ '/': '<h1>Shop</h1>' });
  const own = await startFleet({ workers: 0 });
  await own.addWorker([], { CRAWL_CLUSTER_SECRET: 'the-secret-of-the-workers' });
  const { api } = await openDashboard(own, ALLOW);
  expect(await api('POST /scrape', { url: site.url })).toMatchObject(refusal(503, /CRAWL_CLUSTER_SECRET/));
  expect(site.log).toEqual([]);
});

test.runIf(FULL)('a pattern that never ends fails its own call, and the worker lives on', async () => {
  const site = await serve({ '/': `<h1>${'a'.repeat(60)}!</h1>` });
  const { api } = await openDashboard(fleet, ALLOW);
  const fields = { name: { css: 'h1', match: '^(a+)+$' } };
  expect(await api('POST /scrape', { url: site.url, fields })).toMatchObject(refusal(502, /past the limit of 5 s/));
  expect(await api('POST /scrape', { url: site.url })).toMatchObject({ status: 200 });
});

test.runIf(FULL)('a scrape goes before a crawl that has every tab', async () => {
  const site = await serve(async ({ path }) => (path === '/wanted' ? '<h1>Lamp</h1>' : sleep(200, '<h1>Other</h1>')));
  const own = await startFleet({ workerArgs: ['--browsers', '1', '--tabs', '1'] });
  const startUrls = JSON.stringify(Array.from({ length: 500 }, (_, at) => `${site.url}/${at}`));
  const id = await own.enter(
    spiderFile(`{ name: 'large', startUrls: ${startUrls}, routes: { page: { handle() {} } } }`),
  );
  const { api } = await openDashboard(own, ALLOW);
  await until(() => site.log.length > 3);
  expect((await api('POST /scrape', { url: `${site.url}/wanted` })).body).toMatchObject({ markdown: '# Lamp' });
  expect((await own.stat(id)).state).toBe('running');
});
