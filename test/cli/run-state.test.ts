import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { crawl, incomplete, jsonLines, ok, startCli } from '../support/cli.js';
import { linkSpider, pathsOf, SHOP_SPIDER, spiderFile, tempFolder } from '../support/files.js';
import { isChromium, processTree, stillAlive } from '../support/processes.js';
import { byUrl, links, serve, serveShop, shopItems } from '../support/sites.js';
import { FULL } from '../support/size.js';
import { gate, grace, until } from '../support/until.js';

test.runIf(FULL)('with --state, a second run fetches the lists and only the new products', async () => {
  const shop = await serveShop({ items: 60 });
  const base = `${shop.url}/static`;
  const args = ['--param', `start=${base}/list/1`, '--state', join(tempFolder(), 'state')];
  expect(byUrl(await crawl(SHOP_SPIDER, ...args))).toEqual(shopItems(base, 1, 60));
  shop.reset(80);
  expect(byUrl(await crawl(SHOP_SPIDER, ...args))).toEqual(shopItems(base, 61, 80));
  expect(shop.hits()).toMatchObject({ list: 2, item: 20 });
});

test('a run stopped by Ctrl-C leaves no Chromium, and the next carries on', async () => {
  const held = gate();
  const site = await serve({
    '/list': links('/a', '/held'),
    '/a': '',
    '/held': held.page(links('/b', '/c')),
    '/b': '',
    '/c': '',
  });
  const handle = `handle({ request, emit, follow }) { emit({ path: new URL(request.url).pathname }); follow('a'); }`;
  const spider = spiderFile(`{ name: 'stopped', startUrls: ['${site.url}/list'], routes: {
    list: { match: '/list', list: true, waitFor: 'a', handle: ({ follow }) => follow('a') },
    rendered: { match: '/held', waitFor: 'a', ${handle} },
    plain: { mode: 'static', ${handle} } } }`);
  const args = ['--state', tempFolder()];
  const first = startCli(['run', spider, ...args]);
  await until(() => first.output.stdout && site.count('/held'));
  const tree = processTree(first.pid);
  expect(tree.some(isChromium)).toBe(true);
  const stopped = first.stop('SIGINT');
  await first.logged(/stopping once/);
  await grace();
  held.open();
  const { stdout } = await stopped;
  await expect.poll(() => stillAlive(tree)).toEqual([]);
  expect(pathsOf([...jsonLines(stdout), ...(await crawl(spider, ...args))])).toEqual(['/a', '/b', '/c', '/held']);
});

test('after kill -9, the next run carries on and the output file has each item once', async () => {
  const next = gate();
  const site = await serve({ '/list/1': links('/a'), '/a': links('/b'), '/b': next.page(links('/c')), '/c': '' });
  const folder = tempFolder();
  const output = join(folder, 'items.jsonl');
  const spider = linkSpider({ name: 'killed', startUrls: [`${site.url}/list/1`] });
  const args = ['run', spider, '--state', join(folder, 'state'), '-o', output];
  const first = startCli(args);
  await until(() => site.count('/b'));
  await first.kill();
  next.open();
  expect(await ok(args)).toMatchObject({ stdout: '' });
  expect(pathsOf(jsonLines(readFileSync(output, 'utf8')))).toEqual(['/a', '/b', '/c', '/list/1']);
});

test('pages that failed or were cut off by maxPages are fetched in the next run', async () => {
  let fixed = false;
  const pages = { '/list': links('/product'), '/product': links('/flaky', '/cut'), '/cut': '' };
  const site = await serve({ ...pages, '/flaky': () => (fixed ? '' : 500) });
  const spider = linkSpider({ name: 'leftover', maxPages: 3, retries: 0, startUrls: [`${site.url}/list`] });
  const state = tempFolder();
  const { stdout } = await incomplete(['run', spider, '--state', state]);
  expect(pathsOf(jsonLines(stdout))).toEqual(['/list', '/product']);
  fixed = true;
  expect(pathsOf(await crawl(spider, '--state', state))).toEqual(['/cut', '/flaky', '/list']);
});
