import { describe, expect, test } from 'vitest';
import { sharedFleet } from '../../support/fleet.js';
import { serveModelShop } from '../../support/model-shop.js';
import { FULL, firstOf, SEED } from '../../support/size.js';
import { gate, grace, until } from '../../support/until.js';
import { BREAKAGES, maintenance, renamePrice } from './breakages.js';
import { byCommand, inProcess, onCluster, sharedTables } from './monitors.js';
import type { Source } from './spider.js';

const monitor = sharedTables();
const fleet = sharedFleet({ workers: FULL ? 2 : 1 });

/** A shop in which two products are sold out, and its table. */
async function openShop(size: number, source: Source, settings = {}) {
  const shop = await serveModelShop(`${SEED} ${source}`, size);
  for (const product of shop.pick(shop.products, 2)) product.soldOut = true;
  return { shop, table: monitor(shop, source, settings) };
}

/** `inShort` is how many breakages `npm test` has time for. One that lasts for `brokenRuns` must not become usual. */
const WAYS = [
  { name: 'in this process', runner: () => inProcess, inShort: 8, brokenRuns: FULL ? 8 : 1 },
  { name: 'by run --state', runner: () => byCommand, inShort: 1 },
  { name: 'on a cluster, with partitions', runner: () => onCluster(fleet), inShort: 1, settings: { partitions: 3 } },
];

/** Fills the table of a shop of 40 products. */
async function runOnce({ runner, settings }: (typeof WAYS)[number], source: Source, key?: string) {
  const { shop, table } = await openShop(40, source, { ...settings, key });
  const { run, release } = runner()(table.file);
  await table.expectSound(await run(), 'the first run');
  const stored = await table.dump();
  async function expectHarmlessRun(): Promise<void> {
    const { code, said } = await run();
    expect(await table.dump(), said).toEqual(stored);
    expect([1, 3], said).toContain(code);
  }
  return { shop, table, run, release, expectHarmlessRun };
}

describe.for(WAYS)('a spider with no checks, $name', (way) => {
  const step = FULL ? 1 : Math.ceil(BREAKAGES.length / way.inShort);
  const breakages = BREAKAGES.filter((_, index) => index % step === 0);
  const named = breakages.map((breakage) => [`${breakage.source}: ${breakage.name}`, breakage] as const);
  test.for(named)('keeps its table through a breakage of %s', async ([, { source, fault, fix, key }]) => {
    const { shop, table, run, expectHarmlessRun } = await runOnce(way, source, key);
    shop.fault = fault;
    for (let runs = 0; runs < (way.brokenRuns ?? 1); runs++) await expectHarmlessRun();

    if (fix) table.editSpider(fix);
    else shop.fault = undefined;
    for (const product of shop.pick(shop.products, 5)) product.price += 1.25;
    shop.products.splice(shop.draw(40), 1, shop.createProduct());
    await table.expectSound(await run(), 'the run after the breakage');
  });
});

describe.for(firstOf(WAYS, 1))('one release, $name', (way) => {
  test('takes a field that the shop has really dropped', async () => {
    const { shop, table, run, release, expectHarmlessRun } = await runOnce(way, 'product pages');
    for (const product of shop.products) product.brand = undefined;
    await expectHarmlessRun();
    await table.expectSound(await release(), 'the release');
    await table.expectSound(await run(), 'the run after the release');
  });

  test('delivers nothing of an outage that is over', async () => {
    const { shop, table, run, release } = await runOnce(way, 'product pages');
    shop.fault = maintenance;
    await run();
    shop.fault = undefined;
    shop.products.length = 35;
    await table.expectSound(await run(), 'the run after the outage');
    for (const product of shop.products) product.brand = undefined;
    await run();
    await table.expectSound(await release(), 'the release');
  });

  test('removes a range that the shop has really closed', async () => {
    const { shop, table, run, release, expectHarmlessRun } = await runOnce(way, 'product pages');
    shop.products.length = 8;
    await expectHarmlessRun();
    await table.expectSound(await release(), 'the release');
    await table.expectSound(await run(), 'the run after the release');
  });
});

describe.for(FULL ? [1, 3] : [3])('a run that does not end, with %i partitions', (partitions) => {
  /** Starts a second run of a shop of 100 products. The last list does not answer, so the run goes on. */
  async function startEndlessRun(fault = (body: string) => body) {
    const { shop, table } = await openShop(100, 'product pages', { partitions, timeoutMs: 300_000 });
    const id = await fleet.enter(table.file);
    await fleet.client.wait(id);
    const stored = await table.dump();
    const last = gate();
    shop.fault = (body, { kind, number }) => (kind === 'list' && number === 10 ? last.page(body)() : fault(body));
    return { shop, table, id, stored, start: () => fleet.client.rerun(id), end: last.open };
  }

  test.runIf(FULL)('delivers the products that have sold out, and the new prices', async () => {
    const { shop, table, id, start, end } = await startEndlessRun();
    for (const index of [0, 1, 50, 99]) shop.products[index].soldOut = true;
    shop.products[20].price += 1.25;
    await start();
    await expect.poll(table.liveRows).toEqual(expect.arrayContaining(shop.rows()));
    expect(await fleet.client.stat(id)).toMatchObject({ state: 'running' });
    end();
  });

  test('delivers nothing of a redesign', async () => {
    const { table, id, stored, start, end } = await startEndlessRun(renamePrice);
    await start();
    await until(async () => (await fleet.client.stat(id)).progress.pages === 109);
    await grace();
    expect(await table.dump()).toEqual(stored);
    expect(await fleet.client.stat(id)).toMatchObject({ state: 'running' });
    end();
  });
});
