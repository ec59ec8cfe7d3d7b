// The shop's catalogue as apps on real frameworks: /react, /vue or /lit, then /list/1 or /item/7.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createSecureServer } from 'node:http2';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { buildSync } from 'esbuild';
import { listing, PER_PAGE, product, word } from '../../fixtures/shop.mjs';
import { installIn } from '../packages.mjs';
import { sign } from './sign.js';

const SOURCES = { react: 'react.jsx', vue: 'vue.js', lit: 'lit.js' };
const SIGNATURE_LASTS_MS = 20_000;
const HTML = 'text/html; charset=utf-8';
/** An offer's name can't be guessed from the product's URL. */
const OFFER_FACTOR = 977;

const reviewsOf = (id) =>
  Array.from({ length: 12 }, (_, i) => ({
    id: id * 12 + i,
    stars: 1 + ((id + i) % 5),
    text: Array.from({ length: 30 }, (_, k) => word(id + i * k)).join(' '),
  }));
const json = (value) => ['api', 'application/json', JSON.stringify(value)];

function bundle(app) {
  installIn(import.meta.dirname);
  const { outputFiles } = buildSync({
    entryPoints: [join(import.meta.dirname, SOURCES[app])],
    bundle: true,
    minify: true,
    jsx: 'automatic',
    write: false,
    define: {
      'process.env.NODE_ENV': '"production"',
      __VUE_OPTIONS_API__: 'true',
      __VUE_PROD_DEVTOOLS__: 'false',
      __VUE_PROD_HYDRATION_MISMATCH_DETAILS__: 'false',
    },
  });
  return Buffer.from(outputFiles[0].contents);
}

async function graphql(request, items) {
  const { 'x-time': time, 'x-sign': signature } = request.headers;
  const body = await text(request).catch(() => '');
  if (signature !== sign(time + body) || Math.abs(Date.now() - time) > SIGNATURE_LASTS_MS) return undefined;
  const { id, after } = JSON.parse(body).variables;
  if (!id) return json({ data: listing(Number(atob(after).slice('page:'.length)), items) });
  const { title, price, sku } = product(id);
  return json({ data: { title, price, sku, reviews: reviewsOf(id) } });
}

function rest(kind, name, query, items) {
  if (kind === 'offers') {
    const { price, sku } = product(Number.parseInt(name, 36) / OFFER_FACTOR);
    return json({ price, sku });
  }
  if (!name) return json(listing(query.get('offset') / PER_PAGE + 1, items));
  const id = Number(name);
  return json({ title: product(id).title, reviews: reviewsOf(id), offer: (id * OFFER_FACTOR).toString(36) });
}

/** Given `tls`, a key and a certificate, it serves HTTPS with HTTP/2, as most public sites do. */
export async function startApp(app, { items, latency = 0, tls }) {
  const script = bundle(app);
  const shell = `<!doctype html><meta charset="utf-8"><title>Shop</title><script defer src="/assets/${app}"></script><div id="root"></div>`;
  let hits = {};

  /** Returns [kind of hit, content type, body], or undefined for a 404. */
  function answer(request) {
    const { pathname, searchParams } = new URL(request.url, 'http://127.0.0.1');
    const [, first, second, third] = pathname.split('/');
    if (first === app) return ['document', HTML, shell];
    if (first === 'assets') return ['script', 'text/javascript', script];
    if (first === 'frame')
      return ['frame', HTML, `<!doctype html><span class="sku">${product(Number(second)).sku}</span>`];
    if (first === 'graphql') return graphql(request, items);
    return first === 'rest' ? rest(second, third, searchParams, items) : undefined;
  }

  async function serve(request, response) {
    const [kind, type, body] = (await answer(request)) ?? ['missing', 'text/plain', 'not found'];
    hits[kind] = (hits[kind] ?? 0) + 1;
    const send = () =>
      response
        .writeHead(kind === 'missing' ? 404 : 200, {
          'content-type': type,
          'content-length': Buffer.byteLength(body),
          'cache-control': kind === 'script' ? 'public, max-age=31536000, immutable' : 'no-cache',
        })
        .end(body);
    if (latency) setTimeout(send, latency);
    else send();
  }

  const server = tls ? createSecureServer({ ...tls, allowHTTP1: true }, serve) : createServer(serve);
  server.keepAliveTimeout = 60_000;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}`,
    hits: () => ({ ...hits }),
    reset() {
      hits = {};
    },
    stop: () => server.close(),
  };
}
