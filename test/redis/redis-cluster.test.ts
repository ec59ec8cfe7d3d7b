import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { pino } from 'pino';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../fixtures/ports.js';
import type { RedisCluster } from '../../fixtures/redis-cluster.js';
import { openRedis } from '../../src/redis/connection.js';
import { replicated } from '../../src/redis/replication.js';
import { jsonLines, ok, startCli } from '../support/cli.js';
import { startSteadyCluster } from '../support/failovers.js';
import { linkSpider, pathsOf } from '../support/files.js';
import { links, serve } from '../support/sites.js';
import { FULL } from '../support/size.js';
import { gate, grace, until } from '../support/until.js';

const log = pino({ level: 'silent' });
let cluster: RedisCluster;

beforeAll(async () => {
  const args = '--user crawler on >user-secret ~* resetchannels +@all -@admin'.split(' ');
  cluster = await startSteadyCluster({ tls: true, password: 'data-secret', args });
});
afterAll(() => cluster?.stop());

async function open() {
  const redis = await openRedis(cluster.url, log);
  onTestFinished(() => redis.disconnect());
  return redis;
}

function pushWithRedisCli(key: string, url: string) {
  const { cert, key: privateKey } = cluster.files;
  const tls = ['--tls', '--cacert', cert, '--cert', cert, '--key', privateKey];
  const node = ['-h', '127.0.0.1', '-p', String(cluster.nodes[0].port), '-a', 'data-secret'];
  return promisify(execFile)('redis-cli', ['-c', ...node, ...tls, 'lpush', key, url]);
}

test.runIf(FULL)(
  'a task of four partitions is crawled through a migration and a failover, rerun and deleted',
  async () => {
    const env = { CRAWL_CLUSTER_REDIS: cluster.url.replace(':data-secret', 'crawler:user-secret') };
    const run = async (...args: string[]) => (await ok(args, { env })).stdout;
    const paths = Array.from({ length: 20 }, (_, index) => `/page/${index}`);
    const held = gate();
    const site = await serve(held.page(links(...paths)));
    const [redis, subscriber] = [await open(), await open()];
    const keys = async (pattern: string) =>
      (await Promise.all(cluster.nodes.map((node) => cluster.ask<string[]>(node, 'KEYS', pattern)))).flat();
    const heard: string[] = [];
    await subscriber.on('message', (_, message) => heard.push(message)).subscribe('news');
    const worker = startCli(['worker', '--processes', '1'], { env });
    await run('submit', linkSpider({ name: 'spread', partitions: 4, cache: true }));
    await pushWithRedisCli('spread:start_urls', site.url + paths[0]);
    await until(() => site.log.length);

    const [state] = await keys('*{t1*state');
    await cluster.migrateSlot(state, () => {
      held.open();
      return grace(300);
    });
    await redis.exists(state);
    await replicated(redis, state);
    await cluster.failover(state);
    expect(await replicated(redis, state), 'the master has changed').toBe(false);
    // The last moments before a failover may be lost and done again, so an item may be read twice.
    expect(new Set(pathsOf(jsonLines(await run('items', '1', '--follow'))))).toEqual(new Set(paths));
    await until(async () => (await redis.publish('news', 'back')) >= 0 && heard.length);

    await run('rerun', '1', '--wait');
    expect(JSON.parse(await run('cache', 'clear', '--json'))).toEqual({ cleared: paths.length });
    await run('delete', '1');
    await until(async () => (await keys('*{t1*')).length === 0);
    expect(worker.output.stderr).not.toMatch(/-secret|CROSSSLOT|TRYAGAIN|MOVED|CLUSTERDOWN/);
  },
);

test('a dead node in the URL does not stop a submission', async () => {
  const url = cluster.url.replace('@', `@127.0.0.1:${await freePort()},`);
  const { stdout } = await ok(['submit', linkSpider({ name: 'despite' }), '--redis', url, '--json']);
  expect(JSON.parse(stdout)).toMatchObject({ name: 'despite' });
});

test('a plain URL that names a Cluster node is told what to write', async () => {
  const plain = cluster.url.replace('+cluster', '').replace(/,[^?]*/, '');
  await expect(openRedis(plain, log)).rejects.toThrow(/node of a Redis Cluster.*redis\+cluster:/);
});

test('a wrong password is named as the cause', async () => {
  await expect(openRedis(cluster.url.replace('data-', 'wrong-'), log)).rejects.toThrow(/:\*\*\*@.*WRONGPASS/);
});
