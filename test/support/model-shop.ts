import { createHash } from 'node:crypto';
import { serve } from './sites.js';

export interface Product {
  id: number;
  title: string;
  price: number;
  /** Most products have one. */
  brand?: string;
  /** Few have one. */
  badge?: string;
  /** Its page then shows no price. */
  soldOut?: boolean;
}

export interface Page {
  kind: 'product' | 'list' | 'api';
  number: number;
}

/** Takes what a page would have said, and gives the answer in its place. */
export type Fault = (body: string, page: Page) => unknown;

export const PER_PAGE = 10;
const COLOURS = ['Amber', 'Blue', 'Coral', 'Dove', 'Ebony', 'Fern', 'Gold', 'Hazel', 'Ivory', 'Jade', 'Khaki'];
const NOUNS = ['lamp', 'chair', 'desk', 'rug', 'shelf', 'vase', 'clock'];
const BRANDS = ['Alder', 'Birch', 'Cedar', 'Larch'];

export const layout = (main: string) => `<header><a href="/">The Shop</a></header><main>${main}</main>`;
const element = (tag: string, name: string, text?: string) => (text ? `<${tag} class="${name}">${text}</${tag}>` : '');
const dollars = (amount?: number) => amount && `$${amount.toFixed(2)}`;

/** A shop that a test changes between runs, and that knows what a table of its products should hold. */
export class ModelShop {
  url = '';
  /** In the order of the lists. */
  products: Product[];
  /** The ids that the first list links to, and that have no page. */
  deadLinks: number[] = [];
  /** Everything is a fifth cheaper, and shows its old price. */
  sale = false;
  /** The pager leads to this many lists, even if the last of them are empty. */
  minLists = 1;
  fault?: Fault;
  #lastId = 0;
  #draws = 0;

  constructor(
    readonly seed: string,
    size: number,
  ) {
    this.products = Array.from({ length: size }, () => this.createProduct());
  }

  /** A whole number below `limit`, which only the seed and the earlier draws decide. */
  draw(limit: number): number {
    return (
      createHash('sha256')
        .update(`${this.seed} ${this.#draws++}`)
        .digest()
        .readUInt32BE() % limit
    );
  }

  /** Up to `count` of `members`, in a random order. */
  pick<Member>(members: Member[], count: number): Member[] {
    const left = [...members];
    return members.slice(0, count).flatMap(() => left.splice(this.draw(left.length), 1));
  }

  createProduct(): Product {
    const id = ++this.#lastId;
    return {
      id,
      title: `${COLOURS[id % COLOURS.length]} ${NOUNS[id % NOUNS.length]}`,
      price: 10 + this.draw(400) * 1.25,
      brand: this.draw(10) ? BRANDS[this.draw(BRANDS.length)] : undefined,
      badge: this.draw(6) ? undefined : 'Staff pick',
    };
  }

  get lists(): number {
    return Math.max(this.minLists, Math.ceil(this.products.length / PER_PAGE));
  }

  /** What a spider that works reads of each product. `Number('')` makes 0 of a price that is not shown. */
  rows() {
    return this.products.map((product) => {
      const { path, sku, title, price = 0, was = 0, brand = '', badge = '', stock } = this.#show(product);
      return { path, sku, title, price, was, brand, badge, stock };
    });
  }

  answer(path: string) {
    if (path === '/') return layout('<h1>Welcome</h1><a href="/list/1">All products</a>');
    const [, kind, number] = path.match(/^\/(product|list|api)\/(\d+)$/) ?? [];
    const page = { kind, number: Number(number) } as Page;
    const body = kind && (kind === 'product' ? this.#renderProduct(page) : this.#renderList(page));
    return body && this.fault ? this.fault(body, page) : body;
  }

  #show({ id, price, soldOut, ...rest }: Product) {
    const offer = this.sale ? { price: (price * 4) / 5, was: price } : { price };
    const stock = soldOut ? 'Sold out' : 'In stock';
    return { path: `/product/${id}`, sku: `SKU-${id}`, ...rest, ...(!soldOut && offer), stock };
  }

  #renderFields(product: Product): string {
    const { sku, price, was, brand, badge, stock } = this.#show(product);
    return [
      element('span', 'price', dollars(price)),
      element('s', 'was', dollars(was)),
      element('b', 'brand', brand),
      element('em', 'badge', badge),
      `<ul class="facts"><li>${sku}</li><li>${stock}</li></ul>`,
    ].join('');
  }

  #renderProduct({ number }: Page): string | undefined {
    const product = this.products.find(({ id }) => id === number);
    return product && layout(`<h1>${product.title}</h1>${this.#renderFields(product)}`);
  }

  #renderList({ kind, number }: Page): string | undefined {
    const products = this.products.slice((number - 1) * PER_PAGE, number * PER_PAGE);
    if (number > this.lists) return undefined;
    const next = number < this.lists ? `/${kind}/${number + 1}` : undefined;
    if (kind === 'api') return JSON.stringify({ products: products.map((product) => this.#show(product)), next });
    const link = (id: number, title: string) => `<a class="product" href="/product/${id}">${title}</a>`;
    const cards = products.map((one) => `<div class="card">${link(one.id, one.title)}${this.#renderFields(one)}</div>`);
    const dead = number === 1 ? this.deadLinks.map((id) => link(id, 'See also')) : [];
    if (cards.length === 0) cards.push('<p>No products found</p>');
    return layout([...cards, ...dead, next && `<a class="next" href="${next}">Next</a>`].join(''));
  }
}

export async function serveModelShop(seed: string, size: number): Promise<ModelShop> {
  const shop = new ModelShop(seed, size);
  shop.url = (await serve(({ path }) => shop.answer(path))).url;
  return shop;
}
