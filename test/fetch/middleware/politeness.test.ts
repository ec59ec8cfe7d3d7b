import { describe, expect, test } from 'vitest';
import { retryAfterMs } from '../../../src/fetch/retry-after.js';
import { crawl, startCli } from '../../support/cli.js';
import { linkSpider, pathsOf, spiderFile } from '../../support/files.js';
import { PATIENT, sharedFleet } from '../../support/fleet.js';
import { links, serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';
import { grace, until } from '../../support/until.js';

const numbered = (prefix: string, length: number) => Array.from({ length }, (_, index) => `${prefix}${index}`);

/** A site that notes when each page was asked for. `from` is a time before any page's permit. */
async function timedSite(page = (_path: string): unknown => '', host = '127.0.0.1') {
  const clock = { from: 0, times: [] as number[] };
  const site = await serve(
    ({ path }) => {
      clock.from ||= Date.now();
      if (path === '/robots.txt' || path === '/favicon.ico') return 404;
      clock.times.push(Date.now());
      return page(path);
    },
    { host },
  );
  return Object.assign(clock, site);
}

/** A busy machine can bunch requests by sending one late, but can never make one early. */
const early = ({ from, times }, delayMs: number) => times.filter((time, index) => time < from + index * delayMs - 2);

test.each([
  [429, '120', 120_000],
  [503, '2, 2', 2000],
  [503, 'Sun, 06 Nov 1994 08:50:07 GMT', 30_000],
  [503, 'Sunday, 06-Nov-94 08:50:07 GMT', 30_000],
  [503, 'Sun Nov  6 08:50:07 1994', 30_000],
  [503, 'Sun, 06 Nov 1994 08:00:00 GMT', 0],
  [429, '99999999999', 3_600_000],
  [429, '-5', 0],
  [429, 'soon', 0],
  [200, '120', 0],
])('HTTP %i with Retry-After: %s pauses for %i ms', (status, text, ms) => {
  expect(retryAfterMs({ status, headers: { 'retry-after': text, date: 'Sun, 06 Nov 1994 08:49:37 GMT' } })).toBe(ms);
});

test("with run, the delay covers both transports, redirects and a handler's fetch, and spends no attempt", async () => {
  const site = await timedSite((path) => (path === '/old' ? { status: 302, headers: { location: '/new' } } : '<p>'));
  const startUrls = ['/old', '/tab/1', '/tab/2'].map((path) => site.url + path);
  const spider = spiderFile(`{
    name: 'paced', retries: 0, politeness: { delayMs: 400 }, startUrls: ${JSON.stringify(startUrls)},
    routes: {
      tab: { match: /tab/, waitFor: 'p', handle: ({ emit }) => emit({ path: 'tab' }) },
      plain: { mode: 'static', async handle({ fetch, emit }) { await fetch('/more'); emit({ path: 'plain' }); } },
    },
  }`);
  expect(pathsOf(await crawl(spider))).toEqual(['plain', 'tab', 'tab']);
  expect(site.paths().sort()).toEqual(['/more', '/new', '/old', '/tab/1', '/tab/2']);
  expect(early(site, 400)).toEqual([]);
});

test('a paused host and a slow route leave the only slot to the rest', async () => {
  const paused = await serve(() => ({ status: 429, headers: { 'retry-after': '3000' } }));
  const site = await serve(() => '');
  const startUrls = [paused.url, ...[...numbered('/slow', 3), ...numbered('/fast', 20)].map((path) => site.url + path)];
  const spider = spiderFile(`{
    name: 'lanes', mode: 'static', politeness: { robots: false }, startUrls: ${JSON.stringify(startUrls)},
    routes: { slow: { match: /slow/, politeness: { delayMs: 3e6 }, handle() {} }, fast: { handle() {} } },
  }`);
  startCli(['run', spider, '--concurrency', '1']);
  await until(() => paused.log.length && site.count('/slow0') && site.count('/fast19'));
  await grace();
  expect([paused.log.length, site.paths().filter((path) => path.startsWith('/slow'))]).toEqual([1, ['/slow0']]);
});

describe('with three workers', () => {
  const fleet = sharedFleet({ workers: 3, workerArgs: [...PATIENT, '--browsers', '0'] });
  async function submit(name: string, startUrls: string[], settings = {}): Promise<number> {
    const id = await fleet.submit(linkSpider({ name, startUrls, ...settings }));
    await fleet.finish(id);
    return id;
  }

  test.runIf(FULL)(
    'two tasks share one delay, and the small one ends while the huge one and a second host go on',
    async () => {
      const sizes = { '/huge': 1000, '/small': 8, '/fast': 60 };
      const page = (path: string) => links(...numbered(`${path}/`, sizes[path] ?? 0));
      const [slow, fast] = await Promise.all([timedSite(page), timedSite(page, '127.0.0.2')]);
      const settings = { retries: 0, politeness: { delayMs: 200 } };
      const huge = await fleet.submit(linkSpider({ name: 'huge', startUrls: [`${slow.url}/huge`], ...settings }));
      await Promise.all([submit('small', [`${slow.url}/small`], settings), submit('fast', [`${fast.url}/fast`])]);
      expect(await fleet.stat(huge)).toMatchObject({ state: 'running' });
      await fleet.client.cancel(huge);
      expect(slow.paths().filter((path) => path.startsWith('/small'))).toHaveLength(9);
      expect(fast.times).toHaveLength(61);
      expect(early(slow, 200)).toEqual([]);
    },
  );

  test("robots.txt waits for its host's turn, as a page does", async () => {
    let order = '';
    const site = await serve(async ({ path }) => {
      if (path === '/held') await grace(1500);
      order += path;
      return '';
    });
    const politeness = { concurrency: 1 };
    await fleet.submit(
      linkSpider({ name: 'first', startUrls: [`${site.url}/held`], politeness: { ...politeness, robots: false } }),
    );
    await until(() => site.count('/held'));
    await submit('second', [`${site.url}/next`], { politeness });
    expect(order).toBe('/held/robots.txt/next');
  });

  test('two tasks share one concurrency', async () => {
    let open = 0;
    let most = 0;
    const site = await timedSite(async (path) => {
      most = Math.max(most, ++open);
      await until(() => most > 1);
      await grace(40);
      open--;
      return path.length === 2 ? links(...numbered(`${path}/`, 25)) : '';
    });
    await Promise.all(
      ['a', 'b'].map((name) => submit(name, [`${site.url}/${name}`], { politeness: { concurrency: 2 } })),
    );
    expect([most, site.times.length]).toEqual([2, 52]);
  });

  test('Retry-After, in seconds or as a date, pauses its host and costs one attempt', async () => {
    const refusing = async (status: number, headers: Record<string, string>) => {
      const site = await timedSite(() => (site.times.length === 1 ? { status, headers } : ''));
      return site;
    };
    const sites = [
      await refusing(429, { 'retry-after': '2' }),
      await refusing(503, { date: 'Sun, 06 Nov 1994 08:49:37 GMT', 'retry-after': 'Sun, 06 Nov 1994 08:49:39 GMT' }),
    ];
    const startUrls = sites.flatMap(({ url }) => numbered(`${url}/`, 4));
    const id = await submit('told', startUrls, { retries: 1, politeness: { concurrency: 1 } });
    for (const { times } of sites) expect(times[1] - times[0]).toBeGreaterThanOrEqual(1995);
    expect(await fleet.stat(id)).toMatchObject({
      failed: 0,
      stats: { item_scraped_count: 8, 'retry/count': 2, 'politeness/retry_after': 2 },
    });
  });
});
