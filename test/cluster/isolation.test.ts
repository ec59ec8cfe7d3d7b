import { expect, test } from 'vitest';
import { jsonLines, ok } from '../support/cli.js';
import { linkSpider, pathsOf, spiderFile, writeSpider } from '../support/files.js';
import { startFleet } from '../support/fleet.js';
import { serve } from '../support/sites.js';

/** A spider with a page for each of `deeds`, whose handler runs that code. */
async function spiderThat(deeds: Record<string, string>) {
  const paths = Object.keys(deeds);
  const site = await serve(Object.fromEntries(paths.map((path) => [path, ''])));
  return spiderFile(`{
    name: 'unruly',
    mode: 'static',
    startUrls: ${JSON.stringify(paths.map((path) => site.url + path))},
    routes: { page: { async handle({ request, emit }) {
      const path = new URL(request.url).pathname;
      ${paths.map((path) => `if (path === '${path}') { ${deeds[path]} }`).join('\n')}
      emit({ path });
    } } },
  }`);
}

const causes = (failed) => Object.fromEntries(failed.map(({ url, error }) => [new URL(url).pathname, error]));
const PAUSE = 'await new Promise((resolve) => setTimeout(resolve, 100));';
const EAT = 'for (const kept = []; kept.length < 100; ) kept.push(Buffer.alloc(2 ** 22, 1)); for (;;);';
const STRAYS = {
  '/fine': PAUSE,
  '/exit': 'process.exit(3);',
  '/reject': 'Promise.reject(new Error("lost"));',
  '/bare': 'Promise.reject("no stack");',
  '/throw': `setTimeout(() => { throw new Error("late"); }); ${PAUSE}`,
};

test('an exit, a stray rejection or an uncaught exception fails its own request, and the process lives', async () => {
  const fleet = await startFleet();
  const id = await fleet.submit(await spiderThat(STRAYS));
  expect(pathsOf(await fleet.finish(id))).toEqual(['/fine']);
  expect(causes(await fleet.failed(id))).toEqual({
    '/exit': 'the spider called process.exit(3)',
    '/reject': 'unhandled rejection: lost',
    '/bare': 'unhandled rejection: no stack',
    '/throw': 'uncaught exception: late',
  });
  expect(fleet.workers[0].output.stderr).not.toContain('starting another');
});

test('run outlives them too', async () => {
  expect(pathsOf(jsonLines((await ok(['run', await spiderThat(STRAYS)])).stdout))).toEqual(['/fine']);
});

test('a page that eats memory is failed with the cause, and its neighbours are done', async () => {
  const fleet = await startFleet({ workerArgs: ['--max-memory', '300'] });
  const id = await fleet.submit(await spiderThat({ '/a': PAUSE, '/eat': EAT, '/b': PAUSE }));
  expect(pathsOf(await fleet.finish(id))).toEqual(['/a', '/b']);
  expect(causes(await fleet.failed(id))).toEqual({ '/eat': expect.stringContaining('more than 300 MB of memory') });
});

test('a spider that spins while a worker loads it fails its own task, and another task finishes', async () => {
  const fleet = await startFleet({ workers: 0 });
  const site = await serve({ '/': '' });
  const spinner = writeSpider(`while (process.env.SPIN);
    export default { name: 'spin', startUrls: ['${site.url}'], routes: { page: { handle() {} } } };`);
  const [bad, good] = await Promise.all([
    fleet.submit(spinner),
    fleet.submit(linkSpider({ name: 'good', startUrls: [site.url] })),
  ]);
  await fleet.addWorker(['--stall-timeout', '1s'], { SPIN: '1' });
  expect(await fleet.cli('wait', bad)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/loading, its process was unresponsive/),
  });
  expect(pathsOf(await fleet.finish(good))).toEqual(['/']);
});

test("a deleted task's code is collected, even if it left an interval running", async () => {
  const fleet = await startFleet({ env: { NODE_OPTIONS: '--expose-gc' } });
  const site = await serve({ '/': '' });
  const spider = writeSpider(`const state = { ticks: 0 };
    setInterval(() => state.ticks++, 10);
    globalThis.watcher = new FinalizationRegistry(console.error);
    globalThis.watcher.register(state, 'the code was collected');
    globalThis.setInterval(globalThis.gc, 300);
    export default { name: 'old', mode: 'static', startUrls: ['${site.url}'],
      routes: { page: { handle: ({ emit }) => emit(state) } } };`);
  await fleet.ok('delete', await fleet.submit(spider, '--wait'));
  await fleet.workers[0].logged(/the code was collected/);
});
