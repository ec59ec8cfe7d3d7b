// Each workload starts its site, and gives the crawlers to compare (ours first) and a check of their items.
import { deepStrictEqual } from 'node:assert';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { createServer } from 'node:tls';
import { load } from 'cheerio';
import { product, startShop } from '../fixtures/shop.mjs';
import { PYTHON_DOCS } from '../scripts/setup/needs.mjs';
import { crawleeBrowser, crawleeStatic, ours, scrapySpider } from './crawlers.mjs';
import { fixture } from './fixtures.mjs';

const MANUAL_PAGES = 526;

async function shop(items, latency = 0) {
  const { url, port, stop } = await startShop({ items, latency });
  const rows = (products) => products.map(({ title, price, sku }) => `${title} ${Number(price)} ${sku}`).sort();
  const truth = rows(Array.from({ length: items }, (_, index) => product(index + 1)));
  return {
    url,
    port,
    stop,
    pages: items + Math.ceil(items / 50),
    check: (found) => deepStrictEqual(rows(found), truth),
  };
}

const rendering = (url, routes = 'rendered', more = {}) => ours({ routes, start: `${url}/app/list/1`, ...more });

async function rendered(items, latency) {
  const site = await shop(items, latency);
  const crawlers = {
    ours: rendering(site.url),
    Crawlee: crawleeBrowser(site.url),
    'Crawlee, tuned': crawleeBrowser(site.url, 'tuned'),
  };
  return { ...site, crawlers };
}

async function rotation(items) {
  const site = await shop(items);
  const [{ certificate }, { startProxy }] = await Promise.all([fixture('tls'), fixture('proxy')]);
  const front = createServer(certificate(), (socket) =>
    pipeline(socket, connect(site.port, '127.0.0.1'), socket, () => {}),
  );
  await once(front.listen(0, '127.0.0.1'), 'listening');
  const proxies = await Promise.all(
    [2, 3, 4, 5, 6].map((host) => startProxy({ exit: `127.0.0.${host}`, password: `p${host}` })),
  );
  const url = `https://127.0.0.1:${front.address().port}`;
  return {
    ...site,
    crawlers: {
      'ours, rotating': rendering(url, 'rendered', { proxies: proxies.map((proxy) => proxy.url).join(' ') }),
      'ours, direct': rendering(url),
    },
    stop: () => Promise.all([site.stop(), front.close(), ...proxies.map((proxy) => proxy.stop())]),
  };
}

async function plain(items) {
  const site = await shop(items);
  const crawlers = {
    ours: ours({ routes: 'static', start: `${site.url}/static/list/1` }),
    Scrapy: scrapySpider('scrapy_static.py', site.url),
    'Crawlee, Cheerio': crawleeStatic('shop', site.url),
  };
  return { ...site, crawlers };
}

async function docs() {
  const { url, stop } = await (await fixture('python-docs')).startPythonDocs();
  function check(items) {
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
  return { pages: MANUAL_PAGES, check, stop, crawlers };
}

async function oursAlone(items, routes) {
  const site = await shop(items);
  return { ...site, crawlers: { ours: rendering(site.url, routes) } };
}

/** Each takes the number of products, which has its default here. */
export const WORKLOADS = {
  rendered: (items = 400) => rendered(items, 0),
  latency: (items = 100) => rendered(items, 100),
  rotation: (items = 200) => rotation(items),
  static: (items = 5000) => plain(items),
  docs,
  auto: (items = 5000) => oursAlone(items, 'auto'),
  long: (items = 5000) => oursAlone(items, 'rendered'),
};
