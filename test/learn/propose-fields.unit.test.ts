import { describe, expect, it } from 'vitest';
import type { FieldPage } from '../../src/html/fields/field.js';
import { readFields } from '../../src/html/fields/read.js';
import { selectIn } from '../../src/html/fields/search.js';
import { parseHtml } from '../../src/html/parse.js';
import { proposeFields, proposeRowFields } from '../../src/learn/propose/propose-fields.js';

const NAMES = ['Arc', 'Bell', 'Cone', 'Dome', 'Edge'];
const URL = 'https://shop.test/lamps/';

const toPage = (body: string, head = ''): FieldPage => ({
  url: URL,
  root: parseHtml(`<html lang="en"><head>${head}</head><body><header><a href="/">Shop</a></header>
    <main>${body}</main><footer>Made in ${body.length} ms</footer></body></html>`),
});
const some = (n: number, write: (word: string) => string): string =>
  ['red', 'tall', 'brass', 'new', 'dim', 'old', 'big']
    .slice(n, n + 1 + ((n + 1) % 3))
    .map(write)
    .join(' ');

/** What the fields that four pages suggest read on a fifth. */
function readUnseen(write: (name: string, n: number) => FieldPage) {
  const pages = NAMES.map(write);
  return readFields(pages[4] as FieldPage, proposeFields(pages.slice(0, 4)));
}

function readLastRow(list: string, within: string) {
  const page = toPage(list);
  return readFields(page, proposeRowFields([page], within), selectIn(within, page.root).at(-1));
}

describe('proposeFields', () => {
  it('takes what varies, with types and lists, and leaves out menus and other items', () => {
    const item = readUnseen((name, n) =>
      toPage(`<ol class="breadcrumb"><li>Home</li><li>${name}</li></ol><h1>${name} lamp</h1>
        <img class="photo" src="blank.gif" data-lazy-src="${n}.jpg"><p class="product-price"><span>$</span><span>1,20${n}.50</span></p>
        <p>by <a class="maker" href="/m">${name} Ltd</a></p><time datetime="2024-03-0${n + 1}">${n} days ago</time>
        <div>${some(n, (tag) => `<a class="tag" href="/t">${tag}</a>`)}</div><p class="promise">Free returns</p>
        <div>${some(n + 1, (other) => `<div class="card"><h3>${other}</h3><b>$${n}</b></div>`)}</div>`),
    );
    expect(item).toEqual({
      title: 'Edge lamp',
      image: `${URL}4.jpg`,
      price: 1204.5,
      maker: 'Edge Ltd',
      date: '2024-03-05',
      tags: ['dim', 'old', 'big'],
    });
  });

  it('names values by their labels, wherever their row is, and keeps codes as text', () => {
    const item = readUnseen((name, n) =>
      toPage(`<h1>${name}</h1><table>${n % 2 ? '' : `<tr><th>Bulb type</th><td>E${n}</td></tr>`}
        <tr><th>Stock</th><td>${n}</td></tr></table><p><b>SKU:</b> 10${n}</p>
        <dl><dt>Finishes</dt>${some(n, (finish) => `<dd>${finish}</dd>`)}</dl>`),
    );
    expect(item).toEqual({ title: 'Edge', bulbType: 'E4', stock: 4, sku: '104', finishes: ['dim', 'old', 'big'] });
  });

  it('names values by JSON-LD where the classes say nothing', () => {
    const item = readUnseen((name, n) => {
      const recipe = {
        '@type': 'Recipe',
        name,
        author: { '@type': 'Person', name: `Cook ${name}son` },
        recipeIngredient: some(n, (word) => `${word}-beans`).split(' '),
      };
      const graph = JSON.stringify({ '@graph': [{ '@type': 'WebSite', name: 'Shop' }, recipe] });
      return toPage(
        `<h1>${name}</h1><div class="text-sm">${recipe.author.name}</div>
          <ul class="mt-2">${some(n, (word) => `<li>${word}-beans</li>`)}</ul>`,
        `<script type="application/ld+json">${graph}</script><meta property="og:image" content="${URL}${n}.png">`,
      );
    });
    expect(item).toEqual({
      title: 'Edge',
      author: 'Cook Edgeson',
      ingredients: ['dim-beans', 'old-beans', 'big-beans'],
      image: `${URL}4.png`,
    });
  });

  it('reads the paragraphs of a text as one field', () => {
    const paragraph = (word: string): string =>
      `This ${word} lamp lights the whole of a desk, and some of the floor too.`;
    const item = readUnseen((name, n) =>
      toPage(`<h1>${name}</h1><div class="entry-content">${some(n, (word) => `<p>${paragraph(word)}</p>`)}</div>`),
    );
    expect(item).toEqual({ title: 'Edge', content: ['dim', 'old', 'big'].map(paragraph).join(' ') });
  });

  it('is ready for more paragraphs, categories and authors than the pages that it saw have', () => {
    const item = readUnseen((name, n) => {
      const more = (html: string): string => (n === 4 ? html : '');
      return toPage(`<h1>${name}</h1><img class="avatar" src="${n}.png">
        <div class="entry-content"><p>On ${name}.</p>${more('<p>And more.</p>')}</div>
        <span class="byline">By <a href="/author/a/">${more('Not ')}Ada</a></span>
        <span class="cat-links">In <a href="/category/a/">C${n}</a>${more(', <a href="/category/b/">D</a>')}</span>
        <span class="tags-links">Tagged ${some(n, (tag) => `<a rel="tag" href="/tag/a/">${tag}</a>,`)}</span>`);
    });
    expect(item).toEqual({
      title: 'Edge',
      content: 'On Edge. And more.',
      author: 'Not Ada',
      categories: ['C4', 'D'],
      tags: ['dim', 'old', 'big'],
    });
  });

  it('proposes nothing for no pages, and what has a name for one', () => {
    expect(proposeFields([])).toEqual({});
    const page = toPage('<h1>Arc</h1><p class="price">€5</p>');
    expect(readFields(page, proposeFields([page]))).toEqual({ title: 'Arc', price: 5 });
  });
});

describe('proposeRowFields', () => {
  it('reads cards, with their links', () => {
    const cards = NAMES.map(
      (name, n) => `<article><h3><a href="${n}">${name}</a></h3><span class="Card_price__3xK9a">£${n}.99</span>
        <ul class="tags">${some(n, (tag) => `<li>${tag}</li>`)}</ul><button>Buy</button></article>`,
    );
    expect(readLastRow(cards.join(''), 'article')).toEqual({
      title: 'Edge',
      price: 4.99,
      tags: ['dim', 'old', 'big'],
      url: `${URL}4`,
    });
  });

  it('names cells by their columns', () => {
    const rows = NAMES.map((name, n) => `<tr><td>${name}</td><td>${n}0${n}</td></tr>`).join('');
    const table = `<table><thead><tr><th>Model</th><th>Part code</th></tr></thead><tbody>${rows}</tbody></table>`;
    expect(readLastRow(table, 'tbody tr')).toEqual({ model: 'Edge', partCode: '404' });
  });
});
