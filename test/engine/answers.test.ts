import { describe, expect, test } from 'vitest';
import { spiderFile } from '../support/files.js';
import { PATIENT, sharedFleet } from '../support/fleet.js';
import { redirect } from '../support/outcomes.js';
import { runsOf } from '../support/runs.js';
import { links, serve } from '../support/sites.js';
import { FULL, firstOf } from '../support/size.js';

const fleet = sharedFleet({ workerArgs: PATIENT });
const MONITOR = "revisitAfter: 1, itemKey: ['n'], changes: true,";
const range = (count: number) => Array.from({ length: count }, (_, index) => index + 1);
const numbers = ({ items }) => items.map(({ n }) => n).sort((a, b) => a - b);
const product = (n: number, price = n) => `<h1>${n}</h1><p class="price">${price}</p>`;

/** Lists of five products. `answer` may answer first, and is given the number in the path. */
async function openShop(mode: string, where: string, { count = 12, settings = '', routes = '' } = {}) {
  const shop = { count, answer: (_path: string, _n: number): unknown => undefined };
  const site = await serve(({ path }) => {
    const n = Number(/\d+/.exec(path)?.[0]);
    const own = path === '/robots.txt' ? 404 : shop.answer(path, n);
    if (own) return own;
    if (/^\/(p|products)\//.test(path)) return product(n);
    if (!path.startsWith('/list/')) return '<h2>Something else</h2>';
    const products = range(shop.count).slice(5 * n - 5, 5 * n);
    return links(...products.map((each) => `/p/${each}`), ...(5 * n < shop.count ? [`/list/${n + 1}`] : []));
  });
  const spider = spiderFile(`{
    name: 'shop-${site.port}', mode: '${mode}', startUrls: ['${site.url}/list/1'], ${settings}
    routes: {
      list: { match: '/list/*', list: true, mode: 'static', handle: ({ follow }) => follow('a') },
      product: { match: '/p/*', waitFor: '.price', handle: ({ $, emit }) => emit({ n: Number($('h1').text()), price: $('.price').text() }) },
      ${routes}
    },
  }`);
  return Object.assign(shop, { site, ...runsOf(spider, where === 'on a cluster' ? fleet : undefined) });
}

const PLACES = [
  ['static', 'on a cluster'],
  ['static', 'in run'],
  ['browser', 'on a cluster'],
  ['browser', 'in run'],
  ['auto', 'on a cluster'],
];

describe.each(firstOf(PLACES, 2))('on a %s route %s', (mode, where) => {
  const open = (options?) => openShop(mode, where, options);
  /** What does not depend on the transport is tried in the other places only in a full run. */
  const longTest = test.runIf(FULL || (mode === 'static' && where === 'on a cluster'));

  longTest.each(firstOf([403, 404], 1))(
    'a run in which every page is a %i removes nothing, and revisits go on',
    async (status) => {
      const shop = await open({ settings: MONITOR });
      await shop.next();
      shop.answer = () => status;
      expect(await shop.next()).toMatchObject({ failed: true, failures: 13 });
      expect(await shop.changes()).toEqual([]);
      // No list leads to these two any more.
      shop.count = 2;
      shop.answer = (path) => (path === '/p/3' ? product(3, 99) : path === '/p/4' && 410);
      expect(await shop.next()).toMatchObject({ failed: false, failures: 0, gone: 1 });
      expect(await shop.changes()).toEqual(['changed 3', 'removed 4']);
    },
  );

  longTest('a page that was gone is revisited again once a link leads to it', async () => {
    const shop = await open({ count: 4, settings: 'revisitAfter: 1,' });
    await shop.next();
    shop.answer = (path) => path === '/p/2' && 404;
    expect(numbers(await shop.next())).toEqual([1, 3, 4]);
    shop.answer = () => undefined;
    expect(numbers(await shop.next())).toEqual(range(4));
  });

  test('a site that throttles loses no page, with no retry to spend', async () => {
    const shop = await open({ count: 15, settings: 'retries: 0,' });
    let refusals = 0;
    shop.answer = (path) => path.startsWith('/p/') && refusals++ < 12 && (refusals % 2 ? 429 : 503);
    const run = await shop.next();
    expect([numbers(run), run.failures]).toEqual([range(15), 0]);
  });

  longTest('a page that is throttled for longer than timeoutMs fails, and the next run fetches it', async () => {
    const shop = await open({ count: 4, settings: `retries: 0, timeoutMs: ${mode === 'static' ? 2000 : 10_000},` });
    shop.answer = (path) => path === '/p/2' && 503;
    const first = await shop.next();
    expect([numbers(first), first.failures, first.said]).toEqual([[1, 3, 4], 1, expect.stringContaining('HTTP 503')]);
    shop.answer = () => undefined;
    expect(numbers(await shop.next())).toEqual([2]);
  });

  test('a product that redirects to a list is that list, and is fetched again when it is back', async () => {
    const shop = await open();
    // Only the redirect leads to the last list.
    shop.answer = (path) => (path === '/p/2' ? redirect('/list/3') : path === '/list/2' && links('/p/6'));
    const first = await shop.next();
    expect([numbers(first), first.failures]).toEqual([[1, 3, 4, 5, 6, 11, 12], 0]);
    shop.answer = (path) => path === '/list/2' && links('/p/6');
    const second = await shop.next();
    expect(numbers(second), JSON.stringify([first, second, shop.site.paths()])).toEqual([2]);
  });

  longTest('a product that redirects out of its route is gone, even as the first page', async () => {
    const shop = await open({ settings: MONITOR });
    shop.answer = (path) => path === '/p/1' && redirect('/category/lamps');
    expect(await shop.next()).toMatchObject({
      failures: 0,
      gone: 1,
      said: expect.stringMatching(
        new RegExp(`^${where === 'in run' ? 'gone: ' : ''}it redirects to .*category/lamps`, 'm'),
      ),
    });
    shop.answer = (path, n) => path.startsWith('/p/') && [1, 7].includes(n) && redirect(`/category/${n}`);
    await shop.next();
    expect(await shop.changes()).toEqual(['removed 7']);
  });

  longTest.each([
    ['a notice', (path) => `/notice?from=${path}`],
    ['a list', () => '/list/1'],
  ])('if most products newly lead to %s, they have failed and come back', async (_, target) => {
    const shop = await open({ settings: MONITOR });
    await shop.next();
    shop.answer = (path, n) => path.startsWith('/p/') && n > 2 && redirect(target(path));
    const said = expect.stringContaining('10 of 12 pages of route "product" now redirect');
    expect(await shop.next()).toMatchObject({ failures: 10, said });
    expect(await shop.changes()).toEqual([]);
    shop.count = 0;
    shop.answer = (path) => path === '/p/9' && product(9, 99);
    expect(await shop.next()).toMatchObject({ failures: 0 });
    expect(await shop.changes()).toEqual(['changed 9']);
  });

  longTest('products that were retired long ago stay gone when a run has no other', async () => {
    const shop = await open();
    shop.answer = (path, n) => path.startsWith('/p/') && n <= 4 && redirect('/category/lamps');
    await shop.next();
    expect(await shop.next()).toMatchObject({
      items: [],
      failures: 0,
      gone: 4,
      said: expect.not.stringContaining('now redirect'),
    });
  });

  longTest('a redirect that is usual for the route is handled, also after the whole site has moved', async () => {
    const shop = await open({ settings: MONITOR });
    await shop.next();
    shop.answer = (path, n) =>
      path.startsWith('/p/') ? redirect(`/products/${n}`) : path === '/products/5' && product(5, 99);
    expect(await shop.next()).toMatchObject({ failures: 0 });
    expect(await shop.changes()).toEqual(['changed 5']);
  });

  longTest.each([1, 3, 30])(
    'a first run handles %i products that all redirect, beside a route for any page',
    async (count) => {
      const routes = 'other: { handle: ({ response, emit }) => emit({ n: 0, url: response.url }) },';
      const shop = await open({ count, routes });
      shop.answer = (path, n) => path.startsWith('/p/') && redirect(`/products/${n}`);
      expect(numbers(await shop.next())).toEqual(range(count));
    },
  );

  longTest("a page of another route goes to that route's handler once", async () => {
    const routes =
      "moved: { match: '/products/*', handle: ({ $, emit }) => emit({ n: 100 + Number($('h1').text()) }) },";
    const shop = await open({ count: 4, routes });
    shop.answer = (path) => ['/p/2', '/p/3'].includes(path) && redirect('/products/2');
    const first = await shop.next();
    expect([numbers(first), first.failures]).toEqual([[1, 4, 102], 0]);
    expect(await shop.next()).toMatchObject({ items: [] });
  });
});

describe('a redirect to a page that is no product', () => {
  const open = (options?) => openShop('static', 'on a cluster', options);

  test.each(['/maintenance?incident=', '/notice?t=179900000'])('removes nothing if all lead to %s', async (target) => {
    const shop = await open({ count: 5, settings: MONITOR });
    await shop.next();
    shop.answer = (path, n) => path.startsWith('/p/') && redirect(target + n);
    expect(await shop.next()).toMatchObject({ said: expect.stringContaining('5 of 5 pages of route "product" now') });
    expect(await shop.changes()).toEqual([]);
  });

  test.each(['/category/lamps', '/'])('is gone at %s, though the others redirect too', async (target) => {
    const shop = await open({ count: 5 });
    shop.answer = (path, n) => path.startsWith('/p/') && redirect(n === 4 ? target : `/products/${n}`);
    const run = await shop.next();
    expect([numbers(run), run.said]).toEqual([[1, 2, 3, 5], expect.stringMatching(/^it redirects/m)]);
  });

  test.each([
    ['a short id in the query', (n) => `/view?t=${n}`],
    ['a name that a notice might have', (n) => `/docs/${['intro', 'error', 'search'][n - 1]}?n=${n}`],
  ])('is not assumed from %s', async (_, target) => {
    const shop = await open({ count: 3 });
    shop.answer = (path, n) =>
      path.startsWith('/p/') ? redirect(target(n)) : /^.(view|docs)/.test(path) && product(0);
    expect(await shop.next()).toMatchObject({ items: { length: 3 }, failures: 0 });
  });

  test('is gone when most products lead to a category each', async () => {
    const shop = await open({ count: 5, settings: MONITOR });
    await shop.next();
    shop.answer = (path, n) => path.startsWith('/p/') && n < 4 && redirect(`/category/${n}`);
    // So many at once make the run broken, which removes nothing.
    expect(await shop.next()).toMatchObject({ failed: true, failures: 0, gone: 3 });
    expect(await shop.changes()).toEqual([]);
  });

  test('is gone for a route that was chosen by name', async () => {
    const site = await serve(({ path }) => {
      if (path === '/list') return links('/p/1', '/p/2', '/p/3');
      return path === '/p/2' ? redirect('/category/lamps') : `<h1>${path}</h1>`;
    });
    const spider = spiderFile(`{ name: 'by-name', mode: 'static', startUrls: ['${site.url}/list'], routes: {
      list: { match: '/list', handle: ({ follow }) => follow('a', { route: 'product' }) },
      product: { match: false, handle: ({ $, emit }) => emit({ n: Number($('h1').text().slice(3)) }) } } }`);
    const run = await runsOf(spider, fleet).next();
    expect([numbers(run), run.failures, run.gone]).toEqual([[1, 3], 0, 1]);
  });

  test('is not usual when the only two products share it', async () => {
    const shop = await open({ count: 2 });
    shop.answer = (path) => (path.startsWith('/p/') ? redirect('/back-soon') : path === '/back-soon' && product(0));
    expect(await shop.next()).toMatchObject({ items: [], failed: true, gone: 2 });
    shop.answer = () => undefined;
    expect(numbers(await shop.next())).toEqual([1, 2]);
  });
});

test.each(['on a cluster', 'in run'])('a static page that lacks waitFor fails %s, and is not seen', async (where) => {
  const shop = await openShop('static', where, { count: 3, settings: 'retries: 0,' });
  shop.answer = (path) => path === '/p/2' && '<h1>Checking your browser</h1>';
  const first = await shop.next();
  expect([numbers(first), first.said]).toEqual([
    [1, 3],
    expect.stringContaining('waitFor ".price" is not in the page'),
  ]);
  shop.answer = () => undefined;
  expect(numbers(await shop.next())).toEqual([2]);
});

test.each([403, 404])('a pushed list that answered %i in one run is read by every later run', async (status) => {
  let answer: string | number = links('/p/1');
  const site = await serve(({ path }) => (path === '/list' ? answer : path.startsWith('/p/') ? 'product' : 404));
  const name = `pushed-${status}`;
  const id = await fleet.enter(
    spiderFile(`{ name: '${name}', mode: 'static', routes: {
      list: { match: '/list', list: true, handle: ({ follow }) => follow('a') },
      product: { handle: ({ request, emit }) => emit({ n: Number(request.url.at(-1)) }) } } }`),
  );
  await fleet.redis.lpush(`${name}:start_urls`, `${site.url}/list`);
  await fleet.finish(id);
  for (answer of [status, links('/p/2'), links('/p/3')]) {
    await fleet.client.rerun(id);
    await fleet.client.wait(id);
  }
  expect(numbers({ items: await fleet.items(id) })).toEqual([1, 2, 3]);
});

test('a page that its route moves by interact has not been redirected', async () => {
  const site = await serve(({ path }) => (path === '/p/1' ? links('/list/1') : `<h1>${path}</h1>`));
  const id = await fleet.enter(
    spiderFile(`{ name: 'clicks', startUrls: ['${site.url}/p/1'], routes: {
      list: { match: '/list/*', handle() {} },
      product: { waitFor: 'a', async interact({ page }) { await page.click('a'); await page.waitForSelector('h1'); },
        handle: ({ $, emit }) => emit({ heading: $('h1').text() }) } } }`),
  );
  expect(await fleet.finish(id)).toEqual([{ heading: '/list/1' }]);
});
