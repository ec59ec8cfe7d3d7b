import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { BUSY, QUIET, startNews } from '../../fixtures/news.js';
import { ROOT } from '../../scripts/project.mjs';
import { Spider } from '../../src/spider/spider.js';
import { crawl, expectRefusal, ok } from '../support/cli.js';
import { spiderFile, tempFolder } from '../support/files.js';
import { PATIENT, sharedFleet } from '../support/fleet.js';
import { links, serve } from '../support/sites.js';
import { FULL } from '../support/size.js';

const NEWS_SPIDER = join(ROOT, 'spiders', 'news.ts');
const RUNS = 24;
const MAX_RUNS = 8;

const fleet = sharedFleet({ workers: 2, workerArgs: PATIENT });

async function serveNews(options?) {
  const news = await startNews(options);
  onTestFinished(() => news.stop());
  return news;
}

test.runIf(FULL)(
  'adaptive revisiting finds every article with under half the list fetches of re-running everything',
  async () => {
    const spider = spiderFile(`({ params }) => ({
    name: 'paper', mode: 'static', startUrls: [params.site], adaptive: params.adaptive === 'true',
    routes: {
      front: { match: '/', list: true, handle: ({ follow }) => follow('nav a', ({ text }) => ({ category: text })) },
      section: { match: '/section/*', list: true, stopEarly: params.stopEarly === 'true', handle: ({ follow }) => follow('a') },
      article: { handle: ({ $, emit }) => emit({ title: $('h1').text() }) },
    },
  })`);
    async function listFetches(settings: object): Promise<number> {
      const news = await serveNews();
      const { taskid } = await fleet.client.submit(spider, { params: { site: news.url, ...settings } });
      for (let run = 2; run <= RUNS; run++) {
        await fleet.client.wait(taskid);
        news.publish(BUSY, 3);
        // Each quiet section gets one article, early enough for even the longest gap to end.
        if (run > RUNS - MAX_RUNS - QUIET.length && run <= RUNS - MAX_RUNS) news.publish(QUIET[run % QUIET.length]);
        await fleet.client.rerun(taskid);
      }
      expect((await fleet.finish(taskid)).map(({ title }) => title).sort()).toEqual(news.titles());
      const rows = await fleet.client.history(taskid, { by: 'month' });
      const total = (count: string) => rows.reduce((sum, row) => sum + row[count], 0);
      expect([total('fetched'), total('new')]).toEqual([news.paths().length, news.titles().length]);
      return news.listFetches();
    }
    const [everything, adaptive, both] = await Promise.all(
      [{}, { adaptive: true }, { adaptive: true, stopEarly: true }].map(listFetches),
    );
    expect(adaptive).toBeLessThan(everything / 2);
    // docs/reference/performance.md gives these.
    expect({ everything, adaptive, both }).toEqual({ everything: 586, adaptive: 264, both: 145 });
  },
);

/** Emits each page's path and category. Paths under /list are list pages. */
function pathSpider(settings: object, page = {}): string {
  const handle = `handle({ request: { url, category }, emit, follow }) {
    emit({ seen: new URL(url).pathname + ' ' + category });
    follow('a', ({ url }) => (url.endsWith('/list/sub') ? { category: ' sub\\n list ' } : {}));
  }`;
  return spiderFile(`{
    mode: 'static', ...${JSON.stringify(settings)},
    routes: { list: { match: /list/, list: true, ${handle} }, page: { ...${JSON.stringify(page)}, ${handle} } },
  }`);
}
const seenBy = async (id: number) => (await fleet.finish(id)).map(({ seen }) => seen).sort();

test('a category is inherited from pushed entries, scopes the filter, and shows in the history', async () => {
  const moved = { status: 302, headers: { location: '/x' } };
  const site = await serve({
    '/list/a': links('/x', '/list/sub'),
    '/list/b': links('/y'),
    '/list/sub': links('/x'),
    '/x': 'x',
    '/y': moved,
  });
  const { taskid } = await fleet.client.submit(
    pathSpider({ name: 'scoped', dedupeScope: 'category' }, { revisitAfter: '1ms' }),
  );
  await fleet.client.push(
    taskid,
    ['a', 'b'].map((category) => ({ url: `${site.url}/list/${category}`, options: { category } })),
  );
  const seen = ['/list/a a', '/list/b b', '/list/sub sub list', '/x a', '/x sub list', '/y b'];
  expect(await seenBy(taskid)).toEqual(seen);
  // Until the last page is due again.
  await sleep(5);
  await fleet.client.rerun(taskid);
  expect(await seenBy(taskid)).toEqual([...seen, ...seen].sort());
  expect((await fleet.ok('history', taskid, '--category', 'sub list')).stdout).toBe(
    'RUN  CATEGORY  FETCHED  NEW\n1    sub list  2        1\n2    sub list  2        0\n',
  );
});

test('two spiders share a filter by its name, unless their settings disagree', async () => {
  const site = await serve({
    '/list/a': links('/x', '/y'),
    '/list/b': links('/y', '/z'),
    '/x': 'x',
    '/y': 'y',
    '/z': 'z',
  });
  const sharing = (name: string, more = {}) =>
    fleet.client.submit(
      pathSpider({
        name,
        sharedDedupe: 'web',
        startUrls: [{ url: `${site.url}/list/${name}`, category: name }],
        ...more,
      }),
    );
  expect(await seenBy((await sharing('a')).taskid)).toEqual(['/list/a a', '/x a', '/y a']);
  const { taskid } = await sharing('b');
  expect(await seenBy(taskid)).toEqual(['/list/b b', '/z b']);
  const dedupe = { bloom: { capacity: 1000, errorRate: 0.01 } };
  await expect(sharing('c', { dedupe })).rejects.toThrow(/"web" have \{ dedupe: 'exact'.* has \{ dedupe: \{ bloom/);
  expectRefusal(await fleet.cli('rerun', taskid, '--fresh'), 1, /share the filter "web"/);
});

test('a state folder remembers what is due, where paging may stop, and the history', async () => {
  const news = await serveNews({ archive: 11 });
  const state = tempFolder();
  const run = () => crawl(NEWS_SPIDER, '--param', `site=${news.url}`, '--state', state);
  expect(await run()).toHaveLength(110);
  news.publish(BUSY);
  expect(await run()).toEqual([{ url: `${news.url}/article/world-12`, section: BUSY, title: 'world-12' }]);
  news.log.length = 0;
  await run();
  expect(news.paths()).toEqual(['/', '/section/world']);
  const { stdout } = await ok(['history', '--state', state, '--category', BUSY, '--json']);
  expect(JSON.parse(stdout).map((row) => Object.values(row).join(' '))).toEqual([
    '1 world 13 11',
    '2 world 3 1',
    '3 world 1 0',
  ]);
});

test('a list with nothing new still leads to the other lists of its route', async () => {
  const pages = {
    '/list/world': links('/a', '/list/world?page=2', '/list/sport'),
    '/list/world?page=2': links('/b'),
    '/list/sport': links('/c'),
  };
  const site = await serve(({ path }) => pages[path] ?? 'an article');
  const spider = spiderFile(`{
    name: 'sections', mode: 'static', startUrls: ['${site.url}/list/world'],
    routes: {
      list: { match: /list/, list: true, stopEarly: true, handle: ({ follow }) => follow('a') },
      article: { handle: ({ request, emit }) => emit({ url: request.url }) },
    },
  }`);
  const state = tempFolder();
  expect(await crawl(spider, '--state', state)).toHaveLength(3);
  pages['/list/sport'] = links('/d', '/c');
  site.log.length = 0;
  await crawl(spider, '--state', state);
  expect(site.paths()).toEqual(['/list/world', '/list/sport', '/d']);
});

test.each([
  [{ partitions: 2, adaptive: true }, {}, /adaptive can't be kept exact across partitions/],
  [{ partitions: 2 }, { list: true, stopEarly: true }, /stopEarly can't be kept exact across partitions/],
  [{}, { stopEarly: true }, /stopEarly is for lists/],
  [{}, { list: true, revisitAfter: '1d' }, /remove revisitAfter/],
  [{}, { revisitAfter: 'daily' }, /revisitAfter: give a number and a unit/],
  [{ adaptive: { minInterval: '2h', maxInterval: '1h' } }, {}, /minInterval is longer than maxInterval/],
  [{ adaptive: { maxRun: 3 } }, {}, /did you mean "maxRuns"/],
  [{ startUrls: [{ url: 'http://a.test', category: ' ' }] }, {}, /category: give a name of 1 to 200/],
])('%j with a route of %j is refused', (settings, route, message) => {
  expect(() => new Spider({ name: 's', ...settings, routes: { page: { ...route, handle() {} } } }, {})).toThrow(
    message,
  );
});
