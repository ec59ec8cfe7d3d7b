import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { PATIENT, sharedFleet } from '../support/fleet.js';
import { FULL, firstOf } from '../support/size.js';
import { crawlProducts, range } from './products.js';

const fleet = sharedFleet({ workerArgs: [...PATIENT, '--tabs', '2'] });
const json = (value) => ({ headers: { 'content-type': 'application/json' }, body: JSON.stringify(value) });
const product = (id) => ({ id, price: `${id}.50` });
const byId = (items) => items.toSorted((a, b) => a.id - b.id);
const sign = (id) => createHash('sha1').update(`${id}`).digest('hex');

const crawl = crawlProducts.bind(null, fleet);

const FROM_API = `waitFor: 'h1', capture: /\\/api/, handle: ({ captured, emit }) => emit(captured[0].json())`;
const calling = (call) =>
  `<script>fetch(${call}).then(() => document.body.innerHTML = '<h1>ready</h1>')</script><body>`;

test.each(
  firstOf(
    [
      ['query', (id) => `'/api?id=${id}', { headers: { 'x-app': 'shop' } }`],
      ['post', (id) => `'/api', { method: 'POST', headers: { 'x-app': 'shop' }, body: '{"id":${id}}' }`],
    ],
    1,
  ),
)('an API keyed by %s is called directly', async (name, call) => {
  const page = ({ path, body, headers }, id) => {
    if (!path.startsWith('/api')) return calling(call(id));
    return headers['x-app'] === 'shop' ? json(product(body ? JSON.parse(body).id : id)) : 403;
  };
  const { items, stats, decision } = await crawl(name, 50, page, FROM_API);
  expect(byId(items)).toEqual(range(50).map(product));
  expect(decision.way).toBe('api');
  expect(stats['auto/api']).toBeGreaterThan(30);
});

test.each(
  firstOf(
    [
      ['signed', (id) => `'/api/${id}?sig=${sign(id)}'`, FROM_API],
      [
        'reads-dom',
        (id) => `'/api/${id}'`,
        FROM_API.replace('captured, emit }) =>', "$, captured, emit }) => $('h1') &&"),
      ],
      ['uses-page', (id) => `'/api/${id}'`, FROM_API.replace('captured,', 'page, captured,')],
    ],
    2,
  ),
)('a route that is %s is not called directly', async (name, call, route) => {
  const page = ({ path }, id) => (path.startsWith('/api') ? json(product(id)) : calling(call(id)));
  const { items, stats, decision } = await crawl(name, 6, page, route);
  expect(byId(items)).toEqual(range(6).map(product));
  expect(decision.way).not.toBe('api');
  expect(stats['auto/api']).toBeUndefined();
});

test.runIf(FULL)('each shape of URL has its own calls', async () => {
  const shapes = [
    { path: (id) => `/p/${id}`, call: (id) => `/api/plain/${id}` },
    { path: (id) => `/p/${id}?variant=2`, call: (id) => `/api/variant/${id}?v=2` },
    { path: (id) => `/sale/lamp-${id}`, call: (id) => `/api/sale?id=${id}` },
  ];
  const item = (id) => ({ id, from: shapes[id % 3].call(id).split(/[/?]/)[2] });
  const page = ({ path }, id) => {
    if (path.startsWith('/api')) return json({ id, from: path.split(/[/?]/)[2] });
    return id ? calling(`'${shapes[id % 3].call(id)}'`) : 404;
  };
  const { items, stats, decision } = await crawl('shapes', 90, page, FROM_API, (id) => shapes[id % 3].path(id));
  expect(byId(items)).toEqual(range(90).map(item));
  expect(decision.way).toBe('api');
  expect(stats['auto/api']).toBeGreaterThan(45);
});

test.runIf(FULL)('an offset follows from a page number, and the first page has none', async () => {
  const page = ({ path }, n) =>
    path.startsWith('/api') ? json(product(n / 50 + 1)) : calling(`'/api?offset=${((n || 1) - 1) * 50}&limit=50'`);
  const { items, stats } = await crawl('offset', 50, page, FROM_API, (n) => (n > 1 ? `/list/${n}` : '/list'));
  expect(byId(items)).toEqual(range(50).map(product));
  expect(stats['auto/api']).toBeGreaterThan(30);
});

test.runIf(FULL)(
  'a second call takes a value from the first answer, and a page without the value is rendered',
  async () => {
    const offerOf = (id) => (id % 15 ? `${(id * 37) % 101}-${sign(id)}` : null);
    const page = ({ path }, id) => {
      if (path.startsWith('/api/products')) return json({ id, offer: offerOf(id) });
      if (path.startsWith('/api/offers')) return json({ price: `${id}.50` });
      return `<script type="module">
      const { offer } = await (await fetch('/api/products/${id}')).json();
      if (offer) await fetch('/api/offers/' + offer);
      document.body.innerHTML = '<h1>ready</h1>';
    </script><body>`;
    };
    const route = FROM_API.replace('captured[0].json()', 'Object.assign({}, ...captured.map((call) => call.json()))');
    const { items, stats, decision } = await crawl('chain', 60, page, route);
    const item = (id) => ({ id, offer: offerOf(id), ...(offerOf(id) && { price: `${(id * 37) % 101}.50` }) });
    expect(byId(items)).toEqual(range(60).map(item));
    expect(decision.way).toBe('api');
    expect(stats['auto/api']).toBeGreaterThan(30);
  },
);
