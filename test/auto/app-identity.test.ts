// A booted app behind rotating proxies and user agents. A site sees each proxy at an address of its own.
import { once } from 'node:events';
import { createSecureServer } from 'node:http2';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { startProxy } from '../../fixtures/proxy.js';
import { certificate } from '../../fixtures/tls.js';
import { spiderFile } from '../support/files.js';
import { PATIENT, sharedFleet } from '../support/fleet.js';
import { forThisTest } from '../support/sites.js';
import { FULL } from '../support/size.js';

const fleet = sharedFleet({ workerArgs: [...PATIENT, '--tabs', '2'] });
const serveProxy = forThisTest(startProxy);
const EXITS = ['127.0.0.2', '127.0.0.3', '127.0.0.4'];
const IDS = Array.from({ length: 40 }, (_, index) => index + 1);

const app = (currency: string) => `<body><script>
  async function route() {
    const { title } = await (await fetch('/api' + location.pathname, { method: 'POST' })).json();
    document.body.innerHTML = '<h1>' + title + ' ${currency}</h1>';
  }
  addEventListener('popstate', route);
  route();
</script>`;

/** Over HTTP/2, whose one connection would carry every page's calls if it could. */
async function serveApp({ currencyAt = (_exit: string) => 'USD', onCall = (_path: string) => {} }) {
  const visits: { path: string; exit: string; agent?: string }[] = [];
  const server = createSecureServer({ ...certificate(), allowHTTP1: true }, ({ url, socket, headers }, response) => {
    const exit = `${socket.remoteAddress}`;
    visits.push({ path: url, exit, agent: headers['user-agent'] });
    const isCall = url.startsWith('/api');
    if (isCall) onCall(url);
    response.setHeader('content-type', isCall ? 'application/json' : 'text/html');
    response.end(isCall ? JSON.stringify({ title: url }) : app(currencyAt(exit)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`, visits };
}

async function crawl(site: { url: string }, settings: string) {
  const id = await fleet.submit(
    spiderFile(`{
      name: 'identity', verifyTls: false, startUrls: ${JSON.stringify(IDS.map((id) => `${site.url}/p/${id}`))}, ${settings},
      routes: { item: { mode: 'auto', waitFor: 'h1', handle: ({ $, emit }) => emit({ title: $('h1').text() }) } },
    }`),
  );
  const titles = (await fleet.finish(id)).map(({ title }) => title).sort();
  const { auto, stats } = await fleet.stat(id);
  return { titles, stats, ...auto[0] };
}

const listTitles = (currencyOn = (_id: number) => 'USD') => IDS.map((id) => `/api/p/${id} ${currencyOn(id)}`).sort();
const pickByPage = (list: string[]) =>
  `({ url }) => ${JSON.stringify(list)}[Number(url.split('/').pop()) % ${list.length} || 0]`;
const serveProxies = () => Promise.all(EXITS.map((exit) => serveProxy({ exit })));

test("each page's calls go by its own proxy and user agent, while the app stays booted", async () => {
  const [site, proxies] = await Promise.all([serveApp({}), serveProxies()]);
  const agents = ['Ann/1', 'Bob/1'];
  const { titles, way, pages } = await crawl(
    site,
    `proxy: ${pickByPage(proxies.map(({ url }) => url))}, userAgent: ${pickByPage(agents)}`,
  );
  expect([titles, way]).toEqual([listTitles(), 'app']);
  expect(pages.app).toBeGreaterThan(IDS.length / 4);
  const calls = site.visits.filter(({ path }) => path.startsWith('/api'));
  expect(new Set(calls.map(({ path, exit, agent }) => `${path} ${exit} ${agent}`))).toEqual(
    new Set(IDS.map((id) => `/api/p/${id} ${EXITS[id % 3]} ${agents[id % 2]}`)),
  );
});

test("what an app was told through one proxy does not get into another proxy's page", async () => {
  const currencyAt = (exit: string) => (exit === EXITS[2] ? 'EUR' : 'USD');
  const [site, proxies] = await Promise.all([serveApp({ currencyAt }), serveProxies()]);
  // So rare that no sample and no spot check lands on it.
  const [usual, , rare] = proxies.map(({ url }) => url);
  const { titles } = await crawl(site, `proxy: ({ url }) => (url.endsWith('/20') ? '${rare}' : '${usual}')`);
  expect(titles).toEqual(listTitles((id) => (id === 20 ? 'EUR' : 'USD')));
});

test.runIf(FULL)(
  'a proxy that dies under a booted app cools down, and the app goes on through the others',
  async () => {
    const [dying, ...others] = [await startProxy({ exit: '127.0.0.5' }), ...(await serveProxies())];
    let stopping: Promise<void> | undefined;
    const stop = () => (stopping ??= dying.stop());
    onTestFinished(stop);
    const site = await serveApp({ onCall: (path) => void (path === '/api/p/20' && stop()) });
    const { titles, way, stats } = await crawl(
      site,
      `proxy: ${JSON.stringify([dying, ...others].map(({ url }) => url))}`,
    );
    expect([titles, way]).toEqual([listTitles(), 'app']);
    expect(stats[`proxy/${dying.url}/failure_count`]).toBeGreaterThan(0);
    expect(site.visits.filter(({ exit }) => exit === '127.0.0.1')).toEqual([]);
  },
);
