import { expect, test } from 'vitest';
import { FolderTtlStore } from '../../../src/store/ttl-store/folder-ttl-store.js';
import { cli, expectRefusal, jsonLines, ok } from '../../support/cli.js';
import { spiderFile, tempFolder } from '../../support/files.js';
import { PATIENT, startFleet } from '../../support/fleet.js';
import { byUrl, links, serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';

const GBK = { 'content-type': 'text/html; charset=gbk' };
const CHINESE = Buffer.concat([Buffer.from('<h1>'), Buffer.from('d6d0cec4', 'hex'), Buffer.from('</h1>')]);
const HANDLE = `handle({ $, response, emit, follow }) { emit({ url: response.url, text: $('h1').text() }); follow('a'); }`;

test('a second run makes no request and starts no browser, until the cache is cleared', async () => {
  const site = await serve({
    '/': links('/moved', '/app'),
    '/moved': { status: 302, headers: { location: '/gbk' } },
    '/gbk': { headers: GBK, body: CHINESE },
    '/app': { headers: GBK, body: `<body><script>document.body.innerHTML = '<h1>\\u4e2d</h1>'</script>` },
  });
  const spider = spiderFile(`{ name: 'kept', cache: true, startUrls: ['${site.url}/'], routes: {
    app: { match: '/app', waitFor: 'h1', ${HANDLE} }, page: { mode: 'static', ${HANDLE} } } }`);
  const cwd = tempFolder();
  const run = async (...args) => byUrl(jsonLines((await ok(['run', spider, ...args], { cwd })).stdout));
  const first = await run();
  expect(first.map(({ text }) => text)).toEqual(['', '中', '中文']);
  site.log.length = 0;
  expect(await run('--browser-path', '/no/such/browser')).toEqual(first);
  expect(site.log).toEqual([]);
  expect(JSON.parse((await ok(['cache', 'clear', '--json'], { cwd })).stdout)).toEqual({ cleared: 3 });
  expectRefusal(await cli(['cache', 'clear', '../..'], { cwd }), 1, /the spider's name/);
});

test.runIf(FULL)('a page is fetched again once a setting that shapes it has been edited', async () => {
  const site = await serve(({ headers }) => `<h1>${headers['x-shop']}</h1>`);
  const cwd = tempFolder();
  const run = async (shop: string, added: string) => {
    const spider =
      spiderFile(`{ name: 'edited', cache: true, headers: { 'x-shop': '${shop}' }, startUrls: ['${site.url}/'],
      routes: { page: { interact: ({ page }) => page.evaluate("document.querySelector('h1').append('${added}')"), ${HANDLE} } } }`);
    return jsonLines((await ok(['run', spider], { cwd })).stdout)[0].text;
  };
  expect([await run('de', '1'), await run('fr', '1'), await run('fr', '2')]).toEqual(['de1', 'fr1', 'fr2']);
});

test.runIf(FULL)(
  "the cluster's tasks share the cache, but for errors, what has expired and handlers that need the page",
  async () => {
    const site = await serve({
      '/': links('/down', '/brief', '/live'),
      '/down': 500,
      '/brief': '',
      '/live': '<title>up</title>',
    });
    const spider =
      spiderFile(`{ name: 'shared', mode: 'static', retries: 0, cache: true, startUrls: ['${site.url}/'], routes: {
    live: { match: '/live', mode: 'browser', waitFor: 'html', async handle({ page, emit }) { emit({ title: await page.title() }); } },
    brief: { match: '/brief', cache: { ttlMs: 1 }, handle() {} },
    page: { handle: ({ follow }) => follow('a') } } }`);
    const fleet = await startFleet({ workerArgs: PATIENT });
    await fleet.finish(await fleet.submit(spider));
    site.log.length = 0;
    await fleet.finish(await fleet.submit(spider));
    expect(site.paths().sort()).toEqual(['/brief', '/down', '/live']);
    expect(await fleet.items(2)).toEqual([{ title: 'up' }]);
    expect(await fleet.json('cache', 'clear', 'share')).toEqual({ cleared: 0 });
    expect(await fleet.json('cache', 'clear', 'shared')).toEqual({ cleared: 2 });
  },
);

test("a folder forgets what has expired, and clears one spider's keys alone", async () => {
  const ttlStore = new FolderTtlStore(tempFolder());
  await ttlStore.set('r:a:1', 'one\ntwo', 600_000);
  await ttlStore.set('r:ab:1', 'old', -1);
  expect(await ttlStore.get('r:ab:1')).toBeUndefined();
  expect(await ttlStore.clear('r:ab:')).toBe(1);
  expect(await ttlStore.get('r:a:1')).toBe('one\ntwo');
});
