import { expect, test } from 'vitest';
import { hashToId } from '../../../src/store/fingerprint.js';
import { crawl, expectRefusal, incomplete, jsonLines } from '../../support/cli.js';
import { linkSpider, pathsOf, spiderFile, tempFolder } from '../../support/files.js';
import { PATIENT, sharedFleet } from '../../support/fleet.js';
import { links, serve } from '../../support/sites.js';

const fleet = sharedFleet({ workerArgs: PATIENT });

const THROWS = `(url) => !url.pathname.startsWith('/bad') || url.searchParams.get('id').length > 0`;
const matching = (name: string, match: string, more = '') =>
  spiderFile(`{ name: '${name}', mode: 'static', ${more} routes: { page: { match: ${match},
    handle({ request, emit, follow }) { emit({ path: new URL(request.url).pathname }); follow('a'); } } } }`);

async function updateAndRetry(id: number, spider: string) {
  await fleet.client.update(id, spider);
  await fleet.client.retry(id);
  return fleet.finish(id);
}

test('a pushed entry that throws fails alone, and is crawled by a retry once the spider is fixed', async () => {
  const site = await serve(() => '');
  const id = await fleet.submit(matching('pushed', THROWS));
  const broken = [
    `{"url":"${site.url}/q","q":{"toString":1}}`,
    `{"url":"${site.url}/nested","q":{"a":1}}`,
    `{"url":"${site.url}/method","q":1,"options":{"method":{"toString":1}}}`,
    `{"url":"${site.url}/deep","meta":{"a":${'['.repeat(50_000)}${']'.repeat(50_000)}}}`,
  ];
  const login = { url: `${site.url}/bad`, method: 'POST', password: 'hunter22' };
  await fleet.client.push(id, [`${site.url}/a`, login, ...broken, `${site.url}/bad.xml`, `${site.url}/b`]);
  expect(pathsOf(await fleet.finish(id))).toEqual(['/a', '/b']);
  const failed = await fleet.failed(id);
  expect(failed).toHaveLength(6);
  expect(failed).toContainEqual(expect.objectContaining({ error: expect.stringMatching(/"page".*match.*null/) }));
  expect(JSON.stringify(failed)).not.toContain('hunter22');

  expect(pathsOf(await updateAndRetry(id, matching('pushed', '() => true')))).toEqual(['/a', '/b', '/bad', '/bad.xml']);
  expect(site.log.find(({ path }) => path === '/bad')).toMatchObject({ method: 'POST', body: 'password=hunter22' });
  expect(await fleet.stat(id)).toMatchObject({ run: 1, failed: 4, progress: { pages: 4, failures: 4 } });
});

test.each([
  ['retry', (id: number) => fleet.client.retry(id)],
  ['fresh', (id: number) => fleet.client.rerun(id, { fresh: true })],
])('a pushed URL that no route matched is crawled after an update, by %s', async (name, again) => {
  const site = await serve(() => '');
  const id = await fleet.submit(matching(name, `'/a'`, 'partitions: 3,'));
  await fleet.client.push(id, [`${site.url}/b`, ...(name === 'fresh' ? [`${site.url}/a`] : [])]);
  await expect
    .poll(() => fleet.stat(id))
    .toMatchObject({ failed: 1, state: name === 'fresh' ? 'finished' : 'waiting' });
  await fleet.client.update(id, matching(name, `'/*'`, 'partitions: 3,'));
  await again(id);
  expect(pathsOf(await fleet.finish(id))).toContain('/b');
  expect(await fleet.failed(id)).toEqual([]);
});

test('a pushed URL that an earlier release refused can be retried, unless only a masked text was kept', async () => {
  const site = await serve(() => '');
  const id = await fleet.submit(matching('earlier', '() => true'));
  for (const url of [`${site.url}/a`, `{"url":"${site.url}/login","password":"***"}`]) {
    const stored = { data: JSON.stringify({ url }), error: 'no route matches this URL', attempts: 0, run: 0, pass: 0 };
    await fleet.redis.hset(`cc:{t${id}.0}:${id}:failed`, hashToId(`reject ${url}`), JSON.stringify(stored));
  }
  await fleet.client.retry(id);
  expect(pathsOf(await fleet.finish(id))).toEqual(['/a']);
  expect(await fleet.failed(id)).toMatchObject([{ url: expect.stringContaining('/login') }]);
});

/** Has a start URL, a link, a sitemap's page and an index's sitemap on which the spider's patterns throw. */
async function siteWithBadUrls() {
  const site = await serve(({ path }) => {
    const locs = (tag: string, ...paths: string[]) => paths.map((to) => `<${tag}><loc>${site.url}${to}</loc></${tag}>`);
    if (path === '/index.xml') return `<sitemapindex>${locs('sitemap', '/denied.xml', '/map.xml')}</sitemapindex>`;
    if (path === '/map.xml') return `<urlset>${locs('url', '/bad-listed', '/listed')}</urlset>`;
    if (path === '/denied.xml') return '<urlset></urlset>';
    return path === '/home' ? links('/bad-link', '/linked', 'http://127.0.0.2:1/bad-offsite') : '';
  });
  const starts = `sitemaps: ['${site.url}/index.xml'], startUrls: () => ['${site.url}/bad-start', '${site.url}/home'`;
  const deny = `deny: [(url) => { if (url.pathname === '/denied.xml') throw Object.create(null); return false; }],`;
  return {
    broken: (name: string) => matching(name, THROWS, `${deny} ${starts}, { url: Object.create(null) }],`),
    fixed: (name: string) => matching(name, '() => true', `${starts}],`),
  };
}
const GOOD = ['/home', '/linked', '/listed'];
const ALL = ['/bad-link', '/bad-listed', '/bad-start', ...GOOD];

test.each([
  ['anywhere', {}],
  ['each', { onEach: true }],
])('start URLs, links and sitemap entries that throw fail alone, and can be retried (%s)', async (name, options) => {
  const { broken, fixed } = await siteWithBadUrls();
  const id = await fleet.enter(broken(name), options);
  expect(pathsOf(await fleet.finish(id))).toEqual(GOOD);
  expect(await fleet.stat(id)).toMatchObject({ failed: 5, progress: { failures: 5 } });
  expect(pathsOf(await updateAndRetry(id, fixed(name)))).toEqual(ALL);
  expect(await fleet.stat(id)).toMatchObject({ failed: 0, progress: { failures: 0 } });
});

test('they fail alone with --state too, and a fresh run of the fixed spider has them all', async () => {
  const { broken, fixed } = await siteWithBadUrls();
  const state = ['--state', tempFolder()];
  const { stdout, stderr } = await incomplete(['run', broken('local'), ...state]);
  expect(pathsOf(jsonLines(stdout))).toEqual(GOOD);
  expect(stderr).toMatch(/3 items, 5 failed/);
  expect(pathsOf(await crawl(fixed('local'), ...state, '--fresh'))).toEqual(ALL);
});

/** Emits an item for each word of the page, of which the schema refuses those in `refused`. */
const wordSpider = (name: string, url: string, refused: string, extra = '') =>
  spiderFile(`{ name: '${name}', mode: 'static', startUrls: ['${url}'], routes: { page: {
    schema: { '~standard': { version: 1, vendor: 'test',
      validate: (value) => '${refused}'.includes(value.path) ? { issues: [{ message: 'no' }] } : { value } } },
    handle({ response, emit }) { for (const path of response.text().split(' ')) emit({ path, ${extra} }); } } } }`);

test.each([
  ['same', 'a b c d', '', 'abcd'],
  ['stamped', 'a b c d', 'at: Math.random()', 'abcd'],
  ['shifted', 'e a b c d', '', 'abcde'],
])('retrying invalid items gives only what the page has not given (%s)', async (name, later, extra, words) => {
  let page = 'a b c d';
  const site = await serve(() => page);
  const id = await fleet.submit(wordSpider(name, site.url, 'bc', extra));
  expect(pathsOf(await fleet.finish(id))).toEqual(['a', 'd']);
  page = later;
  await updateAndRetry(id, wordSpider(name, site.url, 'c', extra));
  expect(await fleet.stat(id)).toMatchObject({ failed: 1, progress: { failures: 1 } });
  expect(pathsOf(await updateAndRetry(id, wordSpider(name, site.url, '', extra)))).toEqual([...words]);
  expect(await fleet.stat(id)).toMatchObject({ failed: 0, stats: { item_scraped_count: words.length } });
});

test('dismissing all discards the items that a sink refused', async () => {
  const site = await serve(() => '');
  const spider = spiderFile(`{ name: 'refusing', mode: 'static', startUrls: ['${site.url}'],
    sinks: [{ name: 'picky', write: (items) => ({ refused: items.map(({ id }) => ({ id, error: 'no' })) }) }],
    routes: { page: { handle: ({ emit }) => emit({ a: 1 }) } } }`);
  const id = await fleet.submit(spider);
  await fleet.finish(id);
  expect(await fleet.failed(id)).toMatchObject([{ sink: 'picky' }]);
  expect(await fleet.json('dismiss', id, '--all')).toMatchObject({ dismissed: 1 });
  expect(await fleet.stat(id)).toMatchObject({ failed: 0 });
});

test('dismiss takes failures off the list by URL, or all of them, and no retry brings them back', async () => {
  const site = await serve({ '/a': '', '/gone': 404, '/lost': 404 });
  const id = await fleet.submit(linkSpider({ name: 'dismissed', partitions: 2 }));
  await fleet.client.push(id, ['not a url', ...['/a', '/gone', '/lost'].map((path) => site.url + path)]);
  await fleet.finish(id);
  expectRefusal(await fleet.cli('dismiss', id), 2, /--all/);
  expectRefusal(await fleet.cli('dismiss', id, 'not a url', 'typo'), 1, /no failure for "typo"/);
  expect(await fleet.json('dismiss', id, 'not a url', `${site.url}/gone`)).toEqual({ taskid: id, dismissed: 2 });
  expect(await fleet.failed(id)).toMatchObject([{ url: `${site.url}/lost` }]);
  expect(await fleet.client.dismiss(id, 'all')).toBe(1);
  await fleet.client.retry(id);
  await fleet.finish(id);
  expect(await fleet.stat(id)).toMatchObject({ failed: 0, stats: { request_failed_count: 2 } });
  expect(site.paths()).toHaveLength(3);
});
