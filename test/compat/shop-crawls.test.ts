import { Webhook } from 'standardwebhooks';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type PostgresServer, startPostgres } from '../../fixtures/postgres.js';
import { HOOK_SECRET } from '../../fixtures/released/environment.js';
import { product, range } from '../../fixtures/released/shop.js';
import { jsonLines } from '../support/cli.js';
import { openDashboard, TOKEN } from '../support/dashboard.js';
import { sharedRedis } from '../support/redis.js';
import { FULL } from '../support/size.js';
import { until } from '../support/until.js';
import { describeChange, KINDS, restoreShopCrawl, sorted } from './restore.js';

// Only the built command line is used here, so that these tests outlive any change to the source.
// fixtures/released/record/shop-crawls.ts says what the stores hold.
const VERSIONS = ['0.2.0'];

const redis = sharedRedis();
let postgres: PostgresServer;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres?.stop());

const products = (first: number, last: number, basePrice: number) =>
  range(first, last).map((n) => product(n, basePrice));
const pages = (first: number, last: number) => range(first, last).map((n) => `/item/${n}`);
const FIRST_RUN = range(1, 8).map((n) => `1 added L${n} - $${100 + n}`);
const raised = (run: number, first: number, last: number, from: number) =>
  range(first, last).map((n) => `${run} changed L${n} $${from + n} $${from + 100 + n}`);

describe.each(VERSIONS.flatMap((version) => KINDS.map((kind) => [kind, version] as const)))(
  'the %s of release %s',
  (kind, version) => {
    test('a monitor finishes its run, with each item, change and event once, and goes on', async () => {
      const crawl = await restoreShopCrawl(version, 'monitor', kind, { redis, postgres });
      const { shop } = crawl;
      async function expectStored(items: object[], changes: string[]): Promise<void> {
        expect(await crawl.changes()).toEqual(changes);
        expect(crawl.fileItems()).toEqual(sorted(items));
        expect(sorted(await postgres.query('SELECT sku, price FROM monitor_1'))).toEqual(sorted(items));
        expect((await postgres.query('SELECT * FROM price_changes')).map(describeChange).sort()).toEqual(changes);
      }
      expect(await crawl.changes()).toEqual([...FIRST_RUN, ...raised(2, 2, 5, 100)]);

      Object.assign(shop, { products: range(2, 9), basePrice: 200 });
      await crawl.finish();
      expect(shop.fetched()).toEqual(pages(6, 9));
      const items = [...products(1, 8, 100), ...products(2, 9, 200)];
      const changes = [...FIRST_RUN, '2 added L9 - $209', ...raised(2, 2, 8, 100), '2 removed L1 $101 -'];
      await expectStored(items, changes);
      expect(await postgres.query('SELECT sku, price FROM prices WHERE removed_at IS NULL ORDER BY sku')).toEqual(
        products(2, 9, 200),
      );
      expect(await postgres.query('SELECT sku FROM prices WHERE removed_at IS NOT NULL')).toEqual([{ sku: 'L1' }]);

      await until(() => shop.events.length >= 4);
      const verifier = new Webhook(HOOK_SECRET);
      expect(
        shop.events.map(({ body, headers }) => verifier.verify(body, headers as Record<string, string>)),
      ).toMatchObject([
        { type: 'changes', data: { run: 1, added: 8 } },
        { type: 'run.finished', data: { run: 1 } },
        { type: 'changes', data: { run: 2, added: 1, changed: 7, removed: 1 } },
        { type: 'run.finished', data: { run: 2 } },
      ]);

      // Half of the archive's latest records are the old release's.
      await crawl.update("$('.price').text()", "$('.price').text().replace('$2', '$3')");
      await crawl.reparse();
      expect(shop.fetched()).toEqual(pages(6, 9));
      items.push(...products(2, 9, 300));
      changes.push(...raised(3, 2, 9, 200));
      await expectStored(items, changes);

      shop.basePrice = 400;
      await crawl.nextRun();
      expect(shop.fetched()).toEqual([...pages(6, 9), ...pages(2, 9), '/list'].sort());
      await expectStored([...items, ...products(2, 9, 400)], [...changes, ...raised(4, 2, 9, 300)]);
    });

    test('a held run stays held until it is released', async () => {
      const crawl = await restoreShopCrawl(version, 'held', kind, { redis });
      expect(await crawl.changes()).toEqual(FIRST_RUN);
      await crawl.release();
      const blanks = products(1, 8, 200).map(({ sku }) => ({ sku, price: '' }));
      expect(crawl.fileItems()).toEqual(sorted([...products(1, 8, 100), ...blanks]));
      expect(await crawl.changes()).toEqual([...FIRST_RUN, ...range(1, 8).map((n) => `2 changed L${n} $${100 + n} `)]);
      expect(crawl.shop.fetched()).toEqual([]);
    });

    test.runIf(FULL)('a held run can be read, and a run of the fixed spider replaces all of it', async () => {
      const crawl = await restoreShopCrawl(version, 'held', kind, { redis });
      expect(await crawl.heldItems()).toEqual(products(1, 8, 200).map(({ sku }) => ({ sku, price: '' })));
      Object.assign(crawl.shop, { basePrice: 200, priceClass: 'cost' });
      await crawl.update("'.price'", "'.cost'");
      await crawl.nextRun();
      expect(crawl.fileItems()).toEqual(sorted([...products(1, 8, 100), ...products(1, 8, 200)]));
      expect(await crawl.heldItems()).toEqual([]);
    });

    test.runIf(FULL)('a held run can be discarded', async () => {
      const crawl = await restoreShopCrawl(version, 'held', kind, { redis });
      await crawl.update("'.price'", "'.cost'");
      Object.assign(crawl.shop, { basePrice: 200, priceClass: 'cost' });
      await crawl.discardAndRun();
      expect(await crawl.changes()).toEqual([...FIRST_RUN, ...raised(3, 1, 8, 100)]);
      expect(await crawl.heldItems()).toEqual([]);
    });

    test.runIf(FULL)("a fixed spider reparses a held run's archive in its place", async () => {
      const crawl = await restoreShopCrawl(version, 'held', kind, { redis });
      await crawl.update("'.price'", "'.cost'");
      await crawl.reparse();
      expect(crawl.fileItems()).toEqual(sorted([...products(1, 8, 100), ...products(1, 8, 200)]));
      expect(await crawl.changes()).toEqual([...FIRST_RUN, ...raised(3, 1, 8, 100)]);
      expect(crawl.shop.fetched()).toEqual([]);
    });

    test.runIf(FULL)('auto mode keeps its decisions, and takes no new samples', async () => {
      const crawl = await restoreShopCrawl(version, 'auto', kind, { redis });
      const { shop } = crawl;
      Object.assign(shop, { products: range(1, 16), hasStockPages: true });
      const printed = await crawl.finish();
      const first = kind === 'cluster' ? 1 : 11;
      expect(sorted(jsonLines(kind === 'cluster' ? await crawl.command('items', '1') : printed))).toEqual(
        sorted(products(first, 16, 100).flatMap((item) => [item, { sku: item.sku, inStock: true }])),
      );
      // A sample or a check is fetched both ways, and a stock page's document is fetched only by the browser.
      const checks = ['/item/16', '/stock/16', '/api/stock/16'];
      expect(shop.fetched()).toEqual(
        [...range(11, 16).flatMap((n) => [`/item/${n}`, `/api/stock/${n}`]), ...checks].sort(),
      );
    });
  },
);

test.each(VERSIONS)('a spider that release %s deployed starts through the API, with its params', async (version) => {
  const crawl = await restoreShopCrawl(version, 'deployed', 'cluster', { redis });
  crawl.startWorker();
  const { api } = await openDashboard(
    { background: (...args) => crawl.background(...args.map(String)) },
    '--token',
    TOKEN,
  );
  expect((await api('POST /tasks', { spider: 'deployed', params: { product: 'lamp' } })).body.error).toMatch(/product/);
  expect((await api('POST /tasks', { spider: 'deployed', params: { product: 3 } })).body).toMatchObject({ taskid: 1 });
  await crawl.finish();
  expect(jsonLines(await crawl.command('items', '1'))).toEqual([product(3, 100)]);
});

describe.each(VERSIONS)('a crawl that met 403s under release %s', (version) => {
  test.each(['forbidden', 'forbidden-earlier'].flatMap((crawl) => KINDS.map((kind) => [crawl, kind] as const)))(
    '%s, in the %s, keeps its changes',
    async (name, kind) => {
      const crawl = await restoreShopCrawl(version, name, kind, { redis });
      expect(await crawl.changes()).toEqual(FIRST_RUN);
    },
  );

  test('a task whose pushed list was forbidden keeps its items and its failed list', async () => {
    const { command, cli } = await restoreShopCrawl(version, 'pushed', 'cluster', { redis });
    const { stdout, stderr } = await cli('items', '1');
    expect([sorted(jsonLines(stdout)), stderr]).toEqual([products(1, 8, 100), expect.stringContaining('run 2 failed')]);
    expect(jsonLines(await command('failed', '1'))).toMatchObject([
      { url: 'http://shop.test/list', error: 'HTTP 403 Forbidden' },
    ]);
  });
});
