import { expect, test } from 'vitest';
import { cli, crawl, jsonLines, lines, ok } from '../support/cli.js';
import { linkSpider, pathsOf, spiderFile } from '../support/files.js';
import { links, serve } from '../support/sites.js';

test('meta travels down the chain, and one spider mixes both transports', async () => {
  const site = await serve({
    '/': links('/app'),
    '/app': `<body><script>document.write('<a hr' + 'ef="/leaf">leaf</a>')</script>`,
    '/leaf': '',
  });
  const spider = spiderFile(`{
    name: 'chain',
    mode: 'static',
    startUrls: ({ params }) => [{ url: params.site, meta: { from: 'start', step: 0 } }],
    routes: {
      app: { match: '/app', mode: 'browser', waitFor: 'a', handle: ({ follow }) => follow('a', ({ text }) => ({ meta: { text } })) },
      leaf: { match: '/leaf', handle: ({ request, page, emit }) => emit({ ...request.meta, depth: request.depth, page: !!page }) },
      home: { handle: ({ follow }) => follow('a', { meta: { step: 1 } }) },
    },
  }`);
  expect(await crawl(spider, '--param', `site=${site.url}/?a=b`)).toEqual([
    { from: 'start', step: 1, text: 'leaf', depth: 2, page: false },
  ]);
});

test('links out of scope are skipped, and the debug log says why for each', async () => {
  const other = await serve(() => '', { host: '127.0.0.2' });
  const site = await serve({
    '/': links(`${other.url}/away`, '/logout', 'mailto:ann@shop.test', '/notes.txt', '/a.html'),
    '/a.html': links('/deep.html', '/?'),
  });
  const spider = spiderFile(`{
    name: 'scoped', mode: 'static', startUrls: ['${site.url}'], deny: ['/logout'], maxDepth: 1,
    routes: { page: { match: (url) => !url.pathname.endsWith('.txt'), handle: ({ follow }) => follow('a') } },
  }`);
  const { stderr } = await ok(['run', spider, '--log-level', 'debug']);
  expect([site.paths(), other.paths()]).toEqual([['/', '/a.html'], []]);
  const reasons = {
    '/away': /off-?site|scope|domain/i,
    '/logout': /den[iy]/i,
    'mailto:': /scheme|http/i,
    '/notes.txt': /route/i,
    '/deep.html': /depth|too.deep/i,
    '/?': /already fetched/,
  };
  for (const [url, reason] of Object.entries(reasons)) {
    expect
      .soft(
        lines(stderr)
          .filter((line) => line.includes(url))
          .join('\n'),
        url,
      )
      .toMatch(reason);
  }
});

test('enqueue may leave the site, unless allowedDomains is set', async () => {
  const other = await serve(() => '', { host: '127.0.0.2' });
  const site = await serve(() => '');
  const run = (path, settings) =>
    crawl(
      spiderFile(`{
        name: 'away', mode: 'static', startUrls: ['${site.url}'], ${settings}
        routes: { page: { handle: ({ enqueue }) => enqueue('${other.url}${path}') } },
      }`),
    );
  await Promise.all([run('/free', ''), run('/fenced', `allowedDomains: ['127.0.0.1'],`)]);
  expect(other.paths()).toEqual(['/free']);
});

test('maxPages counts pages, not the links to those already seen', async () => {
  const site = await serve(({ path }) => links(...Array(10).fill(path), `/${Number(path.slice(1)) + 1}`));
  const items = await crawl(linkSpider({ name: 'endless', maxPages: 3, startUrls: [`${site.url}/1`] }));
  expect(pathsOf(items)).toEqual(['/1', '/2', '/3']);
});

test.each([
  ['priority', ['/b', '/a', '/c']],
  ['fifo', ['/a', '/b', '/c']],
  ['lifo', ['/c', '/b', '/a']],
])('a %s queue goes in its own order', async (queue, order) => {
  const site = await serve(() => '');
  await crawl(
    spiderFile(`{
      name: 'ordered', mode: 'static', queue: '${queue}', politeness: { concurrency: 1 }, startUrls: ['${site.url}'],
      routes: {
        home: { match: '/', handle: ({ enqueue }) => enqueue(['/a', { url: '/b', priority: 5 }, '/c']) },
        page: { handle() {} },
      },
    }`),
  );
  expect(site.paths()).toEqual(['/', ...order]);
});

test('a handler that throws is retried, and what it emitted or enqueued first is discarded', async () => {
  const site = await serve(() => '');
  const spider = spiderFile(`{
    name: 'second-try', mode: 'static', startUrls: ['${site.url}'],
    routes: { page: { handle({ request: { attempt }, emit, enqueue }) {
      emit({ attempt });
      if (attempt === 1) { enqueue('/never'); throw new Error('not yet'); }
    } } },
  }`);
  expect(await crawl(spider)).toEqual([{ attempt: 2 }]);
  expect(site.paths()).toEqual(['/', '/']);
});

test('failed pages are reported, and are an error only when every page failed', async () => {
  const site = await serve({ '/': links('/gone') });
  const run = (path) => cli(['run', linkSpider({ name: 'partly', startUrls: [site.url + path] })]);
  const [some, all] = await Promise.all([run('/'), run('/gone')]);
  expect(some).toMatchObject({ code: 0, stderr: expect.stringContaining('/gone') });
  expect(jsonLines(some.stdout)).toEqual([{ path: '/' }]);
  expect(all).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('404') });
});
