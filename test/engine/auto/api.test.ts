import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { spiderFile } from '../../support/files.js';
import { PATIENT, sharedFleet } from '../../support/fleet.js';
import { links, serve } from '../../support/sites.js';

const fleet = sharedFleet({ workerArgs: [...PATIENT, '--tabs', '2'] });
const range = (length) => Array.from({ length }, (_, index) => index + 1);
const json = (value) => ({ headers: { 'content-type': 'application/json' }, body: JSON.stringify(value) });
const product = (id) => ({ id, price: `${id}.50` });
const byId = (items) => items.toSorted((a, b) => a.id - b.id);
const sign = (id) => createHash('sha1').update(`${id}`).digest('hex');

/** Crawls `count` products, each at /p/ID, with an auto route. */
async function crawl(name, count, page, route) {
  const site = await serve((visit) =>
    visit.path === '/'
      ? links(...range(count).map((id) => `/p/${id}`))
      : page(visit, Number(/\d+/.exec(visit.path)?.[0])),
  );
  const id = await fleet.submit(
    spiderFile(`{
      name: '${name}', startUrls: ['${site.url}/'],
      routes: { home: { match: '/', mode: 'static', handle: ({ follow }) => follow('a') }, item: { mode: 'auto', ${route} } },
    }`),
  );
  const items = await fleet.finish(id);
  const { auto, stats, failed } = await fleet.stat(id);
  expect(failed).toBe(0);
  return { items, stats, decision: auto[0] };
}

const FROM_API = `waitFor: 'h1', capture: /\\/api/, handle: ({ captured, emit }) => emit(captured[0].json())`;
const calling = (call) =>
  `<script>fetch(${call}).then(() => document.body.innerHTML = '<h1>ready</h1>')</script><body>`;

test.each([
  ['query', (id) => `'/api?id=${id}', { headers: { 'x-app': 'shop' } }`],
  ['post', (id) => `'/api', { method: 'POST', headers: { 'x-app': 'shop' }, body: '{"id":${id}}' }`],
])('an API keyed by %s is called directly', async (name, call) => {
  const page = ({ path, body, headers }, id) => {
    if (!path.startsWith('/api')) return calling(call(id));
    return headers['x-app'] === 'shop' ? json(product(body ? JSON.parse(body).id : id)) : 403;
  };
  const { items, stats, decision } = await crawl(name, 50, page, FROM_API);
  expect(byId(items)).toEqual(range(50).map(product));
  expect(decision.way).toBe('api');
  expect(stats['auto/api']).toBeGreaterThan(30);
});

test.each([
  ['signed', (id) => `'/api/${id}?sig=${sign(id)}'`, FROM_API],
  ['reads-dom', (id) => `'/api/${id}'`, FROM_API.replace('captured, emit }) =>', "$, captured, emit }) => $('h1') &&")],
  ['uses-page', (id) => `'/api/${id}'`, FROM_API.replace('captured,', 'page, captured,')],
])('a route that is %s is not called directly', async (name, call, route) => {
  const page = ({ path }, id) => (path.startsWith('/api') ? json(product(id)) : calling(call(id)));
  const { items, stats, decision } = await crawl(name, 6, page, route);
  expect(byId(items)).toEqual(range(6).map(product));
  expect(decision.way).not.toBe('api');
  expect(stats['auto/api']).toBeUndefined();
});
