// The shop's catalogue as most sites are: a document for each page, placeholders that a script fills, and noise.
// On /noisy/item/7 the heading is there at once, the price takes a call, and the SKU a second call.
// The noise never changes an item: a clock, a poller, a slow call to another site, and a tracker that fires after 1.5 s.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { listing, product } from '../fixtures/shop.mjs';

const TRACKER_LATENCY_MS = 900;
const MENU = Array.from({ length: 120 }, (_, i) => `<li><span>menu ${i}</span>`).join('');

const script = (tracker) => `
  const get = async (path) => (await fetch(path)).json();
  const put = (selector, html) => { document.querySelector(selector).innerHTML = html; };
  const link = (name, path) => '<a class="' + name + '" href="/noisy/' + path + '">' + path + '</a>';
  const [, , kind, n] = location.pathname.split('/');
  if (kind === 'list')
    get('/api/list/' + n).then(({ ids, next }) =>
      put('main', ids.map((id) => link('product', 'item/' + id)).join('') + (next ? link('next', 'list/' + next) : '')));
  else
    get('/api/price/' + n).then(async (price) => {
      put('.price', price);
      put('.sku', await get('/api/sku/' + n));
    });
  setInterval(() => put('time', new Date().toISOString()), 1000);
  setInterval(() => get('/api/basket').then((count) => put('#basket', count)), 1200);
  fetch('${tracker}/visit');
  setTimeout(() => fetch('${tracker}/engaged'), 1500);`;

const page = (main) => [
  'text/html; charset=utf-8',
  `<!doctype html><title>Shop</title><nav><ul>${MENU}</ul><time></time><b id="basket">0</b></nav><main>${main}</main><script src="/shop.js"></script>`,
];
const itemPage = ({ title }) =>
  page(`<h1 class="title">${title}</h1><span class="price">Loading</span> <span class="sku"></span>`);
const json = (value) => ['application/json', JSON.stringify(value)];

async function listen(host, serve) {
  const server = createServer(serve);
  await once(server.listen(0, host), 'listening');
  return { url: `http://${host}:${server.address().port}`, stop: () => server.close() };
}

export async function startNoisyShop({ items, latency }) {
  const tracker = await listen('127.0.0.2', (_, response) =>
    setTimeout(() => response.writeHead(204, { 'access-control-allow-origin': '*' }).end(), TRACKER_LATENCY_MS),
  );
  const answers = {
    '/shop.js': () => ['text/javascript', script(tracker.url)],
    '/noisy/list/': () => page('Loading'),
    '/noisy/item/': (id) => itemPage(product(id)),
    '/api/list/': (number) => json(listing(number, items)),
    '/api/price/': (id) => json(product(id).price),
    '/api/sku/': (id) => json(product(id).sku),
    '/api/basket': () => json(0),
  };
  const shop = await listen('127.0.0.1', ({ url }, response) => {
    const [, path, number] = /^(.*?)(\d*)$/.exec(url);
    const [type, body] = answers[path]?.(Number(number)) ?? [];
    const headers = {
      'content-type': type ?? 'text/plain',
      'cache-control': type === 'text/javascript' ? 'max-age=3600' : 'no-cache',
    };
    setTimeout(() => response.writeHead(type ? 200 : 404, headers).end(body), latency);
  });
  return { url: shop.url, otherUrls: [tracker.url], stop: () => Promise.all([shop.stop(), tracker.stop()]) };
}
