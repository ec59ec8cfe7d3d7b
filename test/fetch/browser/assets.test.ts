import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import type { Visit } from '../../../fixtures/site.js';
import { crawl } from '../../support/cli.js';
import { spiderFile } from '../../support/files.js';
import { serve } from '../../support/sites.js';

const PAGES = [1, 2, 3, 4];
const FRESH = 'public, max-age=600';

const sets = (name: string, value: unknown = 'é'): string =>
  `seen[${JSON.stringify(name)}] = ${JSON.stringify(value)};`;
const script = (body: string | Buffer, cacheControl: string, headers = {}) => ({
  headers: { 'content-type': 'text/javascript; charset=utf-8', 'cache-control': cacheControl, ...headers },
  body,
});
const visitor = ({ headers }: Visit) => headers.cookie?.replace('visitor=', '');

test('isolated pages download once what HTTP lets them share, and each gets its own of the rest', async () => {
  const cdn = await serve(
    { '/module.js': script(sets('module'), FRESH, { 'access-control-allow-origin': '*' }) },
    { host: '127.0.0.2' },
  );
  const integrity = `sha256-${createHash('sha256').update(sets('gzip')).digest('base64')}`;
  const revalidated: (string | undefined)[] = [];
  let cuts = 0;
  const assets = {
    '/gzip.js': script(gzipSync(sets('gzip')), FRESH, { 'content-encoding': 'gzip' }),
    '/unmarked.js': script(sets('unmarked'), 'max-age=600'),
    '/etag.js': ({ headers }: Visit) => {
      revalidated.push(headers['if-none-match'] && headers.referer && 'asked');
      return headers['if-none-match'] ? { status: 304 } : script(sets('etag'), 'public, max-age=0', { etag: '"1"' });
    },
    '/no-store.js': script(sets('no-store'), 'no-store'),
    '/private.js': script(sets('private'), 'private, max-age=600'),
    '/cookie.js': script(sets('cookie'), FRESH, { 'set-cookie': 'other=1; Path=/other' }),
    '/vary.js': (visit: Visit) => script(sets('vary', visitor(visit)), FRESH, { vary: 'Cookie' }),
    '/personal.js': (visit: Visit) => script(sets('personal', visitor(visit)), 'max-age=600'),
  };
  const tags = Object.keys(assets).map(
    (path) => `<script src="${path}" ${path === '/gzip.js' ? `integrity="${integrity}"` : ''}></script>`,
  );
  const site = await serve({
    ...assets,
    '/cut.js': (_, response) => {
      if (cuts++) return script('', FRESH);
      response.writeHead(200, script('', FRESH).headers).write(sets('cut'), () => response.destroy());
    },
    '/style.css': { headers: { 'content-type': 'text/css', 'cache-control': FRESH }, body: 'h1 { z-index: 7 }' },
    '/page': ({ path }) => ({
      headers: { 'set-cookie': `visitor=${path.at(-1)}` },
      body: `<link rel="stylesheet" href="/style.css"><h1></h1><script>const seen = {}</script>${tags.join('')}
        <script src="/cut.js"></script><script type="module" src="${cdn.url}/module.js"></script>
        <script type="module">const h1 = document.querySelector('h1');
          h1.textContent = JSON.stringify({ ...seen, style: getComputedStyle(h1).zIndex })</script>`,
    }),
  });
  const spider = spiderFile(`{
    name: 'apart', isolate: true, cookies: false, settle: false, startUrls: [${PAGES}].map((n) => '${site.url}/page?' + n),
    routes: { page: { waitFor: 'h1:not(:empty)', handle: ({ $, request, emit }) => emit({ n: request.url.at(-1), ...JSON.parse($('h1').text()) }) } },
  }`);
  const items = await crawl(spider, '--browsers', '2', '--tabs', '2');

  const same = Object.fromEntries(
    ['gzip', 'unmarked', 'etag', 'no-store', 'private', 'cookie', 'module'].map((name) => [name, 'é']),
  );
  expect(items.sort((a, b) => a.n - b.n)).toEqual(
    PAGES.map(String).map((n) => ({ n, ...same, style: '7', vary: n, personal: n })),
  );
  expect([site.count('/gzip.js'), site.count('/style.css'), cdn.count('/module.js')]).toEqual([1, 1, 1]);
  expect(site.count('/unmarked.js')).toBe(2);
  expect(revalidated).toEqual([undefined, 'asked', 'asked', 'asked']);
  expect(['/no-store.js', '/private.js', '/cookie.js'].map(site.count)).toEqual([4, 4, 4]);
});
