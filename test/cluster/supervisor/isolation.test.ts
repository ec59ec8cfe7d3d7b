import { expect, test } from 'vitest';
import { incomplete, jsonLines } from '../../support/cli.js';
import { linkSpider, pathsOf, spiderFile, writeSpider } from '../../support/files.js';
import { sharedFleet, startFleet } from '../../support/fleet.js';
import { serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';

const shared = sharedFleet({ env: { NODE_OPTIONS: '--expose-gc' } });

/** A spider with a page for each of `actions`, whose handler runs that code. */
async function spiderThat(actions: Record<string, string>) {
  const paths = Object.keys(actions);
  const site = await serve(Object.fromEntries(paths.map((path) => [path, ''])));
  return spiderFile(`{
    name: 'unruly',
    mode: 'static',
    // A killed process keeps its permits and the lock on robots.txt for some seconds.
    politeness: { concurrency: 100, robots: false },
    startUrls: ${JSON.stringify(paths.map((path) => site.url + path))},
    routes: { page: { async handle({ request, emit }) {
      const path = new URL(request.url).pathname;
      ${paths.map((path) => `if (path === '${path}') { ${actions[path]} }`).join('\n')}
      emit({ path });
    } } },
  }`);
}

const causes = (failed) => Object.fromEntries(failed.map(({ url, error }) => [new URL(url).pathname, error]));
const PAUSE = 'await new Promise((resolve) => setTimeout(resolve, 100));';
const EAT = 'for (const kept = []; kept.length < 100; ) kept.push(Buffer.alloc(2 ** 22, 1)); for (;;);';
const UNHANDLED = {
  '/fine': PAUSE,
  '/exit': 'process.exit(3);',
  '/reject': 'Promise.reject(new Error("lost"));',
  '/bare': 'Promise.reject("no stack");',
  '/throw': `setTimeout(() => { throw new Error("late"); }); ${PAUSE}`,
};

test('an exit, an unhandled rejection or an uncaught exception fails its own request, and the process lives', async () => {
  const id = await shared.enter(await spiderThat(UNHANDLED));
  expect(pathsOf(await shared.finish(id))).toEqual(['/fine']);
  expect(causes(await shared.failed(id))).toEqual({
    '/exit': 'the spider called process.exit(3)',
    '/reject': 'unhandled rejection: lost',
    '/bare': 'unhandled rejection: no stack',
    '/throw': 'uncaught exception: late',
  });
  expect(shared.workers[0].output.stderr).not.toContain('starting another');
});

test('the run command survives those errors too', async () => {
  expect(pathsOf(jsonLines((await incomplete(['run', await spiderThat(UNHANDLED)])).stdout))).toEqual(['/fine']);
});

test.runIf(FULL)('a page that eats memory is failed with the cause, and its neighbours are done', async () => {
  const fleet = await startFleet({ workerArgs: ['--max-memory', '300'] });
  const id = await fleet.submit(await spiderThat({ '/a': PAUSE, '/eat': EAT, '/b': PAUSE }));
  expect(pathsOf(await fleet.finish(id))).toEqual(['/a', '/b']);
  expect(causes(await fleet.failed(id))).toEqual({ '/eat': expect.stringContaining('more than 300 MB of memory') });
});

test.runIf(FULL)(
  'a spider that spins while a worker loads it fails its own task, and another task finishes',
  async () => {
    const fleet = await startFleet({ workers: 0 });
    const site = await serve({ '/': '' });
    const spinner =
      writeSpider(`while (process.env.SPIN) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
    export default { name: 'spin', startUrls: ['${site.url}'], routes: { page: { handle() {} } } };`);
    const [bad, good] = await Promise.all([
      fleet.submit(spinner),
      fleet.submit(linkSpider({ name: 'good', startUrls: [site.url] })),
    ]);
    // A healthy process must stay within this too, on a loaded machine.
    await fleet.addWorker(['--stall-timeout', '3s'], { SPIN: '1' });
    expect(await fleet.cli('wait', bad)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/loading, its process was unresponsive/),
    });
    expect(pathsOf(await fleet.finish(good))).toEqual(['/']);
  },
);

test("a deleted task's code is collected, even if it left an interval running", async () => {
  const site = await serve({ '/': '' });
  const spider = writeSpider(`const state = { ticks: 0 };
    setInterval(() => state.ticks++, 10);
    globalThis.watcher = new FinalizationRegistry(console.error);
    globalThis.watcher.register(state, 'the code was collected');
    globalThis.setInterval(globalThis.gc, 300);
    export default { name: 'old', mode: 'static', startUrls: ['${site.url}'],
      routes: { page: { handle: ({ emit }) => emit(state) } } };`);
  await shared.client.delete(await shared.submit(spider, '--wait'));
  await shared.workers[0].logged(/the code was collected/);
});
