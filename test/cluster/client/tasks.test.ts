import { rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { expectRefusal } from '../../support/cli.js';
import { linkSpider, pathsOf, spiderFile, writeSpider } from '../../support/files.js';
import { PATIENT, sharedFleet } from '../../support/fleet.js';
import { links, serve } from '../../support/sites.js';
import { gate, grace, until } from '../../support/until.js';

const fleet = sharedFleet({ workerArgs: PATIENT });

async function crawled(spider: string): Promise<number> {
  const id = await fleet.submit(spider);
  await fleet.finish(id);
  return id;
}

const listed = async () => (await fleet.client.list()).map(({ taskid }) => taskid);

test("stat reports a task under Scrapy's names, and alone lists the recent tasks", async () => {
  const site = await serve({ '/': links('/a', '/gone'), '/a': links('/') });
  const id = await crawled(linkSpider({ name: 'counted', startUrls: [site.url] }));
  const stat = await fleet.stat(id);
  expect(stat).toMatchObject({
    taskid: id,
    name: 'counted',
    state: 'finished',
    run: 1,
    queued: 0,
    inFlight: 0,
    failed: 0,
    gone: 1,
    complete: true,
  });
  expect(stat.stats).toMatchObject({
    'downloader/request_count': 3,
    'downloader/response_status_count/200': 2,
    'downloader/response_status_count/404': 1,
    'dupefilter/filtered': 1,
    'scheduler/enqueued': 3,
    item_scraped_count: 2,
    finish_reason: 'finished',
  });
  expect(new Date(stat.stats.finish_time).getTime()).toBeGreaterThanOrEqual(new Date(stat.stats.start_time).getTime());
  expect((await fleet.ok('stat')).stdout).toMatch(new RegExp(`${id}\\s+counted\\s+finished`));
});

test('a submitted spider needs neither its file nor its imports, and its errors point at its own lines', async () => {
  const site = await serve({ '/': links('/bad'), '/bad': '' });
  const spider = writeSpider(
    `import { defineSpider } from 'crawl-cluster';
    import { read } from './read.ts';
    export default defineSpider({ name: 'bundled', mode: 'static', retries: 0, startUrls: ['${site.url}'],
      routes: { page: { handle({ request, emit, follow }) { emit(read(request.url)); follow('a'); } } } });`,
    {
      'read.ts': `export function read(url: string) {\n  if (url.endsWith('bad')) throw new Error('unreadable');\n  return { read: true };\n}`,
    },
  );
  const id = await crawled(spider);
  rmSync(dirname(spider), { recursive: true });
  await fleet.client.rerun(id);
  expect(await fleet.finish(id)).toEqual([{ read: true }, { read: true }]);
  expect((await fleet.ok('failed', id)).stdout).toMatch(/unreadable.*read\.ts:2/);
});

test('tasks on one site share no filter, params, items or cookies', async () => {
  const site = await serve(({ path, headers }) =>
    path.startsWith('/set/')
      ? { headers: { 'set-cookie': `who=${path.slice(5)}; Path=/` }, body: links('/show') }
      : `<p>${headers.cookie}</p>`,
  );
  const spider = spiderFile(`({ params }) => ({
    name: 'twins',
    startUrls: ['${site.url}/set/' + params.who],
    routes: {
      set: { match: '/set/*', waitFor: 'a', handle: ({ follow }) => follow('a') },
      show: { waitFor: 'p', handle: ({ $, params, emit }) => emit({ who: params.who, cookie: $('p').text() }) },
    },
  })`);
  const crawlAs = async (who) => fleet.finish(await fleet.enter(spider, { params: { who } }));
  expect(await Promise.all([crawlAs('ann'), crawlAs('bo')])).toEqual([
    [{ who: 'ann', cookie: 'who=ann' }],
    [{ who: 'bo', cookie: 'who=bo' }],
  ]);
});

/** A task whose first page is in flight, and links to /next. */
async function startHeldTask(name: string) {
  const first = gate();
  const site = await serve({ '/': first.page(links('/next')), '/next': '' });
  const id = await fleet.submit(linkSpider({ name, startUrls: [site.url] }));
  await until(() => site.count('/'));
  return { id, site, release: first.open };
}

test('a paused task fetches nothing more until it is resumed', async () => {
  const { id, site, release } = await startHeldTask('paused');
  await fleet.ok('pause', id);
  release();
  await expect.poll(() => fleet.stat(id)).toMatchObject({ state: 'paused', queued: 1, inFlight: 0 });
  expect(site.count('/next')).toBe(0);
  await fleet.ok('resume', id);
  expect(pathsOf(await fleet.finish(id))).toEqual(['/', '/next']);
});

test('a cancelled task fetches nothing more, and whoever waits for it is told', async () => {
  const { id, site, release } = await startHeldTask('cancelled');
  const waiting = fleet.background('wait', id);
  await fleet.ok('cancel', id);
  release();
  expect(await waiting.done).toMatchObject({ code: 1, stderr: expect.stringContaining('cancelled') });
  expect(await fleet.stat(id)).toMatchObject({ state: 'cancelled', queued: 0, inFlight: 0 });
  expect(site.count('/next')).toBe(0);
});

test('a deleted task is gone, and its late page does not bring it back', async () => {
  const { id, site, release } = await startHeldTask('deleted');
  await fleet.ok('delete', id);
  release();
  await grace();
  expectRefusal(await fleet.cli('stat', id), 1, new RegExp(`task ${id}`));
  expect(await listed()).not.toContain(id);
  expect(site.count('/next')).toBe(0);
});

test('a page that keeps failing is retried, then listed, and retry fetches it again', async () => {
  let fixed = false;
  const site = await serve({ '/': links('/flaky', '/gone'), '/flaky': () => (fixed ? '' : 500) });
  const id = await crawled(linkSpider({ name: 'retried', retries: 1, startUrls: [site.url] }));
  expect((await fleet.failed(id)).toSorted((a, b) => a.url.localeCompare(b.url))).toMatchObject([
    { url: `${site.url}/flaky`, attempts: 2, error: expect.stringContaining('500') },
    { url: `${site.url}/gone`, attempts: 1, error: expect.stringContaining('404') },
  ]);
  fixed = true;
  await fleet.ok('retry', id);
  expect(pathsOf(await fleet.finish(id))).toEqual(['/', '/flaky']);
  expect(await fleet.failed(id)).toMatchObject([{ url: `${site.url}/gone` }]);
});

test('a task whose every page failed has failed', async () => {
  const site = await serve({});
  const id = await fleet.submit(linkSpider({ name: 'hopeless', startUrls: [site.url] }));
  expect(await fleet.cli('wait', id)).toMatchObject({ code: 1 });
  expect(await fleet.stat(id)).toMatchObject({ state: 'failed', failed: 1 });
});

test('rerun skips the pages that are done, and --fresh forgets them', async () => {
  const site = await serve({ '/list': links('/a'), '/a': '' });
  const id = await crawled(linkSpider({ name: 'fresh', startUrls: [`${site.url}/list`] }));
  await fleet.client.rerun(id);
  await fleet.finish(id);
  await fleet.ok('rerun', id, '--fresh', '--wait');
  expect(site.paths()).toEqual(['/list', '/a', '/list', '/list', '/a']);
});

test('--keep deletes a task after it has ended, and not before', async () => {
  const slow = gate();
  const site = await serve({ '/': slow.page('') });
  const id = await fleet.submit(linkSpider({ name: 'brief', startUrls: [site.url] }), '--keep', '1s');
  await grace(1200);
  expect(await fleet.stat(id)).toMatchObject({ state: 'running' });
  slow.open();
  await expect.poll(() => fleet.client.stat(id).catch(String), { interval: 100 }).toMatch(`there is no task ${id}`);
});
