import { readFileSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { expect, test } from 'vitest';
import { crawl, startCli } from '../../support/cli.js';
import { spiderFile, tempFolder } from '../../support/files.js';
import { byUrl, serve } from '../../support/sites.js';

const NAMES = ['Anchor', 'Basket', 'Candle', 'Drum', 'Easel', 'Flute', 'Globe', 'Hammock', 'Inkwell', 'Jug'];

/** A shop of two lists. A redesign renames its classes, adds wrappers and a box of offers, and changes a fifth of the prices. */
async function serveChangingShop() {
  const shop = { isRedesigned: false, hasMakers: true };
  const tag = (name: string, [before, after]: string[], content: string, more = ''): string =>
    shop.isRedesigned
      ? `<div><${name} class="${after}"${more}>${content}</${name}></div>`
      : `<${name} class="${before}"${more}>${content}</${name}>`;
  const price = (at: number): string => `$${at + (shop.isRedesigned && at % 5 === 0 ? 70 : 11)}.50`;
  const card = (at: number): string =>
    tag(
      'section',
      ['card', 'tile'],
      tag('a', ['more', 'open'], `${NAMES[at]}`, ` href="/item/${at}"`) +
        tag('b', ['left', 'stock'], `${at + 30} left`),
    );
  const list = (first: number): string =>
    (shop.isRedesigned ? '<aside><a href="/item/1">Basket</a></aside>' : '') +
    [0, 1, 2, 3, 4].map((at) => card(first + at)).join('') +
    (first ? '' : tag('a', ['next', 'onward'], 'Next', ' href="/list/2"'));
  const item = (at: number): string =>
    tag('h2', ['name', 'heading'], `${NAMES[at]}`) +
    tag('p', ['price', 'cost'], price(at)) +
    tag('p', ['weight', 'mass'], `Weighs ${at + 2} kg`) +
    tag('span', ['photo', 'figure'], '', ` data-src="/${at}.jpg"`) +
    (shop.hasMakers ? tag('p', ['maker', 'brand'], `Works no. ${at + 100}`) : '') +
    ['new', `size ${at}`].map((text) => tag('i', ['tag', 'chip'], text)).join('');
  const pages = [
    ['/list/1', () => list(0)] as const,
    ['/list/2', () => list(5)] as const,
    ...NAMES.map((_, at) => [`/item/${at}`, () => item(at)] as const),
  ];
  const site = await serve(
    Object.fromEntries(
      pages.map(([path, page]) => [
        path,
        (_: unknown, response: ServerResponse) =>
          void response.writeHead(200, { 'content-type': 'text/html' }).end(page()),
      ]),
    ),
  );
  const file = spiderFile(`{ name: 'shop', mode: 'static', startUrls: ['${site.url}/list/1'], routes: {
    list: { match: '/list/*', list: true, handle({ $, extract, emit, follow }) {
      for (const row of $('.card'))
        emit({ url: $(row).find('.more').attr('href'), ...extract({ left: { css: '.left', as: 'number' } }, row) });
      follow('.card');
      follow('.next');
    } },
    item: { match: '/item/*', handle({ $, extract, emit, request }) {
      const PHOTO = '.photo';
      emit({
        url: request.url,
        name: $('.name').text().toUpperCase(),
        grams: Number($('.weight').text().replace(/\\D/g, '')) * 1000,
        photo: $(PHOTO).attr('data-src'),
        ...extract({ price: { css: '.price', as: 'number', required: true }, maker: '.maker', tags: { css: '.tag', all: true } }),
      });
    } } } }`);
  const state = ['--state', tempFolder()];
  const items = byUrl<{ url: string; price?: number }>(await crawl(file, ...state));
  const run = (command: string, ...more: string[]) => startCli([command, file, ...state, ...more]).done;
  return { shop, file, items, run };
}

test('after a redesign, the run names the command, which restores the links, rows, literals and fields', async () => {
  const { shop, file, items, run } = await serveChangingShop();
  const before = readFileSync(file, 'utf8');
  expect(await run('repair')).toMatchObject({
    code: 0,
    stdout: '',
    stderr: expect.stringContaining('nothing to repair'),
  });

  shop.isRedesigned = true;
  expect((await run('run')).stderr).toContain(`"crawl-cluster repair ${file} --state `);
  expect(await run('repair', '--write')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^\+.*\$\('\.heading'\)/m),
  });
  expect(readFileSync(file, 'utf8')).toContain("price: { css: '.cost', as: 'number', required: true }");
  expect(readFileSync(file, 'utf8').split('\n')).toHaveLength(before.split('\n').length);
  const repriced = items.map((item) =>
    item.price && /[05]$/.test(item.url) ? { ...item, price: item.price + 59 } : item,
  );
  expect(byUrl(await crawl(file))).toEqual(repriced);
});

test('a value that the site no longer shows is named and left alone, and nothing is written unasked', async () => {
  const { shop, file, run } = await serveChangingShop();
  const before = readFileSync(file, 'utf8');
  Object.assign(shop, { isRedesigned: true, hasMakers: false });
  const { code, stdout } = await run('repair', '--json');
  const { changes, unproved } = JSON.parse(stdout);
  expect(code).toBe(3);
  expect(unproved).toEqual([{ line: 16, what: '"maker"', why: expect.stringContaining('finds nothing in 10 of 10') }]);
  expect(changes).toContainEqual({
    line: 16,
    what: '"tags"',
    from: "{ css: '.tag', all: true }",
    to: "{ css: '.chip', all: true }",
    right: 10,
    of: 10,
  });
  expect(readFileSync(file, 'utf8')).toBe(before);
});
