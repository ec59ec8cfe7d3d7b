import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { startMysql } from '../../../fixtures/mysql.js';
import { cli, jsonLines, ok } from '../../support/cli.js';
import { jobFile, spiderFile, tempFolder, writeSpider } from '../../support/files.js';
import { PATIENT, startFleet } from '../../support/fleet.js';
import { links, serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';
import { gate, until } from '../../support/until.js';

const range = (length) => Array.from({ length }, (_, index) => index);

test('a sink that is down holds up no other, slows the crawl past its bound, and then gets everything', async () => {
  const folder = tempFolder();
  const site = await serve(({ path }) => (path === '/' ? links(...range(12).map((n) => `/${n}`)) : 'page'));
  const spider = spiderFile(`{
    name: 'own', mode: 'static', startUrls: ['${site.url}/'], maxBacklog: 3, politeness: { concurrency: 1 },
    sinks: ['good', 'bad'].map((name) => ({
      name,
      async write(items) {
        const fs = await import('node:fs');
        if (name === 'bad' && !fs.existsSync('${folder}/up')) throw new Error('no route to redis://u:pw@db');
        const refused = items.filter(({ data }) => name === 'bad' && data.path === '/3' && !fs.existsSync('${folder}/fixed'));
        for (const item of items) if (!refused.includes(item)) fs.appendFileSync('${folder}/' + name, item.json + '\\n');
        return { refused: refused.map(({ id }) => ({ id, error: 'too odd' })) };
      },
    })),
    routes: { page: { handle({ request, emit, follow }) { emit({ path: new URL(request.url).pathname }); follow('a'); } } },
  }`);
  const written = (name) => (existsSync(join(folder, name)) ? jsonLines(readFileSync(join(folder, name), 'utf8')) : []);
  const fleet = await startFleet({ workerArgs: PATIENT });
  const id = await fleet.submit(spider);
  await expect
    .poll(async () => (await fleet.stat(id)).sinks)
    .toEqual([
      { name: 'bad', backlog: 3, error: 'no route to redis://u:***@db' },
      { name: 'good', backlog: 0 },
    ]);
  expect([written('good').length, site.paths().length]).toEqual([3, 3]);

  writeFileSync(join(folder, 'up'), '');
  expect(await fleet.finish(id)).toEqual([]);
  expect([written('good').length, written('bad').length]).toEqual([13, 12]);
  expect(await fleet.failed(id)).toMatchObject([{ sink: 'bad', error: 'too odd', item: { path: '/3' } }]);

  writeFileSync(join(folder, 'fixed'), '');
  await fleet.ok('retry', id, '--wait');
  expect([written('good').length, written('bad').length, await fleet.failed(id)]).toEqual([13, 13, []]);
});

test.runIf(FULL)("a sink's items wait for its batch size or its time, and not past the run's end", async () => {
  const file = join(tempFolder(), 'batches');
  const held = range(3).map(gate);
  const site = await serve(Object.fromEntries(held.map(({ page }, n) => [`/${n}`, page(links(`/${n + 1}`))])));
  const spider = (batchWaitMs) =>
    spiderFile(`{ name: 'batched', mode: 'static', startUrls: ['${site.url}/0'], maxPages: 3, politeness: { robots: false },
      sinks: [{ batchSize: 2500, batchWaitMs: ${batchWaitMs},
        write: async (items) => (await import('node:fs')).appendFileSync('${file}', items.length + '\\n') }],
      routes: { page: { handle({ emit, follow }) { for (let n = 0; n < 1500; n++) emit({ n }); follow('a'); } } } }`);
  const batches = () => (existsSync(file) ? jsonLines(readFileSync(file, 'utf8')) : []);
  const fleet = await startFleet({ workerArgs: PATIENT });
  const id = await fleet.enter(spider(3_600_000));
  held[0].open();
  await expect.poll(async () => (await fleet.stat(id)).sinks).toMatchObject([{ backlog: 1500 }]);
  held[1].open();
  await expect.poll(batches).toEqual([2500]);
  await fleet.client.update(id, spider(200));
  await expect.poll(batches).toEqual([2500, 500]);
  await fleet.client.update(id, spider(3_600_000));
  held[2].open();
  await fleet.finish(id);
  expect(batches()).toEqual([2500, 500, 1500]);
  await expect(fleet.enter(spider('"soon"'))).rejects.toThrow(/sinks.*batchWaitMs/);
});

test('keepItems keeps items beside a sink for as long as the spider has it', async () => {
  const job = (keepItems) =>
    jobFile(
      `{ name: 'kept', keepItems: ${keepItems}, sinks: [{ write() {} }], run: ({ emit, run }) => emit({ run }) }`,
    );
  const fleet = await startFleet({ workerArgs: PATIENT });
  const id = await fleet.enter(job(true));
  expect(await fleet.finish(id)).toEqual([{ run: 1 }]);
  const file = join(tempFolder(), 'items.csv');
  await fleet.ok('items', id, '-o', file);
  expect(readFileSync(file, 'utf8')).toBe('run\r\n1\r\n');
  const rerunWith = async (keepItems) => {
    await fleet.client.update(id, job(keepItems));
    await fleet.client.rerun(id);
    return fleet.finish(id);
  };
  expect(await rerunWith(false)).toEqual([]);
  expect(await rerunWith(true)).toEqual([{ run: 3 }]);
  await expect(fleet.ok('items', id, '-o', file)).rejects.toThrow(/took 2 of its items/);
});

test.runIf(FULL)(
  '20,000 items reach MySQL once each, with and without a key, through five kills and an outage of MySQL',
  async () => {
    const db = await startMysql();
    onTestFinished(() => db.stop());
    // The pages come in six stages, so that the crawl can't run ahead of the faults.
    const stages = range(6).map(gate);
    const site = await serve(({ path }) =>
      path === '/'
        ? links(...range(400).map((n) => `/${n}`))
        : stages[Math.floor(Number(path.slice(1)) / 70)]?.page('page')(),
    );
    const spider = writeSpider(`import { defineSpider, mysql } from 'crawl-cluster';
    const url = '${db.url.replace(/(:\d+).*/, '$1')}/chaos';
    export default defineSpider({
      name: 'many', mode: 'static', startUrls: ['${site.url}/'], politeness: { concurrency: 100 },
      sinks: [mysql({ url, table: 'plain' }), mysql({ url, table: 'keyed', key: ['n'] })],
      routes: {
        home: { match: '/', handle: ({ follow }) => follow('a') },
        page: { async handle({ request, emit }) {
          await new Promise((resolve) => setTimeout(resolve, 30));
          const page = Number(new URL(request.url).pathname.slice(1));
          for (let n = 0; n < 50; n++) emit({ n: page * 50 + n, text: 'row ' + n });
        } },
      },
    });`);
    const fleet = await startFleet({ workers: 2, workerArgs: ['--lease', '3s', '--concurrency', '2'] });
    const id = await fleet.submit(spider);
    let outage: Promise<void> | undefined;
    for (const kill of range(5)) {
      stages[kill].open();
      await until(() => site.count(`/${70 * kill + 35}`));
      await fleet.workers[kill].kill();
      if (kill === 2) {
        await db.halt();
        outage = sleep(FULL ? 10_000 : 0);
      }
      if (kill < 4) await fleet.addWorker();
    }
    stages[5].open();
    await expect.poll(async () => (await fleet.stat(id)).sinks.filter(({ error }) => error)).toHaveLength(2);
    const refused = await fleet.cli('submit', spider);
    expect([refused.code, refused.stderr]).toEqual([1, expect.stringMatching(/sink "mysql.*MySQL/)]);
    await outage;
    await db.resume();
    await fleet.finish(id);
    for (const table of ['plain', 'keyed']) {
      const [counts] = await db.query(`SELECT COUNT(*) AS total, COUNT(DISTINCT n) AS different FROM chaos.${table}`);
      expect([Number(counts.total), Number(counts.different)]).toEqual([20_000, 20_000]);
    }
    expect((await fleet.stat(id)).stats['mysql/rows/chaos.plain']).toBe(20_000);

    // Items that name their own destination, in two separate runs of the same spider.
    const { hostname: host, port, username: user, password } = new URL(db.url);
    const to = { host, port: Number(port), user, passwd: decodeURIComponent(password) };
    const own = spiderFile(`{ name: 'own', mode: 'static', startUrls: ['${site.url}/1'],
    routes: { page: { handle: ({ emit }) => emit({ a: 1, __mysql__: ${JSON.stringify(to)} }) } } }`);
    expect(jsonLines((await ok(['run', own])).stdout)).toEqual([{ a: 1 }]);
    expect(JSON.stringify(await cli(['run', own, '--log-level', 'debug']))).not.toContain(to.passwd);
    expect(await db.query('SELECT a FROM crawl_cluster.own_local')).toHaveLength(2);
  },
  240_000,
);
