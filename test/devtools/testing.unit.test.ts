import { expect, test } from 'vitest';
import { runRoute } from '../../src/testing.js';
import { SHOP_SPIDER, spiderFile, writeSpider } from '../support/files.js';

const SITE = 'http://shop.test';

test('saved HTML goes through the schema, the pipeline and the scope, with no secret or sink', async () => {
  const spider = writeSpider(`import { defineSpider, mysql, secret } from 'crawl-cluster';
    const priced = { '~standard': { validate: (value) => (value.price ? { value } : { issues: [{ message: 'no price' }] }) } };
    export default defineSpider({
      name: 'saved',
      deny: ['/logout'],
      sinks: [mysql({ url: secret('NEVER_SET') })],
      pipeline: [(item) => (item.price === 9 ? null : { ...item, piped: true })],
      routes: {
        list: { match: '/list', waitFor: 'li', capture: /api/, schema: { item: priced },
          async handle({ $, emit, follow, fetch, captured, params, request }) {
            for (const row of $('li')) emit({ price: Number($(row).find('b').text()) });
            const stock = (await fetch('/stock')).text();
            emit({ stock, ...captured[0].json(), ...params, ...request.meta }, { type: 'shelf' });
            follow('a', { priority: 2 });
          } },
        item: { match: '/item/*', handle() {} },
      },
    });`);
  const html = `<li><b>3</b><li><b>9</b><li><a href="item/1"></a><a href="/logout"></a><a href="//other.test/item/2"></a>`;
  const page = { url: `${SITE}/list`, html, params: { size: 4 }, meta: { from: 'home' } };
  expect(await runRoute(spider, { ...page, calls: { '/api': { total: 2 }, '/stock': 'low' } })).toEqual({
    items: [
      { price: 3, piped: true },
      { stock: 'low', total: 2, size: '4', from: 'home', piped: true },
    ],
    types: ['item', 'shelf'],
    invalid: ['invalid item: no price'],
    requests: [{ url: `${SITE}/item/1`, route: 'item', priority: 2, meta: { from: 'home' } }],
  });
  await expect(runRoute(spider, page)).rejects.toThrow(/captures \/api\/; give .* in "calls"/);
  await expect(runRoute(spider, { ...page, calls: { '/api': {} } })).rejects.toThrow(/fetches .*\/stock.* no network/);
});

test('what a crawl would fail is rejected, with the cause', async () => {
  const page = { url: `${SITE}/app/item/1`, html: '<h1 class="titel">Lamp</h1>' };
  await expect(runRoute(SHOP_SPIDER, page)).rejects.toThrow('lacks waitFor "h1.title"; it has h1.titel');
  await expect(runRoute(SHOP_SPIDER, { ...page, url: `${SITE}/x` })).rejects.toThrow(
    '"item" wants the path /app/item/*, not /x',
  );
  const spider = spiderFile(`{ name: 'live', routes: {
    live: { handle: ({ page }) => page.title() },
    broken: { handle() { throw new Error('oops'); } } } }`);
  await expect(runRoute(spider, page)).rejects.toThrow('the handler uses "page"');
  await expect(runRoute(spider, { ...page, route: 'broken' })).rejects.toMatchObject({
    stack: expect.stringMatching(/oops\n.*spider\.ts:4/),
  });
});
