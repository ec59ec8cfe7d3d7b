import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { cli, jsonLines } from '../support/cli.js';
import { tempFolder, writeSpider } from '../support/files.js';
import { type Fleet, PATIENT, startFleet } from '../support/fleet.js';
import { links, serve } from '../support/sites.js';
import { FULL } from '../support/size.js';

const KEY = 'zq7Kx/+ 9=';
/** Every spelling of the key begins so. */
const SHOWN = /.{0,80}zq7Kx.{0,20}/s;

/** With the cached pages in it unpacked. */
const unpacked = (text: string): string =>
  text.replace(/H4sI[\w+/]+=*/g, (packed) => gunzipSync(Buffer.from(packed, 'base64')).toString());

/** All that Redis was ever told, and not only what it still holds. */
async function fleetWithRecord() {
  const fleet = await startFleet({ workers: 0 });
  const monitor = await fleet.redis.monitor();
  onTestFinished(() => monitor.disconnect());
  const commands: string[] = [];
  monitor.on('monitor', (_, args) => commands.push(args.join(' ')));
  const record = async (): Promise<string> => {
    await fleet.redis.echo('the end');
    await expect.poll(() => commands.includes('echo the end')).toBe(true);
    return unpacked(commands.join('\n'));
  };
  return { fleet, record };
}

const spiderWith = (definition: string): string =>
  writeSpider(`import { defineSpider, secret } from 'crawl-cluster';\nexport default defineSpider(${definition});`);

/** An API that wants the key in every query, and repeats it in its links. */
async function serveApi() {
  const query = new URLSearchParams({ key: KEY });
  const site = await serve(({ path, headers }) => {
    const { pathname, searchParams } = new URL(path, 'http://site');
    if (pathname === '/robots.txt') return 404;
    if (searchParams.get('key') !== KEY || pathname === '/refused') return 400;
    if (pathname === '/map.xml') return `<urlset><url><loc>${site.url}/mapped?${query}</loc></url></urlset>`;
    if (pathname !== '/list') return `<h1>${pathname}</h1>`;
    const body = links(...['/static', '/rendered', '/broken', '/refused'].map((each) => `${each}?${query}`));
    return headers['if-none-match'] ? 304 : { headers: { etag: '"1"' }, body };
  });
  const spider = spiderWith(`{
    name: 'api', mode: 'static', retries: 0,
    *startUrls() { yield { url: '${site.url}/list?key=' + encodeURIComponent(secret('KEY')), meta: { key: secret('KEY') } }; },
    sitemaps: ['${site.url}/map.xml?key=' + encodeURIComponent(secret('KEY'))],
    hooks: { item() {}, requestFailed: ({ meta, log }) => log.warn('hook has the key: ' + (meta.key === secret('KEY'))) },
    routes: {
      list: { match: '/list', list: true, handle({ request, follow, enqueue }) {
        follow('a');
        const key = request.meta.key;
        enqueue('/posted?' + new URLSearchParams({ key }), { json: { key }, headers: { 'x-key': key } });
      } },
      rendered: { match: '/rendered', mode: 'browser', waitFor: 'h1', handle: ({ $, emit }) => emit({ path: $('h1').text() }) },
      broken: { match: '/broken', mode: 'browser', waitFor: 'h1', handle({ request }) { throw new Error('no luck at ' + request.url); } },
      page: { cache: true, handle: ({ $, emit }) => emit({ path: $('h1').text() }) },
    },
  }`);
  return { site, spider };
}

const PATHS = ['/mapped', '/posted', '/rendered', '/static'];
const pathsIn = (items: { path: string }[]): string[] => items.map(({ path }) => path).sort();

test('Redis is never told a secret that is in a request, and the site and the handler get its value', async () => {
  const [{ fleet, record }, { site, spider }] = await Promise.all([fleetWithRecord(), serveApi()]);
  const worker = await fleet.addWorker(PATIENT, { KEY });
  const id = await fleet.enter(spider);
  expect(pathsIn(await fleet.finish(id))).toEqual(PATHS);
  expect(site.log.find(({ method }) => method === 'POST')).toMatchObject({
    body: JSON.stringify({ key: KEY }),
    headers: { 'x-key': KEY, referer: `${site.url}/list?key=${encodeURIComponent(KEY)}` },
  });
  expect(await fleet.failed(id)).toContainEqual(
    expect.objectContaining({ url: `${site.url}/refused?key=<secret:KEY:form>`, meta: { key: '<secret:KEY>' } }),
  );
  await worker.logged(/hook has the key: true/);
  // The list is now read from its copy, and its links are made again from that.
  await fleet.client.rerun(id);
  await fleet.finish(id);
  expect((await fleet.stat(id)).stats['conditional/not_modified']).toBe(1);
  expect(site.log.filter(({ path }) => path.includes('secret'))).toEqual([]);
  expect(SHOWN.exec((await record()) + worker.output.stderr)?.[0]).toBeUndefined();
});

test('nor does a --state folder hold it', async () => {
  const { spider } = await serveApi();
  const state = tempFolder();
  const { stdout, stderr } = await cli(['run', spider, '--state', state], { env: { KEY } });
  expect(pathsIn(jsonLines(stdout))).toEqual(PATHS);
  const files = readdirSync(state, { recursive: true, withFileTypes: true }).filter((file) => file.isFile());
  const stored = files.map((file) => readFileSync(join(file.parentPath, file.name), 'utf8')).join('\n');
  expect(stored).toContain('<secret:KEY');
  expect(SHOWN.exec(unpacked(stored) + stderr)?.[0]).toBeUndefined();
});

test("auto mode's samples, a login's headers and a start URL's login are stored by name too", async () => {
  const { fleet, record } = await fleetWithRecord();
  const site = await serve(({ path }) => {
    const [, kind, number] = path.split(/[/?]/);
    if (kind === 'api') return { headers: { 'content-type': 'application/json' }, body: `{"name":"Lamp ${number}"}` };
    return `<p></p><script>fetch('/api/${number}' + location.search)</script>`;
  });
  await fleet.addWorker([...PATIENT, '--tabs', '2'], { KEY });
  const id = await fleet.enter(
    spiderWith(`{
      name: 'shop', mode: 'auto', headers: { 'x-key': secret('KEY') },
      login: { url: '${site.url}/login', waitFor: 'p', perform: () => ({ headers: { 'x-token': secret('KEY') } }) },
      startUrls: Array.from({ length: 16 }, (_, n) =>
        \`http://ada:\${encodeURIComponent(secret('KEY'))}@127.0.0.1:${site.port}/item/\${n + 10}?key=\${encodeURIComponent(secret('KEY'))}\`),
      routes: { item: { capture: /\\/api\\//, handle: ({ captured, emit }) => emit(captured[0].json()) } },
    }`),
  );
  expect(await fleet.finish(id)).toHaveLength(16);
  expect((await fleet.stat(id)).auto).toMatchObject([{ way: 'api' }]);
  const calls = site.log.filter(({ path }) => path.startsWith('/api/1'));
  for (const { path, headers } of calls) {
    expect(path).toContain(`?key=${encodeURIComponent(KEY)}`);
    expect(headers).toMatchObject({ 'x-key': KEY, 'x-token': KEY, authorization: `Basic ${btoa(`ada:${KEY}`)}` });
  }
  const told = await record();
  expect(SHOWN.exec(told)?.[0]).toBeUndefined();
  expect(told.includes(btoa(`ada:${KEY}`))).toBe(false);
});

async function replaceWorker(fleet: Fleet, env: Record<string, string>): Promise<void> {
  await fleet.workers.at(-1)?.stop();
  await fleet.addWorker([...PATIENT, '--browsers', '0'], env);
}

test.runIf(FULL)("a worker that lacks a handler's secret sends nothing, and a retry uses the new value", async () => {
  const fleet = await startFleet({ workers: 0 });
  const site = await serve(({ path }) => (path === '/' || path.endsWith('new-key') ? 'page' : 400));
  await replaceWorker(fleet, { KEY: 'old-key' });
  const id = await fleet.enter(
    spiderWith(`{ name: 'late', mode: 'static', startUrls: ['${site.url}/'], routes: {
      home: { match: '/', handle: ({ enqueue }) => enqueue('/data?key=' + secret('KEY')) },
      data: { handle: ({ emit }) => emit({ ok: true }) },
    } }`),
  );
  const nothing = { state: 'failed', reason: 'it gave nothing' };
  expect(await fleet.client.wait(id)).toMatchObject(nothing);
  await replaceWorker(fleet, {});
  await fleet.ok('retry', id);
  expect(await fleet.client.wait(id)).toMatchObject(nothing);
  expect(await fleet.failed(id)).toMatchObject([{ error: expect.stringContaining('secret "KEY" is not set') }]);
  await replaceWorker(fleet, { KEY: 'new-key' });
  await fleet.ok('retry', id);
  expect(await fleet.finish(id)).toEqual([{ ok: true }]);
  expect(site.paths()).toEqual(['/', '/data?key=old-key', '/data?key=new-key']);
});
