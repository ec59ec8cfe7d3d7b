import { expect, test } from 'vitest';
import { latestTrigger, nextTrigger, scheduleOf } from '../../../src/cluster/scheduling/schedule.js';
import { jobFile, linkSpider, pathsOf } from '../../support/files.js';
import { PATIENT, sharedFleet } from '../../support/fleet.js';
import { links, serve } from '../../support/sites.js';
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

test('the due times that a long run misses start one run, after it', async () => {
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

test('a cron expression keeps its local time when the clocks change, and an interval does not drift', () => {
  const schedule = scheduleOf({ cron: '30 6 * * *', timeZone: 'Europe/Berlin' });
  const after = (time: string) => new Date(nextTrigger(schedule, Date.parse(time))).toISOString();
  expect(after('2027-03-27T00:00Z')).toBe('2027-03-27T05:30:00.000Z');
  expect(after('2027-03-27T05:30Z')).toBe('2027-03-28T04:30:00.000Z');
  expect(nextTrigger({ everyMs: 1000 }, 8300, 5000)).toBe(9000);
});

test.each([
  ['30 2,14 * * *', '2027-03-27T23:00Z', ['01:00', '12:30']],
  ['30 2,14 * * *', '2027-10-30T23:00Z', ['00:30', '13:30']],
  ['30 2,14 * * *', '2027-10-31T01:10Z', ['13:30']],
  ['30 2 * * *', '2027-10-31T01:10Z', ['01:30 next day']],
  ['0,30 2 * * *', '2027-10-30T23:00Z', ['00:00', '00:30', '01:00 next day']],
  ['30 1-3 * * *', '2027-10-30T23:45Z', ['00:30', '02:30']],
  ['30 * * * *', '2027-10-30T23:45Z', ['00:30', '01:30', '02:30']],
])('"%s" in Berlin after %s, as the clocks change, fires at %j UTC', (cron, from, times) => {
  let now = Date.parse(from);
  const fired = times.map(() => {
    now = nextTrigger({ cron, timeZone: 'Europe/Berlin' }, now);
    return new Date(now).toISOString().slice(11, 16) + (new Date(now).getUTCDate() === 1 ? ' next day' : '');
  });
  expect(fired).toEqual(times);
});

test('due times that were missed count as the latest of them', () => {
  expect(latestTrigger({ everyMs: 1000 }, 8300, 5000)).toBe(8000);
  const daily = { cron: '0 6 * * *', timeZone: 'UTC' };
  const at = (time: string) => Date.parse(`2027-01-${time}Z`);
  expect(latestTrigger(daily, at('02T05:00'), at('01T06:00'))).toBe(at('01T06:00'));
  expect(latestTrigger(daily, at('09T06:00'), at('01T06:00'))).toBe(at('09T06:00'));
  expect(latestTrigger(daily, at('09T05:59:59.900'), at('01T06:00'))).toBe(at('08T06:00'));
});

test.each([
  [{ cron: '61 * * * *' }, /not a valid cron expression/],
  [{ cron: 'daily' }, /not a valid cron expression/],
  [{ cron: '0 0 31 2 *' }, /never fire/],
  [{ cron: '0 0 * * *', timeZone: 'Mars/Olympus' }, /not a known time zone/],
  [{ everyMs: 5000, timeZone: 'UTC' }, /only applies to a cron/],
])('the schedule %j is refused', (options, message) => {
  expect(() => scheduleOf(options)).toThrow(message);
});
