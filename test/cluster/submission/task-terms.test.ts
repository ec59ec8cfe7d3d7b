import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { crawl, expectRefusal, ok, startCli } from '../../support/cli.js';
import { openDashboard } from '../../support/dashboard.js';
import { linkSpider, pathsOf, tempFolder, writeSpider } from '../../support/files.js';
import { sharedFleet, startFleet } from '../../support/fleet.js';
import { MODES } from '../../support/outcomes.js';
import { links, serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';

const fleet = sharedFleet();

async function shop(settings: object = {}) {
  const list = links(
    '/1',
    '/1?utm_source=a&UTM_Medium=b',
    '/2?gclid=x',
    '/2?fbclid=y',
    '/2?sid=1',
    '/3?ref=a',
    '/3?ref=b',
  );
  const site = await serve(({ path }) => (path === '/list' ? list : 'a product'));
  return (more: object = {}) => linkSpider({ name: 'tracked', startUrls: [`${site.url}/list`], ...settings, ...more });
}

test.each(MODES)('%s: links that differ only in tracking parameters are one page', async (mode) => {
  const spider = await shop({ mode });
  expect(pathsOf(await fleet.finish(await fleet.submit(spider())))).toEqual(['/1', '/2', '/2', '/3', '/3', '/list']);
});

test.runIf(FULL)(
  "a spider's ignoreParams add to them, an empty list turns them off, and a state folder keeps to its own",
  async () => {
    const spider = await shop();
    const state = ['--state', tempFolder()];
    expect(pathsOf(await crawl(spider({ ignoreParams: ['sid'] }), ...state))).toEqual([
      '/1',
      '/2',
      '/3',
      '/3',
      '/list',
    ]);
    expect(pathsOf(await crawl(spider({ ignoreParams: ['sid', 'utm_*'] }), ...state))).toEqual(['/list']);
    expectRefusal(await fleet.cli('run', spider({ ignoreParams: [] }), ...state), 1, /can't change its ignoreParams/);
    expect(await crawl(spider({ ignoreParams: [] }))).toHaveLength(8);
  },
);

test('the tasks of one filter must ignore the same parameters', async () => {
  const spider = await shop({ sharedDedupe: 'alike', ignoreParams: ['sid'] });
  const first = await fleet.submit(spider());
  await fleet.finish(first);
  await expect(fleet.enter(spider({ ignoreParams: undefined }))).rejects.toThrow(
    /filter "alike" have ignoreParams: \["sid"\], and this spider has no ignoreParams/,
  );
  expect(pathsOf(await fleet.finish(await fleet.enter(spider({ ignoreParams: ['SID', 'gclid'] }))))).toEqual(['/list']);
});

test.runIf(FULL)(
  'a task that joins the filter of an earlier release makes the fingerprints that are in it',
  async () => {
    const own = await startFleet({ workers: 0 });
    const spider = await shop({ sharedDedupe: 'earlier' });
    const first = await own.enter(spider());
    const { trackingParams: _, ...record } = JSON.parse(`${await own.redis.hget('cc:{cluster}:tasks', `${first}`)}`);
    await own.redis.hset('cc:{cluster}:tasks', first, JSON.stringify(record));
    await own.submit(spider({ retries: 1 }), '--update', first);
    await own.addWorker(['--browsers', '0']);
    expect(await own.finish(first)).toHaveLength(8);
    const site = await serve({ '/list': links('/1', '/1?utm_source=a'), '/1': 'a product' });
    const second = await own.enter(spider({ startUrls: [`${site.url}/list`] }));
    expect(pathsOf(await own.finish(second))).toEqual(['/1', '/1', '/list']);
  },
);

test.runIf(FULL)('relative folders start where the task was submitted, wherever its workers were started', async () => {
  const signing = { CRAWL_CLUSTER_SECRET: 'signed' };
  const own = await startFleet({ workers: 0, env: signing });
  const paths = Array.from({ length: 20 }, (_, n) => `/${n}`);
  const site = await serve(() => 'a page');
  const spider = writeSpider(`import { defineSpider, fileSink } from 'crawl-cluster';
    export default defineSpider({
      name: 'placed', mode: 'static', startUrls: ${JSON.stringify(paths.map((path) => site.url + path))},
      archive: './archive', files: 'files', sinks: [fileSink({ to: 'out/{spider}' })],
      routes: { page: { handle: async ({ save, emit }) => emit(await save()) } },
    });`);
  const env = { CRAWL_CLUSTER_REDIS: own.server.url, ...signing };
  const [project, elsewhere, ...homes] = Array.from({ length: 4 }, tempFolder);
  const args = ['worker', '--processes', '1', '--browsers', '0', '--concurrency', '1'];
  await Promise.all(homes.map((cwd) => startCli(args, { cwd, env }).logged(/worker ready/)));
  await ok(['submit', spider, '--wait'], { cwd: project, env });
  await ok(['submit', spider, '--update', '1'], { cwd: elsewhere, env });
  await ok(['reparse', '1', '--wait'], { cwd: elsewhere, env });
  expect([await own.failed(1), (await own.stat(1)).stats['reparse/pages']]).toEqual([[], 20]);

  await ok(['deploy', spider], { cwd: project, env });
  const { url } = await openDashboard(own, '--token', 'task-terms-token');
  const headers = { authorization: 'Bearer task-terms-token', 'content-type': 'application/json' };
  expect((await fetch(`${url}/v1/tasks`, { method: 'POST', headers, body: '{"spider":"placed"}' })).status).toBe(201);
  await own.finish(2);
  expect(readdirSync(join(project, 'archive'))).toEqual(['placed-1', 'placed-2']);
  expect(readdirSync(project)).toEqual(['archive', 'files', 'out']);
  expect([elsewhere, ...homes].flatMap((folder) => readdirSync(folder))).toEqual([]);
});

test("a worker that lacks the task's folder uses its own", async () => {
  const own = await startFleet({ workers: 0 });
  const env = { CRAWL_CLUSTER_REDIS: own.server.url };
  // The command's working directory goes when it ends.
  await ok(['submit', (await shop({ archive: 'archive' }))()], { env });
  const cwd = tempFolder();
  startCli(['worker', '--processes', '1', '--browsers', '0'], { cwd, env });
  await own.finish(1);
  expect(readdirSync(join(cwd, 'archive'))).toEqual(['tracked-1']);
});
