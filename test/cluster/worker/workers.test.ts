import { expect, test } from 'vitest';
import { product } from '../../../fixtures/shop.mjs';
import { linkSpider, pathsOf, SHOP_SPIDER, spiderFile } from '../../support/files.js';
import { PATIENT, startFleet } from '../../support/fleet.js';
import { isChromium, processTree, stillAlive } from '../../support/processes.js';
import { byUrl, links, serve, serveShop, shopItems } from '../../support/sites.js';
import { FULL } from '../../support/size.js';
import { gate, until } from '../../support/until.js';

const SHORT_LEASE = ['--lease', '3s'];

test.runIf(FULL)('kill -9 of a worker mid-crawl loses no item and repeats none', async () => {
  const fleet = await startFleet({ workers: 0 });
  await Promise.all([fleet.addWorker(SHORT_LEASE), fleet.addWorker(PATIENT)]);
  const shop = await serveShop({ items: 400, latency: 20 });
  const id = await fleet.enter(SHOP_SPIDER, { params: { start: `${shop.url}/static/list/1` } });
  await until(() => shop.hits().item >= 100);
  await fleet.workers[0].kill();
  expect(byUrl(await fleet.finish(id))).toEqual(shopItems(`${shop.url}/static`, 1, 400));
});

test('kill -9 while the only next page is in flight still delivers the whole catalogue, with no retry spent', async () => {
  const fleet = await startFleet({ workerArgs: SHORT_LEASE });
  const next = gate();
  const site = await serve({
    '/list/1': links('/a', '/list/2'),
    '/list/2': next.page(links('/b')),
    '/a': '',
    '/b': '',
  });
  const id = await fleet.submit(linkSpider({ name: 'next', retries: 0, startUrls: [`${site.url}/list/1`] }));
  await until(() => site.count('/list/2'));
  await fleet.workers[0].kill();
  next.open();
  await fleet.addWorker(PATIENT);
  expect(pathsOf(await fleet.finish(id))).toEqual(['/a', '/b', '/list/1', '/list/2']);
});

test.each(FULL ? ['SIGTERM', 'SIGINT'] : ['SIGTERM'])(
  '%s finishes or requeues the work and leaves no Chromium',
  async (signal) => {
    // With a lease this long, the crawl ends only if the stopped worker gave its requests back.
    const fleet = await startFleet({ workerArgs: ['--browsers', '1', '--lease', '10m'] });
    const shop = await serveShop({ items: 6, latency: 50 });
    const id = await fleet.enter(SHOP_SPIDER, { params: { start: `${shop.url}/app/list/1` } });
    await until(() => shop.hits().item);
    const [worker] = fleet.workers;
    const tree = processTree(worker.pid);
    expect(tree.some(isChromium)).toBe(true);

    expect(await worker.stop(signal)).toMatchObject({ code: 0 });
    await expect.poll(() => stillAlive(tree)).toEqual([]);
    await fleet.addWorker();
    expect(byUrl(await fleet.finish(id))).toEqual(shopItems(`${shop.url}/app`, 1, 6));
  },
);

test.runIf(FULL)(
  'waiting says that no worker is alive; one with --browsers 0 does the static work and leaves the rest',
  async () => {
    const fleet = await startFleet({ workers: 0 });
    const shop = await serveShop();
    const waiting = fleet.background(
      'submit',
      spiderFile(`{
      name: 'mixed',
      startUrls: ['${shop.url}/app/item/1', '${shop.url}/static/item/2'],
      routes: {
        plain: { match: '/static/**', mode: 'static', handle: ({ $, emit }) => emit({ sku: $('.sku').text() }) },
        rendered: { waitFor: '.sku', handle: ({ $, emit }) => emit({ sku: $('.sku').text() }) },
      },
    }`),
      '--wait',
    );
    await waiting.logged(/no worker/i);
    await fleet.addWorker(['--browsers', '0']);
    await expect
      .poll(() => fleet.stat(1))
      .toMatchObject({ state: 'running', queued: 1, inFlight: 0, stats: { item_scraped_count: 1 } });
    await fleet.addWorker(['--browsers', '1']);
    const { code, stderr } = await waiting.done;
    expect(code).toBe(0);
    expect(stderr).not.toContain('\x1b');
    expect(await fleet.items(1)).toEqual([{ sku: product(2).sku }, { sku: product(1).sku }]);
  },
);
