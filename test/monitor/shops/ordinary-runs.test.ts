import { describe, test } from 'vitest';
import { sharedFleet } from '../../support/fleet.js';
import { type ModelShop, PER_PAGE, serveModelShop } from '../../support/model-shop.js';
import { FULL, firstOf, SEED } from '../../support/size.js';
import { inProcess, onCluster, type Runner, sharedTables } from './monitors.js';
import type { Source } from './spider.js';

/** How many products an everyday event touches: up to three, or more in a large shop, and one in the smallest. */
function drawFew(shop: ModelShop): number {
  const { length } = shop.products;
  return 1 + shop.draw(length < 10 ? 1 : Math.max(3, Math.floor(length / 10)));
}

function retire(shop: ModelShop, count: number): void {
  const retired = shop.pick(shop.products, Math.min(count, shop.products.length - 4));
  shop.products = shop.products.filter((product) => !retired.includes(product));
}

function addProducts(shop: ModelShop, count: number, fields = {}): void {
  shop.products.unshift(...Array.from({ length: count }, () => ({ ...shop.createProduct(), ...fields })));
}

const EVENTS: Record<string, (shop: ModelShop) => void> = {
  'nothing is new'() {},
  'prices change'(shop) {
    for (const product of shop.pick(shop.products, 1 + shop.draw(shop.products.length))) product.price += 1.25;
  },
  'products sell out'(shop) {
    for (const product of shop.pick(shop.products, drawFew(shop))) product.soldOut = true;
  },
  'the first products of the list sell out, and the others are back'(shop) {
    const count = drawFew(shop);
    for (const [index, product] of shop.products.entries()) product.soldOut = index < count;
  },
  'a third of the shop is sold out'(shop) {
    const soldOut = shop.pick(shop.products, Math.floor(shop.products.length / 3));
    for (const product of shop.products) product.soldOut = soldOut.includes(product);
  },
  'everything is back in stock'(shop) {
    for (const product of shop.products) product.soldOut = false;
  },
  'optional fields come and go'(shop) {
    for (const product of shop.pick(shop.products, drawFew(shop))) product.brand = product.brand ? undefined : 'Oak';
    for (const product of shop.products) product.badge = shop.draw(6) ? undefined : 'Staff pick';
  },
  'products are added': (shop) => addProducts(shop, drawFew(shop)),
  // An incremental run sees only these, and many more of them would look just like a redesign.
  'products with no brand are added': (shop) => addProducts(shop, Math.min(3, drawFew(shop)), { brand: undefined }),
  'links die'(shop) {
    shop.deadLinks.push(...Array.from({ length: drawFew(shop) }, () => shop.createProduct().id));
  },
  'products are retired': (shop) => retire(shop, drawFew(shop)),
  'the list shrinks by a quarter': (shop) => retire(shop, Math.floor(shop.products.length / 4)),
  'the list shrinks by a quarter, and its pager is a day behind'(shop) {
    shop.minLists = shop.lists;
    retire(shop, Math.floor(shop.products.length / 4));
  },
  'a sale on everything starts or ends'(shop) {
    shop.sale = !shop.sale;
  },
};

/** Each event comes once, and the sale's twice, before any comes again. */
function drawDays(shop: ModelShop, count: number): string[] {
  const round = [...Object.keys(EVENTS), 'a sale on everything starts or ends'];
  const days: string[] = [];
  while (days.length < count) days.push(...shop.pick(round, round.length));
  return days.slice(0, count);
}

type Row = ReturnType<ModelShop['rows']>[number];

interface Plan {
  size: number;
  source: Source;
  /** Whether a product's page is fetched in every run, or only when it is new. */
  visits: 'whole' | 'incremental';
}

const PLANS: Plan[] = [
  { size: 30, source: 'product pages', visits: 'whole' },
  { size: 30, source: 'product pages', visits: 'incremental' },
  { size: 45, source: 'list pages', visits: 'whole' },
  { size: 5, source: 'product pages', visits: 'whole' },
  { size: 12, source: 'product pages', visits: 'whole' },
  { size: 200, source: 'product pages', visits: 'whole' },
  { size: 200, source: 'product pages', visits: 'incremental' },
  { size: 12, source: 'list pages', visits: 'whole' },
  { size: 200, source: 'list pages', visits: 'whole' },
  { size: 45, source: 'JSON', visits: 'whole' },
];
const DAYS = FULL ? 20 : 15;

/** Returns what to call after each run, to get the rows that should then be live. */
function trackRows(shop: ModelShop, { source, visits }: Plan) {
  const known = new Map<string, { row: Row; list: number }>();
  return (): Row[] => {
    // Only a page that is fetched again can lose an item, and a list that nothing links to any more is not fetched.
    for (const [path, { list }] of known)
      if (visits === 'whole' && (source === 'product pages' || list < shop.lists)) known.delete(path);
    for (const [index, row] of shop.rows().entries())
      if (visits === 'whole' || !known.has(row.path)) known.set(row.path, { row, list: Math.floor(index / PER_PAGE) });
    return [...known.values()].map(({ row }) => row);
  };
}

const monitor = sharedTables();

function testOrdinaryDays(plans: Plan[], runner: () => Runner, settings = {}): void {
  test.for(plans)('$size products on $source, $visits', async (plan) => {
    const { size, source, visits } = plan;
    const shop = await serveModelShop(`${SEED} ${size} ${source} ${visits}`, size);
    const table = monitor(shop, source, { ...settings, ...(visits === 'incremental' && { revisitAfter: undefined }) });
    const { run } = runner()(table.file);
    const expectedRows = trackRows(shop, plan);
    const history: string[] = [];
    for (const day of ['links die', ...drawDays(shop, DAYS)]) {
      shop.minLists = 1;
      EVENTS[day](shop);
      history.push(`${history.length + 1}. ${day} (${shop.products.length} products${shop.sale ? ', on sale' : ''})`);
      await table.expectSound(await run(), `seed ${SEED}, after these runs:\n${history.join('\n')}`, expectedRows());
    }
  });
}

describe('every ordinary run is complete, holds nothing, and leaves the table equal to the shop', () => {
  testOrdinaryDays(firstOf(PLANS, 2), () => inProcess);

  describe.runIf(FULL)('on a cluster, with partitions', () => {
    const fleet = sharedFleet({ workers: 2 });
    testOrdinaryDays(PLANS.slice(0, 3), () => onCluster(fleet), { partitions: 3 });
  });
});
