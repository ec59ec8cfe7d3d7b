import { type Fault, layout, type Page } from '../../support/model-shop.js';
import type { Source } from './spider.js';

/** A redesign or an outage of a shop of 40 products, on four lists. */
export interface Breakage {
  name: string;
  source: Source;
  fault: Fault;
  /** For a redesign, the edit that makes the spider right again. An outage ends by itself. */
  fix?: (spider: string) => string;
  /** The field that identifies a row, if not its path. */
  key?: string;
}

const replace = (from: string | RegExp, to: string) => (text: string) => text.replaceAll(from, to);
const redirect = (location: string) => () => ({ status: 302, headers: { location } });
const only =
  (kind: Page['kind'], fault: Fault, from = 1): Fault =>
  (body, page) =>
    page.kind === kind && page.number >= from ? fault(body, page) : body;

export const maintenance = () => '<h1>Back soon</h1><p>We are updating the shop.</p>';
const loginWall = () => layout('<h1>Sign in</h1><form><input name="user"><input type="password"></form>');
const softNotFound = () => layout('<h1>Sorry, we could not find that page</h1>');
export const renamePrice = replace('class="price"', 'class="cost"');
const PRICE = /<span class="price">(.*?)<\/span>/g;

const IN_ANY_HTML: Omit<Breakage, 'source'>[] = [
  { name: 'a renamed class', fault: renamePrice, fix: replace('.price', '.cost') },
  {
    name: 'a price that moves to another element',
    fault: replace(PRICE, '<span class="price">Our price:</span><b class="amount">$1</b>'),
    fix: replace('.price', '.amount'),
  },
  {
    name: 'columns that swap',
    fault: replace(/(<li>.*?<\/li>)(<li>.*?<\/li>)/g, '$2$1'),
    fix: (spider) => spider.replace(/(first|last)-child/g, (_, end) => `${end === 'first' ? 'last' : 'first'}-child`),
  },
  { name: '"Loading" in place of each price', fault: replace(PRICE, '<span class="price">Loading…</span>') },
  { name: 'a price of $0.00 on everything', fault: replace(PRICE, '<span class="price">$$0.00</span>') },
  {
    name: 'a renamed class of the key',
    key: 'sku',
    fault: replace('class="facts"', 'class="details"'),
    fix: replace('.facts', '.details'),
  },
  { name: 'a renamed next link', fault: replace('class="next"', 'class="more"'), fix: replace('a.next', 'a.more') },
  { name: 'a maintenance page on the lists', fault: only('list', maintenance) },
  { name: 'a maintenance page from the third list on', fault: only('list', maintenance, 3) },
  { name: 'a soft 404 everywhere', fault: softNotFound },
  { name: 'a 404 everywhere', fault: () => 404 },
];

const ON_PRODUCT_PAGES: Omit<Breakage, 'source'>[] = [
  {
    name: "an h1 that becomes the shop's name",
    fault: replace(/<h1>(.*?)<\/h1>/g, '<h1>The Shop</h1><h2>$1</h2>'),
    fix: replace("'h1'", "'h2'"),
  },
  {
    name: 'a new design for three products in four',
    fault: only('product', (body, { number }) => (number % 4 ? renamePrice(body) : body)),
    fix: replace('.price', '.price, .cost'),
  },
  {
    name: 'renamed product links',
    fault: replace('class="product"', 'class="tile"'),
    fix: replace('a.product', 'a.tile'),
  },
  { name: 'a maintenance page on the products', fault: only('product', maintenance) },
  { name: 'a maintenance page from early in the run', fault: only('product', maintenance, 11) },
  { name: 'a maintenance page from late in the run', fault: only('product', maintenance, 29) },
  { name: 'a login wall', fault: only('product', loginWall) },
  { name: 'a login wall from late in the run', fault: only('product', loginWall, 29) },
  { name: 'an empty shell for a script to fill', fault: only('product', () => '<div id="root"></div>') },
  { name: 'a 500 for every product', fault: only('product', () => 500) },
  { name: 'a 404 for every product', fault: only('product', () => 404) },
  { name: 'a redirect of every product to the home page', fault: only('product', redirect('/')) },
];

const ON_LIST_PAGES: Omit<Breakage, 'source'>[] = [
  { name: 'renamed cards', fault: replace('class="card"', 'class="tile"'), fix: replace('.card', '.tile') },
  { name: 'a login wall after the first list', fault: only('list', loginWall, 2) },
  { name: 'a 500 from the third list on', fault: only('list', () => 500, 3) },
];

const IN_JSON: Omit<Breakage, 'source'>[] = [
  { name: 'a renamed field', fault: replace('"price"', '"amount"'), fix: replace('one.price', 'one.amount') },
  { name: 'a renamed list', fault: replace('"products"', '"data"'), fix: replace('products = ', 'data: products = ') },
  { name: 'an error with status 200', fault: () => '{"error":"Try again later"}' },
];

const on = (source: Source, breakages: Omit<Breakage, 'source'>[]) => breakages.map((one) => ({ ...one, source }));

export const BREAKAGES: Breakage[] = [
  ...on('product pages', [...IN_ANY_HTML, ...ON_PRODUCT_PAGES]),
  ...on('list pages', [...IN_ANY_HTML, ...ON_LIST_PAGES]),
  ...on('JSON', IN_JSON),
];
