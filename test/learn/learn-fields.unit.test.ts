import { describe, expect, test } from 'vitest';
import type { Field, FieldPage } from '../../src/html/fields/field.js';
import { readFields } from '../../src/html/fields/read.js';
import { selectIn } from '../../src/html/fields/search.js';
import { parseHtml } from '../../src/html/parse.js';
import { type Learned, learnFields, type Row } from '../../src/learn/learn-fields.js';

const NAMES = ['Oak desk', 'Elm stool', 'Ash shelf', 'Pine bed', 'Teak bench', 'Birch chair'];
const TAGS = ['wood', 'office', 'kitchen', 'garden', 'small', 'large', 'classic', 'plain', 'new'];
const tagsOf = (n: number): string[] => TAGS.slice(n, n + 1 + ((n + 1) % 3));
const each = (texts: string[], html: (text: string) => string): string => texts.map(html).join('');

const toPage = (body: string, n = 0): FieldPage => ({
  root: parseHtml(
    `<!doctype html><nav><a href="/">Home</a><a href="/all">Shop</a></nav>${body}<footer>© Shop</footer>`,
  ),
  url: `https://shop.test/p/${n}`,
});

function read(page: FieldPage, { fields, within, locale, pageFields = [] }: Learned): unknown[] {
  const localised = { ...page, locale };
  const outside = readFields(localised, Object.fromEntries(pageFields.map((name) => [name, fields[name] ?? {}])));
  const rows = within ? selectIn(within, page.root) : [page.root];
  return rows.map((row) => ({ ...readFields(localised, fields, row), ...outside }));
}

/** Learns from the first pages of a site, and expects the right rows from all of them. */
function learn(html: (n: number) => string, truth: (n: number) => Row[], shown: number, rowsShown = 3): Learned {
  const pages = NAMES.map((_, n) => toPage(html(n), n));
  const examples = pages.slice(0, shown).map((page, n) => ({ page, rows: truth(n).slice(0, rowsShown) }));
  const learned = learnFields(examples, pages);
  expect(
    pages.map((page) => read(page, learned)),
    JSON.stringify(learned),
  ).toEqual(pages.map((_, n) => truth(n)));
  return learned;
}

type Site = [name: string, html: (n: number) => string, value: (n: number) => Row[string], field?: Field];

const price = (n: number): string => `$${n + 11}.50`;
const SITES: Site[] = [
  ['a name before a style', (n) => `<p class="mt-2 text-lg cost css-1x9ka3">${price(n)}</p>`, price, '.cost'],
  [
    'the stable part of a generated class',
    (n) => `<b class="Card_note__9aXb2">Sale</b><b class="Card_cost__3xK9a">${price(n)}</b>`,
    price,
    '[class*="Card_cost__"]',
  ],
  [
    'a label before a position',
    (n) => `<dl>${n % 2 ? '<dt>Colour</dt><dd>red</dd>' : ''}<dt>Weight</dt><dd>${n + 2} kg</dd></dl>`,
    (n) => `${n + 2} kg`,
    { after: 'Weight' },
  ],
  [
    'a label among utility classes',
    (n) =>
      each(n % 2 ? ['Depth', 'Width'] : ['Width', 'Depth'], (label) => {
        const size = n + (label === 'Width' ? 40 : 70);
        return `<div class="flex"><span class="text-gray-500">${label}</span><span class="font-bold">${size} cm</span></div>`;
      }),
    (n) => `${n + 40} cm`,
    { after: 'Width' },
  ],
  [
    'the price that is not struck out',
    (n) => {
      const amount = `<span class="amount">${price(n)}</span>`;
      return `<p class="price">${n % 2 ? `<del><span class="amount">$99.00</span></del> <ins>${amount}</ins>` : amount}</p>`;
    },
    price,
  ],
  [
    'the heading that is not cut short',
    (n) => `<b class="crumb">${NAMES[n]?.replace(/^(.{9}).+/, '$1…')}</b><main><h2>${NAMES[n]}</h2></main>`,
    (n) => NAMES[n],
  ],
  [
    'no link that follows the value on some pages',
    (n) => `<p class="phone">555 010${n}${n > 3 ? ' | <a href="/book">Book a table</a>' : ''}</p>`,
    (n) => `555 010${n}`,
  ],
  [
    'the heading, where only some pages name its text',
    (n) => `<h5>Menu</h5><div class="product"><h5>${n > 3 ? NAMES[n] : `<b class="name">${NAMES[n]}</b>`}</h5></div>`,
    (n) => NAMES[n],
  ],
  ['a number', (n) => `<p class="cost">1.23${n},50 €</p>`, (n) => 1230.5 + n, { css: '.cost', as: 'number' }],
  ['a number in a sentence', (n) => `<p class="stock">Ships in 2 days, ${n + 5} left</p>`, (n) => n + 5],
  ['a code with its zero', (n) => `<p class="area">${n < 3 ? 1 : 0}288${n}</p>`, (n) => `${n < 3 ? 1 : 0}288${n}`],
  ['a date in words', (n) => `<p class="added">March ${n + 1}, 2024</p>`, (n) => `2024-03-0${n + 1}`],
  ['a date whose day comes first', (n) => `<p class="added">0${n + 4}/03/2024</p>`, (n) => `2024-03-0${n + 4}`],
  [
    'the day of a time stamp',
    (n) => `<time datetime="2024-03-0${n + 1}T10:00:00Z">${n + 2} days ago</time>`,
    (n) => `2024-03-0${n + 1}`,
  ],
  [
    'the line before a date',
    (n) => `<p class="maker">${NAMES[n]} Ltd${'.'.repeat(n % 2)}<br>${['June', 'May', 'April'][n % 3]} 2${n}, 2010</p>`,
    (n) => `${NAMES[n]} Ltd${'.'.repeat(n % 2)}`,
  ],
  [
    'an image’s address',
    (n) => `<img src="/logo.png"><img class="photo" src="../img/${n}.jpg">`,
    (n) => `https://shop.test/img/${n}.jpg`,
  ],
  ['an attribute', (n) => `<div class="stars" data-rating="4.${n + 1}"></div>`, (n) => Number(`4.${n + 1}`)],
  ['a word in a class', (n) => `<p class="stars ${TAGS[n]}"></p><p class="note">Hi</p>`, (n) => TAGS[n]],
  ['a list', (n) => `<ul class="tags">${each(tagsOf(n), (tag) => `<li>${tag}</li>`)}</ul><ul><li>Help</ul>`, tagsOf],
  [
    'a list under its heading',
    (n) =>
      `<h2>Care</h2><ul class="mt-2"><li>Oil it</li></ul><h2>Uses</h2><ul class="mt-2">${each(tagsOf(n), (tag) => `<li>${tag}</li>`)}</ul>`,
    tagsOf,
  ],
  [
    'a list in groups, whose entries have parts',
    (n) =>
      `<div class="parts">${each(tagsOf(n), (tag) => `<h3>For the top</h3><ul><li><b>2</b> <i>${tag}</i></li><li><b>1</b> ${tag} nail</li></ul>`)}</div>`,
    (n) => tagsOf(n).flatMap((tag) => [`2 ${tag}`, `1 ${tag} nail`]),
  ],
  ['a list in one text', (n) => `<p class="tags">${tagsOf(n).join(', ')}</p>`, tagsOf],
  ['a list after a label in one text', (n) => `<p><b>Tags:</b> ${tagsOf(n).join(', ')}</p>`, tagsOf],
  [
    'a list of links among others',
    (n) => `<p><a href="/by/ann">Ann</a> ${each(tagsOf(n), (tag) => `<a href="/tag/${tag}">${tag}</a>, `)}</p>`,
    tagsOf,
  ],
  [
    'a text of several paragraphs',
    (n) => `<div class="about"><p>${NAMES[n]} is good.</p><p>${'It lasts. '.repeat(90 + n)}</p></div>`,
    (n) => `${NAMES[n]} is good. ${'It lasts. '.repeat(90 + n).trim()}`,
    '.about',
  ],
  [
    'nothing where a page has none',
    (n) => `<ul>${n % 3 === 2 ? '' : `<li>Code: K${n}A</li>`}<li>Made in: Wales</li></ul>`,
    (n) => (n % 3 === 2 ? null : `K${n}A`),
  ],
];

describe.each([1, 3])('from %i of six pages', (shown) => {
  test.each(SITES)('%s', (name, html, value, field) => {
    // One page cannot show that others have a sale.
    const { fields } = learn(html, (n) => [{ value: value(n) }], /struck/.test(name) ? 2 : shown);
    if (field) expect(fields.value).toEqual(field);
  });
});

describe('the rows of a page', () => {
  const rowsOf = (n: number) =>
    NAMES.map((name, at) => ({ name: `${name} ${n}`, price: price(at + n), tags: tagsOf(at) }));
  const cards = (n: number): string[] =>
    rowsOf(n).map(
      ({ name, price, tags }, at) =>
        `<li class="card ${at ? '' : 'first'}"><h3><a href="/${at}">${name}</a></h3><b class="price">${price}</b>${each(tags, (tag) => `<i class="tag">${tag}</i>`)}</li>`,
    );

  test('are all found from a few', () => {
    expect(learn((n) => `<ul>${cards(n).join('')}</ul>`, rowsOf, 1, 2)).toMatchObject({
      within: '.card',
      fields: { name: 'h3', price: '.price', tags: { css: '.tag', all: true } },
    });
  });

  test('take a value that stands above them', () => {
    const html = (n: number): string => `<h1>Room ${n}A</h1><ul>${cards(n).join('')}</ul>`;
    const { pageFields } = learn(html, (n) => rowsOf(n).map((row) => ({ ...row, room: `Room ${n}A` })), 1);
    expect(pageFields).toEqual(['room']);
  });

  test('leave out the head of a table that has no names', () => {
    const truth = (n: number) => rowsOf(n).map(({ name, price }) => ({ name, price }));
    const rows = (n: number): string[] => truth(n).map(({ name, price }) => `<tr><td>${name}<td>${price}`);
    learn((n) => `<table><tr><th>Name<th>Price${rows(n).join('')}</table>`, truth, 1);
  });

  test('are found in a grid that has only utility classes', () => {
    const truth = (n: number) => rowsOf(n).map(({ name, price }) => ({ name, price }));
    const cells = (n: number): string[] =>
      truth(n).map(
        ({ name, price }) =>
          `<div class="p-4 border"><div class="font-bold">${name}</div><div class="text-sm">${price}</div></div>`,
      );
    learn((n) => `<div class="p-4"><div>Sort</div></div><div class="grid">${cells(n).join('')}</div>`, truth, 1);
  });
});

describe('wrong examples', () => {
  const pages = NAMES.map((name, n) => toPage(`<h1>${name}</h1><b class="cost">${price(n)}</b><s>$99.00</s>`, n));

  test('are outvoted', () => {
    const examples = pages.map((page, n) => ({ page, rows: [{ price: n < 2 ? '$99.00' : price(n) }] }));
    expect(learnFields(examples)).toMatchObject({
      fields: { price: '.cost' },
      support: { price: { right: 4, of: 6 } },
      unproved: [],
    });
  });

  test('are named with the nearest text', () => {
    expect(learnFields([{ page: pages[0] as FieldPage, rows: [{ name: 'Oak dsek' }] }])).toMatchObject({
      missing: [{ field: 'name', url: 'https://shop.test/p/0', value: 'Oak dsek', nearest: 'Oak desk' }],
      unproved: ['name'],
    });
  });
});
