import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { linkSpider } from '../../support/files.js';
import { PATIENT, sharedFleet } from '../../support/fleet.js';
import { links, serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';
import { until } from '../../support/until.js';

const fleet = sharedFleet({ workers: 2, workerArgs: ['--concurrency', '4', '--browsers', '0', ...PATIENT] });

/** A task that never runs out of pages, since each leads to another. */
async function busyTask(name: string, pageMs: number, options = {}, concurrency = 50) {
  const pages = Array.from({ length: 100 }, (_, index) => `/${index}`);
  const site = await serve(({ path }) =>
    path === '/' ? links(...pages) : sleep(pageMs, links(`/${Number(path.slice(1)) + pages.length}`)),
  );
  const spider = linkSpider({ name, startUrls: [site.url], politeness: { concurrency, robots: false } });
  const { taskid } = await fleet.client.submit(spider, options);
  onTestFinished(() => fleet.client.delete(taskid));
  await until(() => site.log.length > 10);
  return { taskid, site };
}

const slotTime = async ({ taskid }) => (await fleet.stat(taskid)).stats['slot_time/static_ms'];

/**
 * Waits until the two have had 24 s of slot time, and the first three times as much as the second, within a tenth.
 * A stall is charged to whichever held the slots just then, and the time after it makes up for that.
 */
async function expectThreeToOne(...tasks) {
  const before = await Promise.all(tasks.map(slotTime));
  const error = async () => {
    const [first, second] = (await Promise.all(tasks.map(slotTime))).map((now, at) => now - before[at]);
    return first + second > 24_000 ? Math.abs(first / second / 3 - 1) : Number.POSITIVE_INFINITY;
  };
  await expect.poll(error, { timeout: 45_000, interval: 250 }).toBeLessThan(0.1);
}

test.runIf(FULL)('weights 3 and 1 divide slot time 3:1, whichever has pages ten times slower', async () => {
  const [quick, slow] = await Promise.all([busyTask('quick', 20, { weight: 3 }), busyTask('slow', 200)]);
  await expectThreeToOne(quick, slow);

  await fleet.client.set(quick.taskid, { weight: 1 });
  await fleet.client.set(slow.taskid, { weight: 3 });
  await Promise.all(fleet.workers.map((worker) => worker.logged(/"slow", revision 1/)));
  // The slots change hands first.
  const { length } = slow.site.log;
  await until(() => slow.site.log.length > length + 30);
  await expectThreeToOne(slow, quick);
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
