import type { ModelShop } from '../../support/model-shop.js';

/** Where a spider reads the products: each on its own page, as cards on the lists, or in the lists' JSON. */
export type Source = 'product pages' | 'list pages' | 'JSON';

const FIELDS = `
  sku: find('.facts li:first-child').text(),
  price: Number(find('.price').text().slice(1)),
  was: Number(find('.was').text().slice(1)),
  brand: find('.brand').text(),
  badge: find('.badge').text(),
  stock: find('.facts li:last-child').text(),`;

const ROUTES: Record<Source, string> = {
  'product pages': `
    list: { match: '/list/*', list: true, handle: ({ follow }) => follow('a.product, a.next') },
    product: {
      match: '/product/*',
      handle: ({ $: find, request, emit }) =>
        emit({ path: new URL(request.url).pathname, title: find('h1').text(), ${FIELDS} }),
    },`,
  'list pages': `
    list: {
      list: true,
      handle({ $, emit, follow }) {
        for (const card of $('.card')) {
          const find = (selector) => $(card).find(selector);
          emit({ path: find('a').attr('href'), title: find('a').text(), ${FIELDS} });
        }
        follow('a.next');
      },
    },`,
  JSON: `
    list: {
      list: true,
      handle({ response, emit, enqueue }) {
        const { products = [], next } = response.json();
        for (const one of products) {
          const { path, sku, title, stock, brand = '', badge = '' } = one;
          emit({ path, sku, title, stock, brand, badge, price: one.price ?? null, was: one.was ?? null });
        }
        if (next) enqueue(next);
      },
    },`,
};

/** The source of a spider with no `checks` that keeps the shop's products in a PostgreSQL table. */
export function spiderSource(shop: ModelShop, source: Source, sink: { url: string; table: string }, settings = {}) {
  const { key = 'path', ...rest }: { key?: string } = settings;
  const start = `${shop.url}/${source === 'JSON' ? 'api' : 'list'}/1`;
  const plain = { name: sink.table, mode: 'static', startUrls: [start], retries: 0, revisitAfter: 1, changes: true };
  return `import { defineSpider, postgres } from 'crawl-cluster';
    export default defineSpider({
      ...${JSON.stringify({ ...plain, itemKey: [key], ...rest })},
      sinks: [postgres(${JSON.stringify({ ...sink, key, changeColumns: true })})],
      routes: { ${ROUTES[source]} },
    });`;
}
