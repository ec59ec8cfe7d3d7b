import { expect, test } from 'vitest';
import { Spider } from '../../../src/spider/spider.js';
import { buttonList, fixedScreens, virtualGrid, virtualList } from '../../fetch/browser/lists.js';
import { spiderFile, tempFolder } from '../../support/files.js';
import { startFleet } from '../../support/fleet.js';
import { runInProcess } from '../../support/in-process.js';
import { links, serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';

async function crawl(read, { pager = '', folder = tempFolder(), itemKey = undefined } = {}) {
  const site = await serve(({ path }) =>
    path === '/list' ? `<ul>${links('/1', '/2', '/3')}</ul>${pager}` : `<h1>Lamp ${path}</h1><b>9</b>`,
  );
  const routes = {
    list: { match: '/list', handle: ({ follow }) => [follow('ul a'), follow('a.next')] },
    item: { handle: ({ $, emit }) => emit({ title: $('h1').text(), ...read($) }) },
  };
  const spider = new Spider({ name: 'new', mode: 'static', startUrls: [`${site.url}/list`], itemKey, routes }, {});
  const { complete, warnings } = await runInProcess(spider, folder);
  expect(complete).toBe(true);
  return warnings.map(({ message }) => message.replace(/; see a page.*/, ''));
}

const EMPTY = '"price" is empty in all 3 items of route "item"';
const MISSED = '".cost" matched nothing on any of the 3 pages of route "item"';

test.each([
  ['an empty field', ($) => ({ price: $('.cost').text() }), [EMPTY, MISSED]],
  ['an undefined field', ($) => ({ price: $('.cost').attr('content') }), [EMPTY, MISSED]],
  ['a number that is always 0', ($) => ({ price: Number($('.cost').text()) }), [MISSED]],
  ['nothing for a fallback', ($) => ({ price: $('.sale').text() || $('b').text() }), []],
  ['nothing for a badge that no page has', ($) => ({ soldOut: $('.sold-out').length > 0 }), []],
  ['nothing for an optional field', ($) => ({ note: $('h1:contains("2")').text() }), []],
])('a first run names %s', async (_, read, expected) => {
  expect(await crawl(read)).toEqual(expected);
});

test("a pager's selector is named only if the list has a next page", async () => {
  expect(await crawl(() => ({}), { pager: '<a href="/list?page=2">Next ›</a>' })).toEqual([
    '"a.next" matched nothing on the only page of route "list"',
  ]);
});

test('an itemKey that no item has is named', async () => {
  expect(await crawl(() => ({}), { itemKey: ['title'] })).toEqual([]);
  expect(await crawl(() => ({}), { itemKey: ['Title'] })).toEqual([
    'itemKey names "Title", which no item of route "item" has; spell it as the handler does',
  ]);
});

test('a route that has a baseline is not warned of again', async () => {
  const folder = tempFolder();
  expect(await crawl(() => ({ price: '' }), { folder })).toEqual([EMPTY]);
  expect(await crawl(() => ({ price: '' }), { folder })).toEqual([]);
});

test('rows that only a click can follow get their followClicks, and hidden columns their paginate, in auto mode too', async () => {
  const site = await serve({
    '/orders': `<style>.row { cursor: pointer }</style>${fixedScreens([
      [1, 2],
      [3, 4],
    ])}`,
    '/grid': virtualGrid(2, 7),
  });
  const fleet = await startFleet();
  const id = await fleet.submit(
    spiderFile(`{ name: 'clicks', mode: 'auto', startUrls: ['${site.url}/orders', '${site.url}/grid'], routes: {
      orders: { match: '/orders', handle: ({ follow }) => follow('.row') },
      grid: { match: '/grid', handle({ $, emit }) { for (const row of $('.row')) emit({ row: $(row).text() }); } },
      order: { handle: ({ emit }) => emit({ isOrder: true }) } } }`),
  );
  const { warnings } = await fleet.client.wait(id);
  const unread = warnings.filter(({ check }) => check === 'unreadRows');
  expect(unread.map(({ route, message }) => `${route}: ${message}`).sort()).toEqual([
    expect.stringMatching(/^grid: .*only the columns in view.*paginate: \{ scroll: true \}/),
    expect.stringMatching(/^orders: .*"order" got no page.*await followClicks\('p.row'\)/),
    expect.stringMatching(/^orders: .*paginate: \{ next: '#next' \}/),
  ]);
});

test.runIf(FULL)(
  'rows behind a button or out of view get the paginate line that reads them, and other buttons none',
  async () => {
    const rows = '<p class=row>1</p><p class=row>2</p>';
    const site = await serve({
      '/api': ({ path }) => JSON.stringify([`${path}a`, `${path}b`]),
      '/button': `${rows}<b>1-2 of 6</b><button id=next>Next</button>`,
      '/paginated': buttonList(),
      '/virtual': virtualList(200),
      '/reviews': `${rows}<h2>Reviews</h2><div>Good</div><button>Load more</button>`,
      '/computed': `${rows}<button>Next</button>`,
    });
    const route = (name: string, setting = '', more = '') =>
      `${name}: { match: '/${name}', waitFor: '.row', ${setting}
      handle({ $, emit, enqueue }) { for (const row of $('.row')) emit({ row: $(row).text() }); ${more} } }`;
    const names = ['button', 'paginated', 'virtual', 'reviews', 'computed'];
    const fleet = await startFleet();
    const id = await fleet.submit(
      spiderFile(`{ name: 'rows', startUrls: ${JSON.stringify(names.map((name) => `${site.url}/${name}`))}, routes: {
      ${route('button')}, ${route('virtual')}, ${route('reviews')},
      ${route('paginated', "paginate: { next: '#next' },")}, ${route('computed', '', "enqueue('?page=2');")} } }`),
    );
    expect(await fleet.client.wait(id)).toMatchObject({
      complete: true,
      warnings: [
        { check: 'unreadRows', route: 'button', message: expect.stringContaining("paginate: { next: '#next' }") },
        { check: 'unreadRows', route: 'virtual', message: expect.stringContaining('paginate: { scroll: true }') },
      ],
    });
  },
);
