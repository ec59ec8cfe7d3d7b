import { expect, test } from 'vitest';
import { linkSpider, pathsOf, spiderFile } from '../../support/files.js';
import { startFleet } from '../../support/fleet.js';
import { isChromium, processTree, signalTree, stillAlive } from '../../support/processes.js';
import { serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';
import { gate, until } from '../../support/until.js';

test('a worker is one row of the fleet, and a signal to all its processes counts once', async () => {
  const fleet = await startFleet({
    workerArgs: ['--processes', '2', '--browsers', '1', '--concurrency', '5', '--name', 'ada'],
  });
  const [worker] = fleet.workers;
  const page = gate();
  const site = await serve({ '/': page.page('') });
  const id = await fleet.submit(linkSpider({ name: 'held', startUrls: [site.url] }));
  await until(() => site.count('/'));
  // A process that has stalled is left out until its next heartbeat.
  const [row, ...others] = await until(async () => {
    const rows = await fleet.json('workers');
    return rows.reduce((sum, { processes }) => sum + processes, 0) >= 2 && rows;
  });
  expect(others).toEqual([]);
  expect(row).toMatchObject({ name: 'ada', processes: 2, browsers: 1, concurrency: 5, load: expect.any(Number) });
  expect(row.memoryBytes).toBeGreaterThan(2 ** 25);

  signalTree(worker.pid, 'SIGINT');
  await worker.logged(/stopping/);
  page.open();
  const { code, stderr } = await worker.done;
  expect([code, stderr.match(/worker ready/g)?.length]).toEqual([0, 1]);
  expect(pathsOf(await fleet.items(id))).toEqual(['/']);
});

test('kill -9 of the supervisor leaves neither a spinning child nor its Chromium', async () => {
  const fleet = await startFleet();
  const site = await serve({ '/': '<p>' });
  const handle = `handle() { console.error('spinning'); for (;;); }`;
  await fleet.submit(spiderFile(`{ name: 'spin', startUrls: ['${site.url}'], routes: { page: { ${handle} } } }`));
  const [worker] = fleet.workers;
  await worker.logged(/spinning/);
  const tree = processTree(worker.pid);
  expect(tree.some(isChromium)).toBe(true);
  await worker.stop('SIGKILL');
  await expect.poll(() => stillAlive(tree)).toEqual([]);
});

test.runIf(FULL)('a frozen Redis spends no retry, and a store of a newer format then stops the worker', async () => {
  const fleet = await startFleet();
  const site = await serve({ '/': '' });
  // The worker itself times the outage, so that no stall can make it miss it.
  const { pid } = fleet.server.process;
  const handle = `handle({ emit }) {
    if (globalThis.frozen) return emit({ path: '/' });
    globalThis.frozen = process.kill(${pid}, 'SIGSTOP');
    setTimeout(() => setTimeout(() => process.kill(${pid}, 'SIGCONT'), 1500), 500);
    throw new Error('no answer');
  }`;
  const id = await fleet.submit(
    spiderFile(
      `{ name: 'outage', mode: 'static', retries: 0, startUrls: ['${site.url}'], routes: { page: { ${handle} } } }`,
    ),
  );
  expect(pathsOf(await fleet.finish(id))).toEqual(['/']);
  expect(site.count('/')).toBeGreaterThan(1);

  await fleet.redis.set('cc:{cluster}:format', 99);
  expect(await fleet.workers[0].done).toMatchObject({ code: 1, stderr: expect.stringContaining('store format 99') });
});

test('--exit-when-idle waits for a pushed URL and its delayed retry', async () => {
  const fleet = await startFleet({ workers: 0 });
  const site = await serve({ '/': '' });
  const handle = `handle({ emit }) { if (!globalThis.tried) throw new Error((globalThis.tried = 'again')); emit({ path: '/' }); }`;
  const id = await fleet.submit(spiderFile(`{ name: 'idle', mode: 'static', routes: { page: { ${handle} } } }`));
  await fleet.redis.lpush('idle:start_urls', site.url);
  const worker = await fleet.addWorker(['--exit-when-idle', '0']);
  expect(await worker.done).toMatchObject({ code: 0 });
  expect(pathsOf(await fleet.items(id))).toEqual(['/']);
});
