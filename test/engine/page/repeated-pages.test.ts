import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Spider } from '../../../src/spider/spider.js';
import { jsonLines } from '../../support/cli.js';
import { tempFolder } from '../../support/files.js';
import { runInProcess } from '../../support/in-process.js';
import { links, serve } from '../../support/sites.js';

/** No site here is endless, so that a crawl which fails to stop still ends. */
const MOST = 40;
const numberIn = (url: string) => Number(/(\d+)\D*$/.exec(url.replace(/.*:\d+/, ''))?.[1] ?? 1);
const rows = (page: number) => ['a', 'b'].map((row) => `<p>${page}${row}</p>`).join('');
const next = (page: number, href = `?page=${page + 1}`) => (page < MOST ? links(href) : '');
const upTo = (last: number) => Array.from({ length: last }, (_, at) => [`${at + 1}a`, `${at + 1}b`]).flat();

function readRows({ $, emit, follow }, more = {}) {
  for (const row of $('p')) emit({ row: $(row).text(), ...more });
  follow('a');
}

async function crawl(start: string, page: (number: number) => string, list: object = {}) {
  const site = await serve(({ path }) => (path.startsWith('/item') ? path : page(numberIn(path))));
  const item = { match: '/item/*', handle: ({ response, emit }) => emit({ row: response.text() }) };
  const routes = { item, list: { handle: readRows, ...list } };
  const folder = tempFolder();
  const definition = { name: 'paged', mode: 'static', startUrls: [site.url + start], routes };
  const { complete, progress } = await runInProcess(new Spider(definition, {}), folder);
  const found = jsonLines(readFileSync(join(folder, 'items.jsonl'), 'utf8')).map(({ row }) => `${row}`);
  return { complete, pages: progress.pages, rows: found.sort((a, b) => a.localeCompare(b, 'en', { numeric: true })) };
}

const clamped = (page: number) => `<h1>Page ${page}</h1>${rows(Math.min(page, 3))}`;

test.each<[string, string, (page: number) => string, object?]>([
  ['by links', '/jobs?page=1', (page) => clamped(page) + next(page)],
  ['in the path', '/jobs/1', (page) => clamped(page) + next(page, `/jobs/${page + 1}`), { list: true }],
  ['with the first page', '/jobs', (page) => rows(page > 3 ? 1 : page) + next(page)],
  [
    'by a computed link, with the page and the time in each item',
    '/jobs?page=1',
    clamped,
    {
      handle(context) {
        const { url } = context.request;
        const page = numberIn(url);
        if (context.$('h1').text()) readRows(context, { url, page, at: new Date() });
        if (page < MOST) context.enqueue(`?page=${page + 1}`);
      },
    },
  ],
])('paging that repeats itself %s ends, with each row once', async (_, start, page, list) => {
  expect(await crawl(start, page, list)).toEqual({ complete: true, pages: 6, rows: upTo(3) });
});

test('a pager that shows several pages ahead gives each row once', async () => {
  const pager = (page: number) => [1, 2, 3].map((ahead) => next(page, `?page=${page + ahead}`)).join('');
  const { pages, rows } = await crawl('/jobs?page=1', (page) => clamped(page) + pager(page));
  expect([rows, pages < 10]).toEqual([upTo(3), true]);
});

test('a list of links that repeats itself ends', async () => {
  const found = await crawl('/jobs?page=1', (page) => links(`/item/${Math.min(page, 2)}`) + next(page));
  expect(found).toEqual({ complete: true, pages: 5 + 2, rows: ['/item/1', '/item/2'] });
});

test('a list that shows one page twice is read to its end', async () => {
  const found = await crawl('/jobs?page=1', (page) => rows(page > 2 ? page - 1 : page) + next(page));
  expect(found.rows).toEqual(upTo(MOST - 1));
});

test('a gap of pages that have only the menu ends nothing', async () => {
  const page = (at: number) => links('/item/menu', ...(at % 39 === 1 ? [`/item/${at}`] : [])) + next(at);
  expect((await crawl('/jobs?page=1', page)).rows).toEqual(['/item/1', '/item/40', '/item/menu']);
});

test('equal items from rows that differ end nothing', async () => {
  function handle({ $, emit, follow }) {
    emit({ row: $('p').length });
    follow('a');
  }
  const found = await crawl('/jobs?page=1', (page) => rows(page) + next(page), { handle });
  expect(found.pages).toBe(MOST);
});
