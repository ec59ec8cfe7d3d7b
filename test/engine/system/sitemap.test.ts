import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { sitemapIndex, startJournal, urlset } from '../../../fixtures/journal.js';
import { ROOT } from '../../../scripts/project.mjs';
import { listedIn } from '../../../src/engine/system/sitemap-file.js';
import { crawl } from '../../support/cli.js';
import { pathsOf, spiderFile, tempFolder } from '../../support/files.js';
import { PATIENT, startFleet } from '../../support/fleet.js';
import { runsOf } from '../../support/runs.js';
import { serve } from '../../support/sites.js';
import { firstOf } from '../../support/size.js';

test('the example reads the sitemaps in every run, and fetches only the new articles', async () => {
  const site = await startJournal(3);
  onTestFinished(site.stop);
  const run = () => crawl(join(ROOT, 'spiders/sitemap.ts'), '--param', `site=${site.url}`, '--state', state);
  const state = tempFolder();
  expect(await run()).toHaveLength(3);
  site.publish(1);
  expect(await run()).toEqual([{ url: `${site.url}/article/4`, title: 'Article 4' }]);
});

test('a pushed index gives every good URL, whatever is wrong with its other files', async () => {
  const unrouted = Array.from({ length: 1200 }, (_, index) => `/other/${index}`);
  const files = {
    '/cdata.xml': urlset(
      '<![CDATA[ /p/cdata?a&b ]]>',
      '\n /p/entity?a&amp;b ',
      'p/relative',
      'mailto:a@b',
      '/p/denied',
    ),
    '/plain.xml.gz': { body: gzipSync(urlset(...unrouted, '/p/gz', 'http://127.0.0.2:1/p/offsite')) },
    '/encoded.xml.gz': { body: gzipSync(urlset('/p/encoded')), headers: { 'content-encoding': 'gzip' } },
    '/twice.xml.gz': { body: gzipSync(gzipSync(urlset('/p/twice'))), headers: { 'content-encoding': 'gzip' } },
    '/broken.xml': '<urlset><url><loc>/p/before</loc></url><url><loc>/p/ha',
    '/feed': '<feed xml:base="/p/"><entry><link href="feed"/></entry></feed>',
    '/missing.xml': 404,
  };
  const index = sitemapIndex(...Object.keys(files), '/sitemap.xml', 'http://[bad');
  const site = await serve(({ path }) => ({ ...files, '/sitemap.xml': index, '/robots.txt': 404 })[path] ?? '');
  const fleet = await startFleet({ workerArgs: PATIENT });
  const id = await fleet.submit(
    spiderFile(`{ name: 'maps', mode: 'static', maxDepth: 0, deny: ['/p/denied'], routes: {
      page: { match: '/p/*', handle: ({ request, emit }) => emit({ path: request.url.split('/p/')[1] }) } } }`),
  );
  await fleet.redis.lpush('maps:start_urls', `${site.url}/sitemap.xml`);
  expect(pathsOf(await fleet.finish(id))).toEqual([
    'before',
    'cdata?a&b',
    'encoded',
    'entity?a&b',
    'feed',
    'gz',
    'relative',
    'twice',
  ]);
  const failed = (await fleet.failed(id)).map(({ url, error }) => `${url.slice(site.url.length)} ${error}`);
  expect(failed.sort()).toEqual([
    expect.stringMatching(/^.broken.*breaks off/),
    expect.stringMatching(/^.missing.*404/),
  ]);
  await fleet.client.rerun(id);
  expect(await fleet.client.wait(id)).toMatchObject({ state: 'finished', progress: { items: 0 } });
  expect([site.count('/sitemap.xml'), site.count('/cdata.xml'), site.count('/p/gz')]).toEqual([2, 2, 1]);
});

test.each([
  ['a BOM and prefixes', '\ufeff\n<s:urlset><s:url><s:loc>/é</s:loc></s:url></s:urlset>', ['url /é']],
  ['images', '<urlset><url><loc>/a</loc><i:image><i:loc>/a.png</i:loc></i:image></url></urlset>', ['url /a']],
  [
    'RSS',
    `<rss><channel><link>/home</link><image><link>/logo</link></image>
      <item><guid>http://a.test/id</guid><link><![CDATA[ /a?b&c ]]></link><media:link>/clip</media:link></item>
      <item><atom:link href="/self" rel="self"/><guid>http://a.test/b</guid></item>
      <item><guid isPermaLink="false">http://a.test/c</guid></item><item><guid>17</guid></item></channel></rss>`,
    ['url /a?b&c', 'url http://a.test/b'],
  ],
  ['RSS 1.0', '<rdf:RDF><channel><link>/</link></channel><item><link>/a</link></item></rdf:RDF>', ['url /a']],
  [
    'Atom',
    `<feed><link href="/home"/><entry><link rel="edit" href="/edit"/><link href="/a?b&amp;c"/>
      <source><link href="/source"/></source></entry><entry><link rel="alternate" href="/b"></link></entry></feed>`,
    ['url /a?b&c', 'url /b'],
  ],
  [
    'xml:base',
    '<feed xml:base="/blog/"><entry xml:base="2026/"><link href="a"/></entry><entry><link href="b"/></entry></feed>',
    ['url http://a.test/blog/2026/a', 'url http://a.test/blog/b'],
  ],
  [
    'a declared encoding',
    Buffer.from(
      '<?xml version="1.0" encoding="ISO-8859-1"?><rss><channel><item><link>/é</link></item></channel></rss>',
      'latin1',
    ),
    ['url /é'],
  ],
  ['UTF-16', Buffer.from(`\ufeff${urlset('/é')}`, 'utf16le'), ['url /é']],
  ['a cut feed', '<rss><channel><item><link>/a</link></item><item><link>/ha', ['url /a', /breaks off/]],
  ['no entries', '<urlset/>', []],
  ['text', 'http://a.test/1\r\n\r\nhttp://a.test/2', ['url http://a.test/1', 'url http://a.test/2']],
  ['robots.txt', 'User-agent: *\rSITEMAP : /a.xml # all', ['sitemap /a.xml']],
  ['no Sitemap line', 'User-agent: *', [/no "Sitemap:" line/]],
  ['HTML', '<!doctype html><html>', [/starts with <html>/]],
  ['endless nesting', `<urlset><url><loc>/a</loc></url>${'<a>'.repeat(20_000)}`, ['url /a', /nest deeper/]],
  ['a gzip bomb', gzipSync(urlset('/a') + ' '.repeat(2 ** 21)), ['url /a', /size limit.*maxBodyBytes/]],
  ['a damaged gzip', Buffer.from([0x1f, 0x8b, 1, 2, 3, 4, 5, 6, 7, 8, 9]), [/can't read the whole sitemap/]],
])('a file with %s gives what it lists, or the cause', async (_, body, expected) => {
  const seen = [];
  try {
    for await (const { kind, href } of listedIn(Buffer.from(body), 2 ** 20, 'http://a.test/feed'))
      seen.push(`${kind} ${href}`);
  } catch (error) {
    seen.push(error.message);
  }
  expect(seen).toEqual(expected.map((line) => (line instanceof RegExp ? expect.stringMatching(line) : line)));
});

test('an index that is written as a urlset is read, and an XML page that a route takes stays a page', async () => {
  const site = await serve({
    '/sitemap.xml': urlset('/sitemap-1.xml?from=1', '/p/own', '/p/data.xml'),
    '/sitemap-1.xml': urlset('/posts.xml', '/pages.xml.gz'),
    '/posts.xml': urlset('/p/post'),
    '/pages.xml.gz': { body: gzipSync(urlset('/p/page')) },
    ...Object.fromEntries(['own', 'data.xml', 'post', 'page'].map((name) => [`/p/${name}`, ''])),
  });
  const spider = spiderFile(`{ name: 'index', mode: 'static', sitemaps: ['${site.url}/sitemap.xml'], routes: {
    page: { match: '/p/*', handle: ({ request, emit }) => emit({ path: request.url.split('/p/')[1] }) } } }`);
  expect(pathsOf(await crawl(spider))).toEqual(['data.xml', 'own', 'page', 'post']);
});

test.each(firstOf(['alone', 'on workers'], 1))(
  "with revisitAfter: 'lastmod', a run %s fetches the pages that have a later date or none",
  async (where) => {
    const dates = { same: '2020-03-04', changed: '2020-03-04', undated: '' };
    const entry = ([name, date]: string[]) => `<url><loc>/p/${name}</loc><lastmod>${date}</lastmod></url>`;
    const site = await serve(({ path }) =>
      path === '/sitemap.xml' ? `<urlset>${Object.entries(dates).map(entry).join('')}</urlset>` : '',
    );
    const spider =
      spiderFile(`{ name: 'maps', mode: 'static', sitemaps: ['${site.url}/sitemap.xml'], revisitAfter: 'lastmod',
    routes: { page: { handle: ({ request, emit }) => emit({ path: request.url.split('/p/')[1] }) } } }`);
    const runs = runsOf(spider, where === 'alone' ? undefined : await startFleet({ workerArgs: PATIENT }));
    expect((await runs.next()).items).toHaveLength(3);
    dates.changed = '2020-03-05';
    expect(pathsOf((await runs.next()).items)).toEqual(['changed', 'undated']);
  },
);
