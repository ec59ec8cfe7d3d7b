import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startProxy } from '../../../fixtures/proxy.js';
import { startSocks } from '../../../fixtures/socks.js';
import { startTlsSite } from '../../../fixtures/tls.js';
import { ROOT } from '../../../scripts/project.mjs';
import { cli, expectRefusal } from '../../support/cli.js';
import { spiderFile } from '../../support/files.js';
import { PATIENT, sharedFleet } from '../../support/fleet.js';
import { links, serve, serveShop } from '../../support/sites.js';

const fleet = sharedFleet({ workerArgs: [...PATIENT, '--tabs', '2', '--log-level', 'debug'] });
const crawl = async (spider: string) => fleet.finish(await fleet.submit(spider));
const workerLog = () => fleet.workers[0].output.stderr;

const DEAD = 'http://ann:dead-secret@127.0.0.1:1';
const range = (length) => Array.from({ length }, (_, index) => index);

async function own(starting) {
  const server = await starting;
  onTestFinished(() => server.stop());
  return server;
}

/** One site over HTTP and HTTPS, whose pages show the address that asked. */
async function mirror() {
  const log = [];
  const answer = ({ url: path, headers, socket }, response) => {
    log.push({ path, headers, from: socket.remoteAddress });
    response.writeHead(200, { 'content-type': 'text/html', 'cache-control': 'no-store' });
    response.end(path.includes('.') ? '' : `<script src="${path}.js"></script><h1>${socket.remoteAddress}</h1>`);
  };
  const plain = await serve((_, response) => answer(response.req, response));
  return { log, plain, secure: await own(startTlsSite(answer)) };
}

const emitting = (settings, code = '') =>
  spiderFile(`{
    name: 'proxied', retries: 0, verifyTls: false, ...${JSON.stringify(settings)}, ${code}
    routes: { page: { waitFor: 'h1', handle({ $, request, emit, follow }) {
      emit({ url: request.url, from: $('h1').text() });
      follow('a');
    } } },
  }`);

describe.each(['static', 'browser'])('%s', (mode) => {
  test('a list rotates over HTTP, HTTPS and SOCKS5 proxies, each with its own password, and nothing goes direct', async () => {
    const { log, plain, secure } = await mirror();
    const http = await own(startProxy({ exit: '127.0.0.11', password: 'p@ss:1' }));
    const https = await own(startProxy({ exit: '127.0.0.12', password: 'p@ss:2', tls: true }));
    const socks = await own(startSocks({ exit: '127.0.0.13', password: 'p@ss:3' }));
    const proxies = [http, https, socks];
    const sites = [plain.url, secure.url];
    const named = sites.flatMap((site) =>
      proxies.map(({ url, exit }, index) => ({ url: `${site}/named/${index}`, proxy: url, exit })),
    );
    const { host, username } = new URL(http.url);
    named.push({ url: `${plain.url}/short`, proxy: `${username}:p@ss:1@${host}`, exit: http.exit });
    const startUrls = [
      ...sites.flatMap((site) => range(6).map((page) => `${site}/turn/${page}`)),
      ...named.map(({ url, proxy }) => ({ url, proxy })),
      { url: `http://shop.test:${plain.port}/name`, proxy: http.url },
      { url: `https://shop.test:${secure.port}/name`, proxy: https.url },
      { url: `http://localhost:${plain.port}/name`, proxy: socks.url },
    ];
    const spider = emitting({ mode, startUrls, proxy: proxies.map(({ url }) => url) });
    const items = await crawl(spider);
    expect(items, workerLog()).toHaveLength(startUrls.length);
    for (const { url, exit } of named) expect(items).toContainEqual({ url, from: exit });
    const turns = items.filter(({ url }) => url.includes('/turn/'));
    expect(new Set(turns.map(({ from }) => from)).size).toBe(3);
    expect(log.map(({ path }) => path)).toContain('/robots.txt');
    expect(log.filter(({ from, headers }) => from === '127.0.0.1' || headers['proxy-authorization'])).toEqual([]);
    expect(new Set(http.log.map(({ password }) => password))).toEqual(new Set(['p@ss:1']));
    expect(new Set(https.log.map(({ password }) => password))).toEqual(new Set(['p@ss:2']));
    await expect.poll(socks.log).toContain(`localhost:${plain.port}`);
    expect(workerLog()).not.toMatch(/p(@|%40)ss/);
  });

  test('an empty query keeps its question mark', async () => {
    const { log, plain } = await mirror();
    const socks = await own(startSocks({ exit: '127.0.0.13', password: 'p@ss:3' }));
    await crawl(emitting({ mode, startUrls: [`${plain.url}/a?`], proxy: socks.url }));
    expect(log.map(({ path }) => path)).toContain('/a?');
  });

  test('dead proxies and wrong passwords cost no retry, and a request that names one fails', async () => {
    const { log, plain, secure } = await mirror();
    const good = await own(startProxy({ exit: '127.0.0.11' }));
    const locked = await own(startProxy({ exit: '127.0.0.12', password: 'right' }));
    const socks = await own(startSocks({ exit: '127.0.0.13', password: 'right' }));
    const rude = createServer((socket) => socket.once('data', () => socket.destroy())).listen(0, '127.0.0.1');
    await once(rude, 'listening');
    onTestFinished(() => void rude.close());
    const wrong = [locked, socks].map(({ url }) => url.replace('right', 'wrong-secret'));
    const proxy = [DEAD, ...wrong, `http://127.0.0.1:${rude.address().port}`, good.url];
    const pages = range(4).flatMap((page) => [`${plain.url}/${page}`, `${secure.url}/${page}`]);
    const startUrls = [...pages, { url: `${plain.url}/named`, proxy: DEAD }];
    const id = await fleet.submit(emitting({ mode, proxy, startUrls }));
    expect((await fleet.finish(id)).map(({ url }) => url).sort(), workerLog()).toEqual(pages.sort());
    expect(new Set(log.map(({ from }) => from))).toEqual(new Set([good.exit]));
    expect(await fleet.failed(id)).toMatchObject([
      { url: `${plain.url}/named`, error: expect.stringMatching(/^the proxy http:\/\/ann:\*\*\*@127.0.0.1:1 failed/) },
    ]);
    await fleet.workers[0].logged(new RegExp(`failed: the proxy .*${plain.url}/named`));
    expect(workerLog()).not.toContain('-secret');
  });

  test('a sticky proxy keeps its user agent and cookies, and a ban changes all three', async () => {
    const proxies = await Promise.all([11, 12, 13].map((host) => own(startProxy({ exit: `127.0.0.${host}` }))));
    const visits = [];
    const site = await serve(({ path, headers }, { socket }) => {
      if (path.includes('.')) return 404;
      const page = Number(path.slice(1));
      const from = socket.remoteAddress;
      visits.push({ page, from, userAgent: headers['user-agent'], cookie: headers.cookie });
      if (page >= 3 && from === visits[0].from) return '<p id="captcha">';
      return { headers: { 'set-cookie': `at=${from}` }, body: `<h1></h1>${page < 5 ? links(`/${page + 1}`) : ''}` };
    });
    const settings = { mode, stickyProxy: true, proxy: proxies.map(({ url }) => url), userAgent: ['A', 'B', 'C'] };
    const spider = emitting(
      { ...settings, startUrls: [`${site.url}/0`] },
      `banned: ({ $ }) => $('#captcha').length > 0,`,
    );
    expect(await crawl(spider)).toHaveLength(6);
    const stay = (pages, { from, userAgent }) =>
      pages.map((page, index) => ({ page, from, userAgent, cookie: index ? `at=${from}` : undefined }));
    expect(visits).toEqual([...stay([0, 1, 2, 3], visits[0]), ...stay([3, 4, 5], visits[4])]);
  });
});

test("a worker counts for each proxy, and a handler's fetch keeps to its page's", async () => {
  const { plain } = await mirror();
  const proxies = await Promise.all(
    [11, 12].map((host) => own(startProxy({ exit: `127.0.0.${host}`, password: 'good-secret' }))),
  );
  const id = await fleet.submit(
    spiderFile(`{
      name: 'counted', mode: 'static', startUrls: ['${plain.url}/0'],
      proxy: ${JSON.stringify([DEAD, ...proxies.map(({ url }) => url)])},
      routes: { page: { async handle({ request, response, fetch, emit, enqueue }) {
        emit({ same: (await fetch(request.url)).text() === response.text() });
        if (request.depth < 3) enqueue('/' + (request.depth + 1));
      } } },
    }`),
  );
  expect(await fleet.finish(id)).toEqual(range(4).map(() => ({ same: true })));
  const { stats } = await fleet.stat(id);
  const name = (url, stat) => `proxy/${url.replace(/\w+-secret/, '***')}/${stat}`;
  expect(Object.fromEntries(Object.entries(stats).filter(([stat]) => stat.startsWith('proxy/')))).toEqual({
    [name(DEAD, 'failure_count')]: 1,
    ...Object.fromEntries(proxies.map(({ url }) => [name(url, 'response_count'), 4])),
  });
});

test('a proxy that never answers is rested once a request has timed out on it', async () => {
  const silent = await serve(() => new Promise(() => {}));
  const good = await own(startProxy({ exit: '127.0.0.11' }));
  const site = await serve({ '/': links('/a'), '/a': links('/b'), '/b': '' });
  // Only the first page is in a hurry. If a stall times it out on the good proxy too, it may try both again.
  const handle = `handle({ request, emit, follow }) { emit({ retried: request.attempt > 1 }); follow('a'); }`;
  const spider = spiderFile(`{
    name: 'silence', mode: 'static', politeness: { robots: false },
    proxy: ['${silent.url}', '${good.url}'], startUrls: ['${site.url}'],
    routes: { first: { match: '/', timeoutMs: 1500, retries: 7, ${handle} }, rest: { ${handle} } },
  }`);
  expect(await crawl(spider)).toEqual([{ retried: true }, { retried: false }, { retried: false }]);
  expect(silent.paths().filter((url) => url !== `${site.url}/`)).toEqual([]);
});

test('a malformed proxy URL is refused without its password', async () => {
  const result = await cli(['run', emitting({ proxy: [DEAD, 'http://ann:my/secret@127.0.0.1:1'] })]);
  expectRefusal(result, 1, /proxy\.1: not a valid proxy URL/);
  expect(result.stderr).not.toContain('secret');
});

test('the example spider crawls the shop through each of its proxies', async () => {
  const shop = await serveShop({ items: 12 });
  const [http, socks] = await Promise.all([
    own(startProxy({ exit: '127.0.0.11' })),
    own(startSocks({ exit: '127.0.0.13' })),
  ]);
  const params = { start: `${shop.url}/static/list/1`, proxies: `${http.url},${socks.url}` };
  const id = await fleet.enter(join(ROOT, 'spiders', 'proxy-rotation.ts'), { params });
  expect(await fleet.finish(id)).toHaveLength(12);
  expect(http.log).not.toEqual([]);
  await expect.poll(socks.log).toContain('connected to');
});
