import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type MysqlServer, startMysql } from '../../fixtures/mysql.js';
import { range } from '../../fixtures/released/shop.js';
import { loadStores, movedTo, readStores, writeFiles } from '../../fixtures/released/stores.js';
import { ROOT } from '../../scripts/project.mjs';
import { jsonLines, ok, startCli } from '../support/cli.js';
import { tempFolder, writeSpider } from '../support/files.js';
import { sharedRedis } from '../support/redis.js';
import { links, serve } from '../support/sites.js';
import { FULL } from '../support/size.js';
import { redisUrl, UPGRADE_MS } from './restore.js';

// Only the built command line is used here, so that these tests outlive any change to the source.
// fixtures/released/record/failover.ts says what the stores hold.
const FIXTURES = join(ROOT, 'fixtures', 'released');
const SOURCE = readFileSync(join(FIXTURES, 'spider.ts'), 'utf8');

const redis = sharedRedis();
let db: MysqlServer;
beforeAll(async () => {
  db = await startMysql();
});
afterAll(() => db?.stop());

const sorted = (items: { n?: number }[]) => items.map(({ n }) => Number(n)).sort((a, b) => a - b);
const spiderWith = (sinks: string) => writeSpider(SOURCE.replace('[ahead, behind,', `[${sinks},`));

async function restore(version: string, kind: string) {
  const stores = movedTo(Date.now() - UPGRADE_MS, readStores(version, kind));
  await redis.flushall();
  for (const name of ['ahead', 'behind']) await db.query(`DROP DATABASE IF EXISTS ${name}`);
  await loadStores(stores, redis, db.url);
  const folder = tempFolder();
  writeFiles(stores, folder, folder);
  const shop = { products: 30, more: [] as string[] };
  const site = await serve(({ path }) =>
    path === '/list'
      ? links(...range(1, shop.products).map((n) => `/${n}`), ...shop.more)
      : `<h1>${path.slice(1)}</h1>`,
  );
  const env = { CRAWL_CLUSTER_REDIS: redisUrl(redis), SITE: site.url, AHEAD_MYSQL: db.url, BEHIND_MYSQL: db.url };
  return {
    shop,
    folder,
    fetched: () => [...new Set(site.paths())].sort(),
    command: async (...args: string[]) => (await ok(args, { env })).stdout,
    startWorker: () => startCli(['worker', '--processes', '1'], { env }),
  };
}

async function expectEachOnce(last: number, databases = ['ahead', 'behind']): Promise<void> {
  for (const name of databases) {
    expect(sorted(await db.query(`SELECT n FROM ${name}.products`)), name).toEqual(range(1, last));
    expect(await db.query(`SELECT item FROM ${name}._crawl_cluster_delivered`), name).toHaveLength(last);
  }
  expect(sorted(jsonLines((await redis.lrange('released:items', 0, -1)).join('\n')))).toEqual(range(1, last));
}

const pathsTo = (last: number) => [...range(21, last).map((n) => `/${n}`), '/list'];

describe.each(['0.1.0', '0.2.0'])('what release %s stored in the middle of a crawl', (version) => {
  test('a task finishes with each item once in each sink, and keeps its schedule and its Bloom filter', async () => {
    const { shop, fetched, command, startWorker } = await restore(version, 'cluster');
    expect(JSON.parse(await command('stat', '1', '--json'))).toMatchObject({
      state: 'running',
      schedule: { everyMs: 86_400_000 },
      filters: [{ capacity: 200, count: 20 }],
      sinks: [{ backlog: 0 }, { backlog: 10 }, { backlog: 0 }],
    });
    startWorker();
    await command('wait', '1');
    await expectEachOnce(30);

    shop.products = 32;
    await command('rerun', '1', '--wait');
    await expectEachOnce(32);
    expect(fetched()).toEqual(pathsTo(32));
  });

  test.runIf(FULL)('a task and a --state folder go on telling pages apart by their tracking parameters', async () => {
    const task = await restore(version, 'cluster');
    task.shop.more.push('/1?utm_source=a');
    const worker = task.startWorker();
    await task.command('wait', '1');
    await task.command('submit', spiderWith('ahead, behind'), '--update', '1');
    await task.command('rerun', '1', '--wait');
    await worker.kill();
    // The release fetched /1 itself, and its spider sends no query.
    expect(task.fetched()).toContain('/1');

    const { shop, folder, fetched, command } = await restore(version, 'state-folder');
    shop.more.push('/1?utm_source=a');
    for (const _ of ['carried on', 'next']) await command('run', spiderWith('ahead, behind'), '--state', folder);
    expect(fetched()).toContain('/1');
  });

  test('a --state folder finishes with each item once in each sink, and keeps its filter', async () => {
    const { shop, folder, fetched, command } = await restore(version, 'state-folder');
    const args = ['run', spiderWith('ahead, behind'), '--state', folder];
    expect(sorted(jsonLines(await command(...args)))).toEqual(range(21, 30));
    await expectEachOnce(30);

    shop.products = 32;
    expect(sorted(jsonLines(await command(...args)))).toEqual([31, 32]);
    await expectEachOnce(32);
    expect(fetched()).toEqual(pathsTo(32));
  });
});

describe('release 0.1.0, which knew sinks by their position and had no ignoreParams', () => {
  const version = '0.1.0';

  test('neither a task nor a state folder takes ignoreParams, which would change its fingerprints', async () => {
    const spider = writeSpider(SOURCE.replace('routes: {', "ignoreParams: ['sid'], routes: {"));
    const { folder, command } = await restore(version, 'state-folder');
    await expect(command('run', spider, '--state', folder)).rejects.toThrow(/can't change its ignoreParams/);
    await restore(version, 'cluster');
    await expect(command('submit', spider, '--update', '1')).rejects.toThrow(/can't change its ignoreParams/);
  });

  test.each([
    ['behind, ahead', ['ahead', 'behind']],
    ['behind', ['behind']],
  ])('sinks keep their places when the first command is an update to [%s]', async (sinks, databases) => {
    const { command, startWorker } = await restore(version, 'cluster');
    await command('submit', spiderWith(sinks), '--update', '1');
    startWorker();
    await command('wait', '1');
    await expectEachOnce(30, databases);
  });

  test.each([
    ['behind, ahead', ['ahead', 'behind']],
    ['behind', ['behind']],
  ])('no item is lost when the first run on a --state folder has the sinks [%s]', async (sinks, databases) => {
    const { folder, command } = await restore(version, 'state-folder');
    await command('run', spiderWith(sinks), '--state', folder);
    await expectEachOnce(30, databases);
  });
});
