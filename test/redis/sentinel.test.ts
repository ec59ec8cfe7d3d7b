import { pino } from 'pino';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import type { Sentinel } from '../../fixtures/sentinel.js';
import { openRedis } from '../../src/redis/connection.js';
import { replicated } from '../../src/redis/replication.js';
import { cli, expectRefusal, jsonLines, ok, startCli } from '../support/cli.js';
import { startSteadySentinel } from '../support/failovers.js';
import { linkSpider, pathsOf } from '../support/files.js';
import { links, serve } from '../support/sites.js';
import { FULL } from '../support/size.js';
import { until } from '../support/until.js';

const log = pino({ level: 'silent' });
let sentinel: Sentinel;

beforeAll(async () => {
  const args = '--user crawler on >user-secret ~* resetchannels +@all -@dangerous'.split(' ');
  sentinel = await startSteadySentinel({ tls: true, password: 'data-secret', sentinelPassword: 'watch-secret', args });
});
afterAll(() => sentinel?.stop());

async function open() {
  const redis = await openRedis(sentinel.url, log);
  onTestFinished(() => redis.disconnect());
  return redis;
}

test.runIf(FULL)('a submit, a subscription and a worker with few rights all outlive a failover', async () => {
  const env = { CRAWL_CLUSTER_REDIS: sentinel.url.replace(':data-secret', 'crawler:user-secret') };
  const site = await serve(() => links('/a', '/b'));
  const [redis, subscriber] = [await open(), await open()];
  const heard: string[] = [];
  await subscriber.on('message', (_, message) => heard.push(message)).subscribe('news');
  const worker = startCli(['worker', '--processes', '1'], { env });
  await ok(['submit', linkSpider({ name: 'kept' })], { env });
  await worker.logged(/worker ready/);
  // A replica that is slow to confirm gives a no, as it should.
  const kept = (key: string) => redis.set(key, 1).then(() => replicated(redis, key));
  await expect.poll(() => kept('written')).toBe(true);

  await redis.set('written', 2);
  await sentinel.failover();
  await redis.lpush('kept:start_urls', `${site.url}/a`);
  expect(await replicated(redis, 'written'), 'the master changed after the write').toBe(false);
  expect(await replicated(redis, 'written'), 'it was not written again').toBe(false);
  await redis.set('written', 2);
  await redis.set('new', 1);
  await expect
    .poll(async () => [await replicated(redis, 'written'), await replicated(redis, 'new')])
    .toEqual([true, true]);

  expect(pathsOf(jsonLines((await ok(['items', '1', '--follow'], { env })).stdout))).toEqual(['/a', '/b']);
  await until(async () => (await redis.publish('news', 'back')) && heard.length);
  expect(worker.output.stderr).not.toMatch(/-secret/);
});

test.each([
  ['data-secret', 'wrong-secret', /WRONGPASS.*put the right password/],
  ['watch-secret', 'wrong-secret', /WRONGPASS.*sentinels' own password/],
  ['/crawl?', '/other?', /know no master "other"/],
  [/&ca=[^&]*/, '', /self.signed certificate.*ca=FILE/],
  [/&ca=/, '&ca=missing', /can't read the Redis URL's ca file/],
])('with %s replaced by "%s", the error gives the cause and no password', async (right, wrong, message) => {
  const error = await openRedis(sentinel.url.replace(right, wrong), log).catch(String);
  expect(error).toMatch(message);
  expect(error).not.toMatch(/-secret|\n/);
});

test('a command ends with one line when no sentinel is up', async () => {
  const result = await cli(['stat', '--redis', 'redis+sentinel://127.0.0.1:1/crawl']);
  expectRefusal(result, 1, /ECONNREFUSED/);
});
