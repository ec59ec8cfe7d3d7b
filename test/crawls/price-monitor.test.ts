import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Webhook } from 'standardwebhooks';
import { expect, onTestFinished, test } from 'vitest';
import { productOf, startChangingShop } from '../../fixtures/changing-shop.js';
import { startMysql } from '../../fixtures/mysql.js';
import { ROOT } from '../../scripts/project.mjs';
import { expectRefusal, jsonLines } from '../support/cli.js';
import { tempFolder, writeSpider } from '../support/files.js';
import { all, PATIENT, startFleet } from '../support/fleet.js';
import { serve } from '../support/sites.js';
import { FULL } from '../support/size.js';

const SECRET = `whsec_${Buffer.from('a key of some length').toString('base64')}`;

test.runIf(FULL)(
  'a price monitor reports changes, holds a redesign back, and is mended with no request to the shop',
  async () => {
    const [shop, db] = await Promise.all([startChangingShop(20), startMysql()]);
    onTestFinished(async () => void (await Promise.all([shop.stop(), db.stop()])));
    const events = [];
    const endpoint = await serve(({ body, headers }) => {
      events.push(new Webhook(SECRET).verify(body, headers));
      return 204;
    });
    const fleet = await startFleet({ workerArgs: PATIENT, env: { MYSQL_URL: `${db.url}/shop`, HOOK_SECRET: SECRET } });
    const spider = writeSpider(readFileSync(join(ROOT, 'spiders', 'price-monitor.ts'), 'utf8').replace("'1d'", '1'));
    const params = { start: `${shop.url}/list/1`, archive: tempFolder(), hook: endpoint.url, mysql: 'yes' };
    const id = await fleet.submit(spider, ...Object.entries(params).flatMap((pair) => ['-p', pair.join('=')]));
    const prices = async () =>
      Object.fromEntries((await db.query('SELECT sku, price FROM shop.prices')).map(({ sku, price }) => [sku, price]));
    const typesIn = async (run: number, expected: string[]) =>
      expect.poll(() => events.filter(({ data }) => data.run === run).map(({ type }) => type)).toEqual(expected);
    await fleet.finish(id);
    await typesIn(1, ['changes', 'run.finished']);

    const [cheaper] = shop.products;
    cheaper.price = 5.25;
    shop.products.splice(1, 1, productOf(21));
    expect((await fleet.ok('rerun', id, '--wait')).stderr).toContain('changes: 1 added, 1 changed, 1 removed');
    const changes = jsonLines((await fleet.ok('changes', id, '--run', 2)).stdout).sort((a, b) =>
      a.change.localeCompare(b.change),
    );
    expect(changes).toMatchObject([
      { change: 'added', type: 'item', run: 2, key: { sku: 'SKU-21' }, before: null, fields: [] },
      { change: 'changed', item: { price: 5.25 }, before: { price: productOf(1).price }, fields: ['price'] },
      { change: 'removed', key: { sku: 'SKU-2' }, item: null, before: { sku: 'SKU-2' } },
    ]);
    expect(await all(fleet.client.changes(id))).toHaveLength(23);
    const times =
      await db.query(`SELECT sku, last_changed_at > first_seen_at AS changed, removed_at IS NOT NULL AS removed
    FROM shop.prices WHERE last_changed_at > first_seen_at OR removed_at IS NOT NULL ORDER BY sku`);
    expect(times).toEqual([
      { sku: 'SKU-1', changed: 1, removed: 0 },
      { sku: 'SKU-2', changed: 0, removed: 1 },
    ]);
    expect(await db.query('SELECT COUNT(*) AS count FROM shop.price_changes')).toEqual([{ count: 23 }]);
    await typesIn(2, ['changes', 'run.finished']);

    const before = await prices();
    shop.design = 'a renamed class';
    cheaper.price = 4.75;
    const broken = await fleet.cli('rerun', id, '--wait');
    const cure = '".price" matches nothing on 20 of 20 pages; ".cost" holds what it held in run 2';
    expect(broken).toMatchObject({ code: 1, stderr: expect.stringContaining(cure) });
    expect(broken.stderr).toContain(`20 items are held; "crawl-cluster release ${id}"`);
    expect((await fleet.ok('stat', id)).stdout).toContain(cure);
    expect((await fleet.ok('metrics')).stdout).toContain(
      `task_warnings{task="${id}",spider="price-monitor",check="filled"} 1`,
    );
    await expect.poll(async () => (await all(fleet.client.logs(id))).map(({ msg }) => msg).join()).toContain(cure);
    expect([await prices(), await all(fleet.client.changes(id, { run: 3 }))]).toEqual([before, []]);
    await typesIn(3, ['check.failed', 'warning', 'run.failed']);

    const requests = shop.log.length;
    writeFileSync(spider, readFileSync(spider, 'utf8').replace("'.price'", "'.cost'"));
    await fleet.ok('submit', spider, '--update', id);
    await fleet.ok('reparse', id, '--wait');
    expect(await prices()).toEqual({ ...before, 'SKU-1': 4.75 });
    expect(await all(fleet.client.changes(id, { run: 4 }))).toMatchObject([{ change: 'changed', fields: ['price'] }]);
    expect(await fleet.stat(id)).toMatchObject({
      state: 'finished',
      warnings: [],
      reparse: true,
      progress: { pages: 22 },
    });
    expect(shop.log).toHaveLength(requests);
    expectRefusal(await fleet.cli('discard', id), 1, /has no held items/);
  },
);
