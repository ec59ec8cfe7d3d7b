import { expect, test } from 'vitest';
import { jobFile, linkSpider, pathsOf } from '../../support/files.js';
import { PATIENT, sharedFleet } from '../../support/fleet.js';
import { links, serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';
import { gate, grace, until } from '../../support/until.js';

const fleet = sharedFleet({ workers: 3, workerArgs: PATIENT });

test('three workers fire a schedule once each time it is due, and each run fetches only what is new', async () => {
  const site = await serve(({ path }) => (path === '/list' ? links('/old', `/new/${site.count('/list')}`) : 'page'));
  const before = Date.now();
  const spider = linkSpider({ name: 'ticking', startUrls: [`${site.url}/list`] });
  const { taskid } = await fleet.client.submit(spider, { everyMs: 1000, keepMs: 0 });
  expect(await fleet.json('schedules')).toMatchObject([{ taskid, name: 'ticking', everyMs: 1000 }]);
  await until(() => site.count('/list') >= 5);
  // A busy machine may miss a due time, but never adds one.
  expect((await fleet.stat(taskid)).run).toBeLessThanOrEqual(1 + (Date.now() - before) / 1000);
  expect(pathsOf(await fleet.items(taskid)).filter((path) => path === '/old')).toHaveLength(1);
  await fleet.ok('schedule', taskid, '--remove');
  expect(await fleet.client.schedules()).toEqual([]);
});

test.runIf(FULL)('the due times that a long run misses start one run, after it', async () => {
  const hold = gate();
  const site = await serve(hold.page('done'));
  const job = jobFile(`{ name: 'long', async run({ emit, run }) { await fetch('${site.url}'); emit({ run }); } }`);
  const { taskid } = await fleet.client.submit(job);
  await until(() => site.log.length);
  // Three seconds in a row, and then none for a minute.
  const last = await until(async () => {
    const second = Math.floor(Date.now() / 1000);
    const times = [1, 2, 3].map((ahead) => (second + ahead) * 1000);
    const cron = `${times.map((time) => (time / 1000) % 60)} * * * * *`;
    const { next } = await fleet.client.schedule(taskid, { cron, timeZone: 'Asia/Tokyo' });
    // Otherwise the first went by before the schedule was made.
    return Date.parse(next) === times[0] && times[2];
  });
  await until(() => Date.now() > last + 100);
  expect(site.log).toHaveLength(1);
  hold.open();
  await until(async () => (await fleet.items(taskid)).length === 2);
  await grace(1000);
  expect(await fleet.items(taskid)).toEqual([{ run: 1 }, { run: 2 }]);
  await fleet.client.cancel(taskid);
  expect(await fleet.client.schedules()).toEqual([]);
});
