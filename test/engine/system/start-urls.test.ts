import { expect, test } from 'vitest';
import { cli, crawl, jsonLines, ok, startCli } from '../../support/cli.js';
import { spiderFile, tempFolder } from '../../support/files.js';
import { PATIENT, startFleet } from '../../support/fleet.js';
import { serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';
import { until } from '../../support/until.js';

/** `url(n)` is the page that gives the item `{ n }`. */
const spiderOf = (site: { url: string }, source: string, settings = '') =>
  spiderFile(`{
    name: 'long', mode: 'static', ${settings}
    async *startUrls({ params }) { const url = (n) => '${site.url}/' + n; ${source} },
    routes: { page: { handle: ({ request, emit }) => emit({ n: Number(request.url.split('/').pop()) }) } },
  }`);

const ENDLESS = 'for (let n = 0; ; n++) yield url(n);';
const NEVER = 'await new Promise(() => {});';
const numbers = (items: { n: number }[]) => items.map(({ n }) => n).sort((a, b) => a - b);
const range = (from: number, to: number) => Array.from({ length: to - from }, (_, n) => from + n);

test('an endless source ends at maxPages, and is read only a window ahead', async () => {
  const spider = spiderOf(await serve(() => ''), ENDLESS, 'maxPages: 5,');
  const { stdout, stderr } = await ok(['run', spider, '--concurrency', '1']);
  expect(numbers(jsonLines(stdout))).toEqual(range(0, 5));
  expect(Number(/finished.* (\d+) cut off/.exec(stderr)?.[1])).toBeLessThan(11_000);
});

test('Ctrl-C stops a synchronous generator that gives only duplicates', async () => {
  const site = await serve(() => '');
  const run = startCli([
    'run',
    spiderFile(`{ name: 'same', mode: 'static', *startUrls() { for (;;) yield '${site.url}/'; },
      routes: { page: { handle: ({ emit }) => emit({}) } } }`),
  ]);
  await until(() => run.output.stdout);
  expect(await run.stop('SIGINT')).toMatchObject({ stdout: '{}\n', stderr: expect.stringContaining('interrupted') });
});

test.runIf(FULL)(
  'the next run reads on where maxPages cut a source off, even if it has changed, and then starts over',
  async () => {
    const source = `for (const n of params.list.split(' ')) if (n === 'wait') ${NEVER} else yield url(n);`;
    const spider = spiderOf(await serve(() => ''), source, 'maxPages: 3,');
    const state = tempFolder();
    const run = async (list: string) => numbers(await crawl(spider, '--state', state, '-p', `list=${list}`));
    expect(await run('1 2 3 wait')).toEqual([1, 2, 3]);
    expect(await run('0 1 2 3 4')).toEqual([0, 1, 4]);
  },
);

test.runIf(FULL)('a page that a link reached before the source gave it is fetched once', async () => {
  let reached = false;
  const site = await serve(({ path }) => {
    reached ||= path === '/3';
    return path === '/seen' ? String(+reached) : '';
  });
  // The source goes on once the link's page has given its item and led to /3.
  const spider = spiderFile(`{
    name: 'linked', mode: 'static', partitions: 3,
    async *startUrls() {
      yield '${site.url}/1';
      while ((await (await fetch('${site.url}/seen')).text()) !== '1') await new Promise((go) => setTimeout(go, 50));
      yield '${site.url}/2';
    },
    routes: { page: { handle({ request, emit, enqueue }) {
      const n = Number(request.url.split('/').pop());
      emit({ n });
      if (n < 3) enqueue('/' + (n + 1));
    } } },
  }`);
  expect(numbers(await crawl(spider))).toEqual([1, 2, 3]);
  reached = false;
  const fleet = await startFleet({ workerArgs: PATIENT });
  expect(numbers(await fleet.finish(await fleet.submit(spider)))).toEqual([1, 2, 3]);
});

test.runIf(FULL)(
  'start URLs with dedupe: false are all fetched if the source has changed when it is read again',
  async () => {
    const source = `for (const n of params.list.split(' ')) if (n === 'wait') ${NEVER} else yield { url: url(n), dedupe: false };`;
    const spider = spiderOf(await serve(() => ''), source);
    const state = tempFolder();
    const run = startCli(['run', spider, '--state', state, '-p', 'list=1 wait']);
    await until(() => run.output.stdout);
    await run.stop('SIGINT');
    expect(numbers(await crawl(spider, '--state', state, '-p', 'list=2 3'))).toEqual([2, 3]);
  },
);

test.runIf(FULL)('an endless source ends once page budgets cut off all that it gives', async () => {
  const spider = spiderOf(await serve(() => ''), ENDLESS, 'maxPagesPerHost: 3,');
  const { stdout, stderr } = await ok(['run', spider]);
  expect(numbers(jsonLines(stdout))).toEqual(range(0, 3));
  expect(stderr).toMatch(/the rest are left for the next run.*cut off by: maxPagesPerHost/s);
});

test('what a source gave before it threw is crawled', async () => {
  const spider = spiderOf(await serve(() => ''), `yield url(1); throw new Error('no more');`, 'retries: 0,');
  expect(await cli(['run', spider])).toMatchObject({
    stdout: '{"n":1}\n',
    stderr: expect.stringMatching(/failed: no more/),
  });
});

test.runIf(FULL)('a waiting source holds up no hook, and obeys pause, a worker that stops, and cancel', async () => {
  const site = await serve(() => '');
  const hook = `hooks: { item: () => fetch('${site.url}/hook') }, politeness: { concurrency: 1 }, timeoutMs: 30_000,`;
  const spider = spiderOf(site, `try { ${ENDLESS} } finally { await fetch(url('closed')); }`, hook);
  const fleet = await startFleet({ workerArgs: [...PATIENT, '--concurrency', '1'] });
  const id = await fleet.submit(spider);
  await until(async () => (await fleet.stat(id)).queued >= 10_000);
  const hooks = site.count('/hook');
  await until(() => site.count('/hook') > hooks);
  await fleet.client.pause(id);
  await until(async () => (await fleet.stat(id)).inFlight === 1);
  expect((await fleet.workers[0].stop()).code).toBe(0);
  expect(await fleet.stat(id)).toMatchObject({ inFlight: 0, failed: 0 });

  const { queued } = await fleet.stat(id);
  const filtered = async () => (await fleet.stat(id)).stats['dupefilter/filtered'] ?? 0;
  await fleet.addWorker();
  await fleet.client.resume(id);
  await until(filtered);
  const closed = site.count('/closed');
  await fleet.client.cancel(id);
  await until(() => site.count('/closed') > closed);
  expect(queued).toBeLessThan(12_000);
});

test.runIf(FULL)('a source is released when its task stays paused, so that the worker can be idle', async () => {
  const fleet = await startFleet({ workerArgs: PATIENT });
  const id = await fleet.submit(spiderOf(await serve(() => ''), `yield url(1); ${NEVER}`));
  await until(async () => (await fleet.stat(id)).progress.pages);
  await fleet.client.pause(id);
  await until(async () => (await fleet.stat(id)).inFlight === 0);
  expect(await fleet.stat(id)).toMatchObject({ state: 'paused', queued: 1, failed: 0 });
});

test.runIf(FULL)(
  'runs that maxPages cuts off go through an endless source, on a cluster',
  async () => {
    const spider = spiderOf(await serve(() => ''), ENDLESS, 'maxPages: 8000,');
    const fleet = await startFleet({ workers: 2, workerArgs: PATIENT });
    const id = await fleet.submit(spider);
    await fleet.finish(id);
    for (const _ of [2, 3]) await fleet.ok('rerun', id, '--wait');
    expect(numbers(await fleet.items(id))).toEqual(range(0, 24_000));
  },
  300_000,
);

test.runIf(FULL)(
  'a long source outlasts its timeout, many duplicates and five dead workers',
  async () => {
    const source = 'for (let n = 0; n < 30_000; n++) yield url(0); for (let n = 0; n < 25_000; n++) yield url(n);';
    const spider = spiderOf(await serve(() => ''), source, 'timeoutMs: 5000,');
    const fleet = await startFleet({ workerArgs: ['--lease', '3s'] });
    const id = await fleet.submit(spider);
    for (let kills = 1; kills <= 5; kills++) {
      await until(async () => (await fleet.stat(id)).progress.pages > kills * 2500, 120_000);
      await fleet.workers.at(-1).kill();
      await fleet.addWorker();
    }
    expect(numbers(await fleet.finish(id))).toEqual(range(0, 25_000));
    expect(await fleet.failed(id)).toEqual([]);
  },
  300_000,
);
