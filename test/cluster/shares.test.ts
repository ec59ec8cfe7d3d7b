import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { linkSpider } from '../support/files.js';
import { sharedFleet } from '../support/fleet.js';
import { links, serve } from '../support/sites.js';
import { until } from '../support/until.js';

const fleet = sharedFleet({ workers: 2, workerArgs: ['--concurrency', '4', '--browsers', '0'] });

/** A task with far more pages than the test lets it fetch. */
async function busyTask(name: string, pageMs: number, options = {}, concurrency = 50) {
  const pages = Array.from({ length: 5000 }, (_, index) => `/${index}`);
  const site = await serve(({ path }) => (path === '/' ? links(...pages) : sleep(pageMs, 'page')));
  const spider = linkSpider({ name, startUrls: [site.url], politeness: { concurrency, robots: false } });
  const { taskid } = await fleet.client.submit(spider, options);
  onTestFinished(() => fleet.client.delete(taskid));
  await until(() => site.log.length > 10);
  return { taskid, site };
}

const slotTime = async ({ taskid }) => (await fleet.stat(taskid)).stats['slot_time/static_ms'];

/** The first task's slot time over the second's, while the two together get 40 s of it. */
async function ratio(...tasks) {
  const before = await Promise.all(tasks.map(slotTime));
  const [first, second] = await until(async () => {
    const gained = (await Promise.all(tasks.map(slotTime))).map((now, at) => now - before[at]);
    return gained[0] + gained[1] > 40_000 && gained;
  });
  return first / second;
}

test('weights 3 and 1 divide slot time 3:1, whichever has pages ten times slower', async () => {
  const [quick, slow] = await Promise.all([busyTask('quick', 20, { weight: 3 }), busyTask('slow', 200)]);
  expect(Math.abs((await ratio(quick, slow)) / 3 - 1)).toBeLessThan(0.1);

  await fleet.client.set(quick.taskid, { weight: 1 });
  await fleet.client.set(slow.taskid, { weight: 3 });
  await Promise.all(fleet.workers.map((worker) => worker.logged(/"slow", revision 1/)));
  // The slots change hands first.
  const { length } = slow.site.log;
  await until(() => slow.site.log.length > length + 30);
  expect(Math.abs((await ratio(slow, quick)) / 3 - 1)).toBeLessThan(0.1);
});

test('what a heavy task cannot use goes to a light one', async () => {
  await busyTask('held', 50, { weight: 100 }, 1);
  const light = await busyTask('light', 50);
  await until(async () => (await fleet.stat(light.taskid)).inFlight >= 7);
  expect((await fleet.stat(light.taskid)).state).toBe('running');
});

test('a small task gets past a huge one, and a higher priority leaves a lower one nothing', async () => {
  const huge = await busyTask('huge', 100, { weight: 1000 });
  const site = await serve({ '/': 'small' });
  expect(await fleet.finish(await fleet.submit(linkSpider({ name: 'small', startUrls: [site.url] })))).toHaveLength(1);

  const urgent = await busyTask('urgent', 100, { priority: 1 });
  await until(async () => (await fleet.stat(urgent.taskid)).inFlight === 8);
  const [hugeHad, urgentHad] = [huge.site.log.length, urgent.site.log.length];
  await until(() => urgent.site.log.length > urgentHad + 80);
  expect(huge.site.log.length - hugeHad).toBeLessThan(8);
});
