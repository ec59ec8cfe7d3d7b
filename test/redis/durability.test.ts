import { expect, test } from 'vitest';
import { refuseEviction } from '../../src/redis/durability.js';
import { RdbSaver } from '../../src/redis/rdb-saver.js';
import { cli, expectRefusal } from '../support/cli.js';
import { jobFile } from '../support/files.js';
import { startFleet } from '../support/fleet.js';
import { FULL } from '../support/size.js';
import { until } from '../support/until.js';
import { openLogged, serveRedis, without } from './support.js';

const STOCK = ['--save', '3600 1'];
const evicting = (policy: string) => ['--maxmemory', '1gb', '--maxmemory-policy', policy];
const job = () => jobFile(`{ name: 'saved', run: ({ emit }) => emit({ n: 1 }) }`);
const open = async (args: string[]) => (await openLogged((await serveRedis(args)).url)).redis;
const snapshotsAsked = async (redis) =>
  Number(/cmdstat_bgsave:calls=(\d+)/.exec(await redis.info('commandstats'))?.[1] ?? 0);

test('a stock Redis that is killed keeps a task that was just submitted, and a run that has just ended', async () => {
  const fleet = await startFleet({ workers: 0, redisArgs: STOCK });
  fleet.redis.on('error', () => {});
  await fleet.ok('submit', job());
  await fleet.server.restart();
  const worker = await fleet.addWorker(['--browsers', '0']);
  await fleet.ok('wait', 1);
  await worker.kill();
  await fleet.server.restart();
  expect(await fleet.items(1)).toEqual([{ n: 1 }]);
});

test.runIf(FULL)('a worker has a run saved that nobody waits for', async () => {
  const fleet = await startFleet({ workers: 0, redisArgs: STOCK });
  fleet.redis.on('error', () => {});
  await fleet.ok('submit', job());
  const worker = await fleet.addWorker(['--browsers', '0']);
  // A task leaves the active list only after the step in which its worker saw the end.
  await until(async () => (await fleet.redis.zcard('cc:{cluster}:active')) === 0);
  await worker.stop();
  await fleet.server.restart();
  expect(await fleet.items(1)).toEqual([{ n: 1 }]);
});

test('many requests of several processes cost at most a snapshot a second, and a large store gets fewer', async () => {
  const redis = await open(STOCK);
  const savers = Array.from({ length: 4 }, () => new RdbSaver(redis));
  const before = await redis.lastsave();
  for (let n = 0; n < 200; n++) {
    await redis.set('n', n);
    savers[n % savers.length].request();
  }
  await until(() => savers.every(({ pending }) => !pending));
  expect(await redis.info('persistence')).toContain('rdb_changes_since_last_save:0');
  const forks = async () => Number(/total_forks:(\d+)/.exec(await redis.info('stats'))?.[1]);
  const taken = await forks();
  expect(taken).toBeLessThanOrEqual((await redis.lastsave()) - before);

  await redis.setrange('large', 400 * 2 ** 20, 'x');
  savers[0].request();
  await until(() => !savers[0].pending);
  expect(await forks()).toBe(taken);
});

test.each([
  ['has an append-only file', [...STOCK, '--appendonly', 'yes']],
  ['is told to keep nothing on disk', []],
  ['hides BGSAVE and CONFIG', [...STOCK, ...without('BGSAVE CONFIG')]],
])('no snapshot is taken of a Redis that %s', async (_, args) => {
  const redis = await open(args);
  await redis.set('n', 1);
  const saver = new RdbSaver(redis);
  saver.request();
  await until(() => !saver.pending);
  expect(await snapshotsAsked(redis)).toBe(0);
});

test('a Redis that may evict a task takes no new one and no worker, and can still be read', async () => {
  const fleet = await startFleet({ workers: 0, redisArgs: STOCK });
  const id = await fleet.submit(job());
  await fleet.redis.config('SET', 'maxmemory', '1gb');
  await fleet.redis.config('SET', 'maxmemory-policy', 'allkeys-lru');
  const cause = /maxmemory-policy allkeys-lru.*set that to noeviction/;
  const [submit, deploy, worker] = await Promise.all([
    fleet.cli('submit', job()),
    fleet.cli('deploy', job()),
    fleet.cli('worker', '--processes', 1),
  ]);
  for (const result of [submit, deploy, worker]) expectRefusal(result, 1, cause);
  expect((await fleet.client.list()).map(({ taskid }) => taskid)).toEqual([id]);
});

test.each([
  [evicting('allkeys-random'), true],
  [[...evicting('allkeys-lfu'), ...without('CONFIG')], true],
  [[...evicting('allkeys-lfu'), '--user', 'default', 'on', 'nopass', '~*', '+@all', '-info'], true],
  [evicting('volatile-lru'), false],
  [['--maxmemory-policy', 'allkeys-lru'], false],
])('a Redis started with %j is refused: %s', async (args, isRefused) => {
  expect(
    await refuseEviction(await open(args)).then(
      () => false,
      ({ message }) => /would evict/.test(message),
    ),
  ).toBe(isRefused);
});

test('a Redis that refuses TIME in a script is named as such, with no Lua error', async () => {
  const env = { CRAWL_CLUSTER_REDIS: (await serveRedis(without('TIME'))).url };
  const commands = [
    ['submit', job()],
    ['stat'],
    ['worker', '--processes', '1'],
    ['doctor', '--browser-path', '/no/chromium'],
  ];
  const results = await Promise.all(commands.map((args) => cli(args, { env })));
  for (const result of results.slice(0, -1)) expectRefusal(result, 1, /refuses TIME in a script/);
  expect(results.at(-1).stdout).toMatch(/broken +redis .*refuses TIME in a script/);
  expect(results.at(-1).stdout).not.toMatch(/user_script|workers/);
});
