import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectRefusal } from '../support/cli.js';
import { SHOP_SPIDER, spiderFile, tempFolder } from '../support/files.js';
import { type Fleet, PATIENT, startFleet } from '../support/fleet.js';
import { links, serve } from '../support/sites.js';
import { FULL } from '../support/size.js';
import { grace, until } from '../support/until.js';

const MB = 2 ** 20;
const WORKER = ['--browsers', '0', '--concurrency', '8', ...PATIENT];
const range = (length) => Array.from({ length }, (_, index) => `/${index}`);
const usedBy = async ({ redis }: Fleet) => Number(/used_memory:(\d+)/.exec(await redis.info('memory'))[1]);

/** Each page gives an item of `bytes`. The sink fails until `open` is called. */
async function bulkySpider(pages: number, bytes: number, { sink = true, starts = true } = {}) {
  const folder = tempFolder();
  const site = await serve(({ path }) => (path === '/' ? links(...range(pages)) : 'page'));
  const write = `async write(items) {
    const fs = await import('node:fs');
    if (!fs.existsSync('${folder}/up')) throw new Error('down');
    fs.appendFileSync('${folder}/paths', items.map(({ data }) => data.path + '\\n').join(''));
  }`;
  const file = spiderFile(`{
    name: 'bulky', mode: 'static', startUrls: ${starts ? `['${site.url}/']` : '[]'}, sinks: [${sink ? `{ name: 'db', ${write} }` : ''}],
    routes: {
      list: { match: /\\/$/, list: true, handle: ({ follow }) => follow('a') },
      page: { handle: ({ request, emit }) => emit({ path: new URL(request.url).pathname, text: 'x'.repeat(${bytes}) }) },
    },
  }`);
  const paths = join(folder, 'paths');
  return {
    file,
    site,
    open: () => writeFileSync(join(folder, 'up'), ''),
    written: () => (existsSync(paths) ? readFileSync(paths, 'utf8').trim().split('\n').sort() : []),
  };
}

test("a Redis that is full of a sink's backlog takes commands and new workers, says why it is full, and drains", async () => {
  const fleet = await startFleet({ workerArgs: WORKER, redisArgs: ['--save', '3600 1'] });
  const spider = await bulkySpider(400, 20_000);
  const [id, idle] = [await fleet.submit(spider.file), await fleet.submit(SHOP_SPIDER)];
  await until(async () => (await fleet.stat(id)).sinks[0].backlog >= 100);
  await fleet.client.pause(id);
  await fleet.workers[0].stop();
  // Less than an empty Redis needs, so that it stays full to the end.
  await fleet.redis.config('SET', 'maxmemory', MB / 2);

  const advice = /Redis is full \(OOM [^)]*\); raise its maxmemory, or delete old tasks/;
  expectRefusal(await fleet.cli('submit', SHOP_SPIDER), 1, advice);
  const warning = `Task ${id} \\(bulky\\) uses about [\\d.]+ MB, mostly for items that wait for a sink; fix the sink`;
  for (const args of [[id], []]) {
    expect((await fleet.ok('stat', ...args)).stdout).toMatch(
      new RegExp(`Redis is full, at \\d+% of its 512 kB.*${warning}`),
    );
  }
  const metrics = (await fleet.ok('metrics')).stdout;
  expect(metrics).toContain('crawl_cluster_store_full 1');
  expect(metrics).toContain(`crawl_cluster_task_store_bytes{task="${id}",spider="bulky",mostly="backlog"}`);

  const worker = await fleet.addWorker();
  await fleet.client.set(id, { weight: 2 });
  await fleet.client.resume(id);
  await fleet.client.cancel(idle);
  await fleet.client.delete(idle);
  await worker.logged(/Redis is full, so only work that frees memory goes on/);
  expect(await fleet.client.workers()).toHaveLength(1);

  spider.open();
  await fleet.finish(id);
  expect(spider.written()).toEqual(range(400).sort());
  expect(await fleet.stat(id)).toMatchObject({ failed: 0, store: { pressure: 'full' } });
});

test.runIf(FULL).each([
  ['before the limit', []],
  ['at the limit if INFO is denied', '--user default on nopass ~* &* +@all -info'.split(' ')],
])('a task that keeps its items stops %s, and goes on when there is room', async (_, redisArgs) => {
  const limit = 8 * MB;
  const fleet = await startFleet({ workerArgs: WORKER, redisArgs: [...redisArgs, '--maxmemory', `${limit}`] });
  const spider = await bulkySpider(1500, 5000, { sink: false });
  const id = await fleet.submit(spider.file);
  await until(async () => (await fleet.stat(id)).store?.pressure === 'full');
  for (let before: number; before !== spider.site.log.length; await grace()) before = spider.site.log.length;
  const stalled = await fleet.stat(id);
  expect(stalled).toMatchObject({ state: 'running', failed: 0, store: { tasks: [{ taskid: id, mostly: 'items' }] } });
  expect(stalled.queued).toBeGreaterThan(0);
  if (!redisArgs.length) expect(await usedBy(fleet)).toBeLessThan(limit);

  await fleet.redis.config('SET', 'maxmemory', 64 * MB);
  expect((await fleet.finish(id)).map(({ path }) => path).sort()).toEqual(range(1500).sort());
  expect((await fleet.stat(id)).store?.pressure).toBeUndefined();
});

test.runIf(FULL)('pushed URLs that fill Redis are taken in as the queue needs them', async () => {
  const fleet = await startFleet({ workers: 0, workerArgs: WORKER });
  const spider = await bulkySpider(0, 10, { starts: false });
  spider.open();
  const id = await fleet.submit(spider.file);
  await fleet.client.push(
    id,
    range(3000).map((path) => spider.site.url + path),
  );
  await fleet.redis.config('SET', 'maxmemory', MB / 2);
  await fleet.addWorker();
  let longest = 0;
  await fleet.client.wait(id, ({ queued }) => {
    longest = Math.max(longest, queued);
  });
  expect(spider.written()).toEqual(range(3000).sort());
  expect(longest).toBeLessThanOrEqual(1000);
});
