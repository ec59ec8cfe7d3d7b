import { load } from 'cheerio/slim';
import { expect, test } from 'vitest';
import { nearSelectors } from '../../src/learn/near-selectors.js';

const $ = load(`<nav><a class="menu" href="/">Home</a><span class="md:flex">Menu</span></nav>
  <main><div id="results"><ul>
    <li class="card"><h2 class="productTitle">Oak</h2><span class="price">3</span><a class="more" href="/1">More</a></li>
    <li class="card"><h2 class="productTitle">Elm</h2><span class="price">4</span><i data-testid="stock-level">low</i></li>
  </ul></div></main>`);

test.each([
  ['.pirce', '.price'],
  ['li.cards span.price', 'li.card span.price'],
  ['#results > li', '#results li'],
  ['.results li', '#results li'],
  ['div.price', 'span.price'],
  ['price', 'span.price'],
  ['.gone .price', 'span.price'],
  ['.product-title', '.productTitle'],
  ['h1.title', 'h2.productTitle'],
  ['[data-test="stock"]', '[data-testid="stock-level"]'],
  ['//span[@class="prices"]/text()', 'span.price'],
  ['h3', 'h2.productTitle'],
])('%s leads to %s', (written, meant) => {
  expect(nearSelectors($, written).suggestions[0]?.selector).toBe(meant);
});

test('with no like name, the content comes before the menus', () => {
  expect(nearSelectors($, 'a.detail', { links: true })).toMatchObject({
    alike: false,
    suggestions: expect.toSatisfy(([first]) => first.selector === 'a.more' && first.sample === '/1'),
  });
});

test('an element with no name is told from others by what is around it', () => {
  const page = load('<div class="note"><h3>Sale</h3></div><div class="result"><h3>Oak</h3></div>');
  expect(nearSelectors(page, 'h2').suggestions[0]).toMatchObject({ selector: '.note h3', matches: 1 });
});
