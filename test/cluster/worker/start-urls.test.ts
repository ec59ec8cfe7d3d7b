import { expect, test } from 'vitest';
import { linkSpider, pathsOf, spiderFile } from '../../support/files.js';
import { PATIENT, sharedFleet } from '../../support/fleet.js';
import { links, serve } from '../../support/sites.js';
import { gate, until } from '../../support/until.js';

const fleet = sharedFleet({ workers: 2, workerArgs: PATIENT });
const ONE_AT_A_TIME = { politeness: { concurrency: 1 } };

test("a spider's start URLs are seeded once, however many workers there are", async () => {
  const site = await serve(() => '');
  const startUrls = ['/a', '/b'].map((path) => ({ url: site.url + path, dedupe: false }));
  const id = await fleet.submit(linkSpider({ name: 'seeded', startUrls }));
  expect(pathsOf(await fleet.finish(id))).toEqual(['/a', '/b']);
  expect(site.paths().sort()).toEqual(['/a', '/b']);
});

test('a list pushed before there is a task waits for it, and is taken oldest first', async () => {
  const site = await serve(() => '');
  await fleet.redis.lpush('early:start_urls', `${site.url}/c`, `${site.url}/a`, `${site.url}/b`);
  await fleet.finish(await fleet.submit(linkSpider({ name: 'early', ...ONE_AT_A_TIME })));
  expect(site.paths()).toEqual(['/c', '/a', '/b']);
});

test('a sorted set is taken highest score first', async () => {
  const site = await serve(() => '');
  await fleet.redis.zadd('scored:start_urls', 1, `${site.url}/low`, 9, `${site.url}/high`, 5, `${site.url}/mid`);
  await fleet.finish(await fleet.submit(linkSpider({ name: 'scored', ...ONE_AT_A_TIME })));
  expect(site.paths()).toEqual(['/high', '/mid', '/low']);
});

test('a set under the key that startKey names is taken whole', async () => {
  const site = await serve(() => '');
  const id = await fleet.submit(linkSpider({ name: 'keyed', startKey: 'my:urls' }));
  await fleet.redis.sadd('my:urls', `${site.url}/a`, `${site.url}/b`);
  expect(pathsOf(await fleet.finish(id))).toEqual(['/a', '/b']);
  expect(await fleet.redis.exists('my:urls')).toBe(0);
});

test('a scrapy-redis entry gives the method, meta and options, and its other keys are form data', async () => {
  const site = await serve(() => '');
  const spider = spiderFile(`{
    name: 'json', mode: 'static', routes: { page: { handle: ({ request, emit }) => emit(request.meta) } },
  }`);
  const id = await fleet.submit(spider);
  const entry = { url: `${site.url}/find`, method: 'POST', meta: { job: 7 }, options: { headers: { 'X-Job': '7' } } };
  await fleet.redis.lpush('json:start_urls', JSON.stringify({ ...entry, q: 'oak lamp' }));
  expect(await fleet.finish(id)).toEqual([{ job: 7 }]);
  expect(site.log.filter(({ path }) => path === '/find')).toMatchObject([
    { method: 'POST', body: 'q=oak+lamp', headers: { 'x-job': '7' } },
  ]);
});

test('untidy entries are crawled, and each broken one is listed alone with its cause', async () => {
  const site = await serve(() => '');
  const id = await fleet.submit(linkSpider({ name: 'dirty' }));
  await fleet.redis.lpush(
    'dirty:start_urls',
    `  ${site.url}/spaces `,
    'not a url',
    `\uFEFF${site.url}/bom`,
    '{"url": ',
    `${site.url}/cr\r`,
    'ftp://127.0.0.1/file',
    `${site.url.toUpperCase()}/upper`,
    `\uFEFF {"url": "${site.url}/json"}\r`,
  );
  expect(pathsOf(await fleet.finish(id))).toEqual(['/bom', '/cr', '/json', '/spaces', '/upper']);
  const failed = await fleet.failed(id);
  expect(failed).toHaveLength(3);
  for (const [url, error] of [
    [/not a url/, /URL/],
    [/\{"url":/, /JSON/],
    [/^ftp:/, /http/],
  ]) {
    expect(failed).toContainEqual(
      expect.objectContaining({ url: expect.stringMatching(url), error: expect.stringMatching(error) }),
    );
  }
});

test('a push is taken in while the task is busy, and the run lasts until a slow page has given its links', async () => {
  const slow = gate();
  const site = await serve({ '/slow': slow.page(links('/late')), '/late': '', '/pushed': '' });
  const id = await fleet.submit(linkSpider({ name: 'busy', startUrls: [`${site.url}/slow`] }));
  await until(() => site.count('/slow'));
  await fleet.redis.lpush('busy:start_urls', `${site.url}/pushed`);
  await expect
    .poll(() => fleet.stat(id))
    .toMatchObject({ state: 'running', queued: 0, inFlight: 1, stats: { item_scraped_count: 1 } });
  slow.open();
  expect(pathsOf(await fleet.finish(id))).toEqual(['/late', '/pushed', '/slow']);
});

test('a pushed URL is fetched though the task has seen it', async () => {
  const site = await serve({ '/a': links('/b'), '/b': '' });
  const id = await fleet.submit(linkSpider({ name: 'again' }));
  for (let push = 0; push < 2; push++) {
    await fleet.redis.lpush('again:start_urls', `${site.url}/a`);
    await fleet.finish(id);
  }
  expect(site.paths()).toEqual(['/a', '/b', '/a']);
});

test('a pushed list page that this run has done is held for the next run, which follows at once', async () => {
  const slow = gate();
  const site = await serve({ '/list': links('/slow'), '/slow': slow.page('') });
  await fleet.redis.lpush('held:start_urls', `${site.url}/list`);
  const id = await fleet.submit(linkSpider({ name: 'held' }));
  await until(() => site.count('/slow'));
  await fleet.redis.lpush('held:start_urls', `${site.url}/list`);
  await expect.poll(() => fleet.stat(id)).toMatchObject({ run: 1, stats: { 'scheduler/held': 1 } });
  slow.open();
  await fleet.finish(id);
  expect(site.paths()).toEqual(['/list', '/slow', '/list']);
});

test("pushes feed the spider's newest task that is not cancelled", async () => {
  const site = await serve(() => '');
  const spider = linkSpider({ name: 'newest' });
  const ids = [await fleet.submit(spider), await fleet.submit(spider), await fleet.submit(spider)];
  await fleet.client.cancel(ids[2]);
  await fleet.redis.lpush('newest:start_urls', `${site.url}/a`);
  expect(pathsOf(await fleet.finish(ids[1]))).toEqual(['/a']);
  expect(site.paths()).toEqual(['/a']);
});
