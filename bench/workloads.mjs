// Each workload starts its site, and gives the crawlers to compare (ours first) and a check of their results.
import { deepStrictEqual } from 'node:assert';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { createServer } from 'node:tls';
import { load } from 'cheerio';
import { PER_PAGE, product, startShop } from '../fixtures/shop.mjs';
import { PYTHON_DOCS } from '../scripts/setup/needs.mjs';
import { startApp } from './apps/serve.mjs';
import {
  crawleeAdaptive,
  crawleeBrowser,
  crawleeDefault,
  crawleeStatic,
  ours,
  oursLocally,
  oursReparsing,
  scrapySpider,
  spiderRs,
} from './crawlers.mjs';
import { fixture } from './fixtures.mjs';
import { startNoisyShop } from './noisy-shop.mjs';

const MANUAL_PAGES = 526;
const LATENCY_MS = 100;

/** A site that lists this many of the shop's products. */
function catalogue(site, size) {
  const lists = Math.ceil(size / PER_PAGE);
  const rows = (products) => products.map(({ title, price, sku }) => `${title} ${Number(price)} ${sku}`).sort();
  const truth = rows(Array.from({ length: size }, (_, index) => product(index + 1)));
  function check({ items, linksOnly }) {
    if (!linksOnly) return deepStrictEqual(rows(items), truth);
    const { item, list, repeated = 0 } = site.hits();
    deepStrictEqual(item + list - repeated, size + lists);
  }
  return { ...site, pages: size + lists, check };
}

const shop = async (items) => catalogue(await startShop({ items }), items);

async function app(name, items) {
  const site = catalogue(await startApp(name, { items }), items);
  const start = `${site.url}/${name}/list/1`;
  const crawlers = { 'ours, auto': ours({ routes: 'appAuto', start }), 'Crawlee, adaptive': crawleeAdaptive(start) };
  return { ...site, crawlers };
}

/** Each has an address and a password of its own. */
async function startProxies(count) {
  const { startProxy } = await fixture('proxy');
  const start = (_, index) => startProxy({ exit: `127.0.0.${index + 2}`, password: `p${index}` });
  const proxies = await Promise.all(Array.from({ length: count }, start));
  return { urls: proxies.map(({ url }) => url).join(' '), stop: () => Promise.all(proxies.map((it) => it.stop())) };
}

async function proxied(items) {
  const tls = (await fixture('tls')).certificate();
  const site = catalogue(await startApp('react', { items, latency: LATENCY_MS, tls }), items);
  const proxies = await startProxies(8);
  const start = `${site.url}/react/list/1`;
  const crawlers = {
    'ours, auto': ours({ routes: 'appAuto', start, proxies: proxies.urls }),
    'Crawlee, adaptive': crawleeAdaptive(start, proxies.urls),
  };
  return { ...site, crawlers, stop: () => Promise.all([site.stop(), proxies.stop()]) };
}

/** Each page has a browser context of its own. */
async function isolated(items) {
  const site = catalogue(await startApp('react', { items, latency: LATENCY_MS }), items);
  const start = `${site.url}/react/list/1`;
  const crawlers = {
    'ours, isolate': ours({ routes: 'plainest', start, isolate: 'on' }),
    'Crawlee, incognito': crawleeDefault(start, 'incognito'),
  };
  return { ...site, crawlers };
}

async function memory(items) {
  const site = await app('react', items);
  delete site.crawlers['Crawlee, adaptive'];
  return { ...site, long: true };
}

const rendering = (url, routes = 'rendered', more = {}) => ours({ routes, start: `${url}/app/list/1`, ...more });

async function rendered(items) {
  const site = await shop(items);
  const crawlers = {
    ours: rendering(site.url),
    Crawlee: crawleeBrowser(site.url),
    'Crawlee, tuned': crawleeBrowser(site.url, 'tuned'),
  };
  return { ...site, crawlers };
}

async function rotation(items) {
  const site = await shop(items);
  const { certificate } = await fixture('tls');
  const front = createServer(certificate(), (socket) =>
    pipeline(socket, connect(site.port, '127.0.0.1'), socket, () => {}),
  );
  await once(front.listen(0, '127.0.0.1'), 'listening');
  const proxies = await startProxies(5);
  const url = `https://127.0.0.1:${front.address().port}`;
  return {
    ...site,
    url,
    crawlers: {
      'ours, rotating': rendering(url, 'rendered', { proxies: proxies.urls, userAgents: 'on' }),
      'ours, direct': rendering(url),
    },
    stop: () => Promise.all([site.stop(), front.close(), proxies.stop()]),
  };
}

async function plain(items) {
  const site = await shop(items);
  const params = { routes: 'static', start: `${site.url}/static/list/1` };
  const crawlers = {
    ours: ours(params),
    'ours, run': oursLocally(params),
    'spider-rs': spiderRs(site.url),
    Scrapy: scrapySpider('scrapy_static.py', site.url),
    'Crawlee, Cheerio': crawleeStatic('shop', site.url),
  };
  return { ...site, crawlers };
}

async function plainHttp2(items) {
  const tls = (await fixture('tls')).certificate();
  const site = catalogue(await startShop({ items, tls }), items);
  const params = { routes: 'static', start: `${site.url}/static/list/1` };
  const crawlers = {
    ours: ours(params),
    'ours, run': oursLocally(params),
    'ours, HTTP/1.1': ours({ ...params, http2: 'off' }),
  };
  return { ...site, crawlers };
}

/** The shop, with a folder for an archive. */
async function archived(items, crawlersOf) {
  const site = await shop(items);
  const archive = mkdtempSync(join(tmpdir(), 'crawl-cluster-bench-'));
  const stop = () => site.stop().then(() => rmSync(archive, { recursive: true }));
  return { ...site, crawlers: crawlersOf(site.url, archive), stop };
}

function monitoring(url, archive) {
  const params = { routes: 'static', start: `${url}/static/list/1` };
  return {
    ours: ours(params),
    'ours, changes': ours({ ...params, changes: 'on' }),
    'ours, archive': ours({ ...params, archive }),
  };
}

function reparse(url, archive) {
  return {
    'ours, reparse': oursReparsing({ routes: 'rendered', start: `${url}/app/list/1`, archive }),
    'ours, rendering': rendering(url),
  };
}

async function docs() {
  const { url, stop } = await (await fixture('python-docs')).startPythonDocs();
  function check({ items }) {
    const paths = items.map((item) => new URL(item.url).pathname);
    deepStrictEqual([paths.length, new Set(paths).size], [MANUAL_PAGES, MANUAL_PAGES]);
    const titleOf = (path) => load(readFileSync(join(PYTHON_DOCS, path), 'utf8').split('</title>')[0])('title').text();
    deepStrictEqual(
      items.map(({ title }) => title),
      paths.map(titleOf),
    );
  }
  const crawlers = {
    ours: ours({ routes: 'docs', start: `${url}/index.html` }),
    Scrapy: scrapySpider('scrapy_docs.py', url),
    'Crawlee, Cheerio': crawleeStatic('docs', url),
  };
  return { url, pages: MANUAL_PAGES, check, stop, crawlers };
}

async function oursAlone(items, routes) {
  const site = await shop(items);
  return { ...site, crawlers: { ours: rendering(site.url, routes) } };
}

/** A spider of `match` and `handle` alone, on a site whose answers are late. */
const plainest =
  (path, startSite) =>
  async (items = 300) => {
    const site = catalogue(await startSite({ items, latency: LATENCY_MS }), items);
    const start = `${site.url}/${path}/list/1`;
    const crawlers = {
      ours: ours({ routes: 'plainest', start }),
      'ours, run': oursLocally({ routes: 'plainest', start }),
      Crawlee: crawleeDefault(start),
    };
    return { ...site, crawlers };
  };

/** Each takes the number of products, which has its default here. */
export const WORKLOADS = {
  'plain-shop': plainest('app', startShop),
  'plain-noisy': plainest('noisy', startNoisyShop),
  'plain-react': plainest('react', (options) => startApp('react', options)),
  react: (items = 2000) => app('react', items),
  vue: (items = 2000) => app('vue', items),
  proxies: (items = 600) => proxied(items),
  isolate: (items = 200) => isolated(items),
  memory: (items = 5000) => memory(items),
  rendered: (items = 400) => rendered(items),
  rotation: (items = 200) => rotation(items),
  static: (items = 5000) => plain(items),
  'static-h2': (items = 5000) => plainHttp2(items),
  monitoring: (items = 5000) => archived(items, monitoring),
  reparse: (items = 1000) => archived(items, reparse),
  docs,
  auto: (items = 5000) => oursAlone(items, 'auto'),
  long: async (items = 5000) => ({ ...(await oursAlone(items, 'rendered')), long: true }),
};
