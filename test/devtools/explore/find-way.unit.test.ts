import { describe, expect, test } from 'vitest';
import { links, serve } from '../../support/sites.js';
import { FULL, firstOf } from '../../support/size.js';
import { catalogue, FILTERED, PAGERS, SHAPES, type Shape, tracker } from './sites.js';
import { each, plan, range, walk } from './support.js';

async function expectAllItems({ pages, start, items }: Shape, examples: number[]): Promise<void> {
  const { url } = await serve(({ path }) => pages[path]);
  const way = await plan(
    url,
    start,
    examples.map((at) => items.at(at) as string),
  );
  expect(
    await walk(way),
    JSON.stringify(way.routes, (key, value) => (key === 'samples' ? undefined : value)),
  ).toEqual(items.toSorted());
  expect(way.kind).toBe('details');
}

describe.each(Object.entries(SHAPES))('%s', (_, shape) => {
  test('three examples lead to all the items, and to nothing else', () => expectAllItems(shape, [0, 1, 6]));
  test.runIf(FULL)('so does one from the last page', () => expectAllItems(shape, [-1]));
  test.runIf(FULL)('so does none', () => expectAllItems(shape, []));
});

test.each(firstOf(Object.entries(PAGERS), 4))('paging is found by %s', (_, pager) =>
  expectAllItems(catalogue(pager), [0]),
);

const serveShape = async (pages: Shape['pages']): Promise<string> => (await serve(({ path }) => pages[path])).url;

test('an example that the list lacks is found behind a filter', () => expectAllItems(FILTERED, [0, -1]));

test('tabs are no categories, even if another one names an item', async () => {
  const url = await serveShape(tracker().pages);
  const way = await plan(url, '/ann/lamps', ['/ann/lamps/issues/3']);
  expect(way.startUrls).toEqual([`${url}/ann/lamps/issues`]);
  expect(way.routes.flatMap(({ follow }) => follow.map(({ purpose }) => purpose))).toEqual(['detail', 'paging']);
});

test('a start that is an item itself leads to its list', async () => {
  const shape = tracker();
  await expectAllItems({ ...shape, start: shape.items[2] as string }, [2]);
});

test('the list may link to an item by a longer address than the example has', async () => {
  const { pages, start, items } = catalogue(undefined, (n) => `/collections/lamps/products/lamp-${n}`);
  const url = await serveShape({ ...pages, '/products/lamp-9': pages[items[8] as string] as string });
  expect(await walk(await plan(url, start, ['/products/lamp-9']))).toEqual(items.toSorted());
});

describe('items that are rows', () => {
  test.runIf(FULL).each(Object.entries(PAGERS))('are read from each page of the list, by %s', async (_, pager) => {
    const { pages, start } = catalogue(pager);
    const way = await plan(await serveShape(pages), start, [start], { hasRows: true });
    expect(await walk(way)).toEqual([start, ...range(4, 2).map((n) => `${start}?page=${n}`)]);
  });

  test('are read from every category', async () => {
    const { pages } = SHAPES['a shop with categories in its menu'] as Shape;
    const way = await plan(await serveShape(pages), '/', ['/collections/floor'], { hasRows: true });
    expect(await walk(way)).toEqual(
      Object.keys(pages)
        .filter((path) => path.startsWith('/collections/'))
        .sort(),
    );
  });

  test('are not read twice from a first page that has two addresses', async () => {
    const pager = (own: number): string =>
      each(range(3), (n) => (n === own ? '' : `<a href="/rows?page=${n}">${n}</a>`));
    const { url } = await serve(({ path }) => {
      const own = Number(path.split('=')[1] ?? 1);
      return `<table>${each(range(3), (n) => `<tr><td>Lamp ${own}.${n}</td></tr>`)}</table><div class="pager">${pager(own)}</div>`;
    });
    expect(await walk(await plan(url, '/rows', ['/rows'], { hasRows: true }))).toHaveLength(3);
  });
});

test('with no list, the whole site is read, but for files and links that act', async () => {
  const site = await serve({
    '/': `<main>${links('/about', '/photo.jpg', '/all.zip', '/logout')}</main>`,
    '/about': 'About',
    '/logout': 'Bye',
  });
  expect(await walk(await plan(site.url, '/'))).toEqual(['/', '/about']);
  expect(new Set(site.paths())).toEqual(new Set(['/', '/about']));
});

test('examples that no list has are looked for through the site, and a note says so', async () => {
  const { url } = await serve({ '/': links('/about'), '/about': 'About', '/lamp/1': '<h1>Oak</h1>' });
  const way = await plan(url, '/', ['/lamp/1']);
  expect(await walk(way)).toEqual(['/lamp/1']);
  expect(way.notes).toEqual([expect.stringContaining('through the whole site')]);
});

test('an example that cannot be loaded is named', async () => {
  const { url } = await serve({ '/': 'Home' });
  await expect(plan(url, '/', ['/gone'])).rejects.toThrow(`can't load ${url}/gone`);
});

test('with no examples, the authors that rows share are not taken for the items', async () => {
  const quote = (n: number): string => `<li>Saying ${n}, by <a href="/author/${n % 3}">Author ${n % 3}</a></li>`;
  const { url } = await serve({
    '/': `<ul>${each(range(8), quote)}</ul><a rel="next" href="/page/2">Next</a>`,
    ...Object.fromEntries(range(3, 0).map((n) => [`/author/${n}`, `<h1>Author ${n}</h1>`])),
  });
  expect((await plan(url, '/')).kind).not.toBe('details');
});

test('an example that the whole list lacks is named in a note', async () => {
  const pages = { '/lamps': links('/lamp/1', '/lamp/2'), '/lamp/1': 'Oak', '/lamp/2': 'Ash', '/lamp/9': 'Elm' };
  const url = await serveShape(pages);
  const { notes } = await plan(url, '/lamps', ['/lamp/1', '/lamp/9']);
  expect(notes).toEqual([expect.stringContaining(`has ${url}/lamp/9, so the spider will miss it`)]);
});
