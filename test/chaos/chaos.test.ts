// `npm run chaos` runs this in full. `npm test` runs a short form, on Cluster alone.
import { expect, onTestFinished, test } from 'vitest';
import { startMysql } from '../../fixtures/mysql.js';
import { startRedis } from '../../fixtures/redis.js';
import { jsonLines, ok } from '../support/cli.js';
import { startSteadyCluster, startSteadySentinel } from '../support/failovers.js';
import { tempFolder, writeSpider } from '../support/files.js';
import { links, serve } from '../support/sites.js';
import { FULL } from '../support/size.js';
import { type Fault, startFaultyWorkers } from './faults.js';

const PAGES = FULL ? 17_000 : 900;
const FAULTS = FULL ? 34 : 5;
const FAN_OUT = 6;
const RENDERED_EVERY = FULL ? 100 : 30;

const partitionKey = (index: number) => `cc:{t1.${index % 4}}:1:state`;

const STORES = {
  async 'one Redis'() {
    const store = await startRedis(['--appendonly', 'yes']);
    return { store, faults: { 'restart Redis': () => store.restart() } };
  },
  async Sentinel() {
    const store = await startSteadySentinel();
    return { store, faults: { 'fail over a master': () => store.failover() } };
  },
  async Cluster() {
    const store = await startSteadyCluster();
    let turn = 0;
    const faults = {
      'migrate a slot': () => store.migrateSlot(partitionKey(turn++)),
      'fail over a master': () => store.failover(partitionKey(turn++)),
    };
    return { store, faults };
  },
};

/** A tree in which each page has one parent, so that a lost link loses its whole branch. It serves `allowed` pages. */
async function pacedSite() {
  const pace = { allowed: 0, served: 0, held: [] as (() => void)[] };
  const site = await serve(async ({ path }) => {
    const number = Number(/\d+$/.exec(path)?.[0] ?? Number.NaN);
    if (!(number < PAGES)) return 404;
    if (++pace.served > pace.allowed) await new Promise<void>((resolve) => pace.held.push(resolve));
    const children = Array.from({ length: FAN_OUT }, (_, index) => number * FAN_OUT + index + 1);
    const paths = children
      .filter((child) => child < PAGES)
      .map((n) => `/${n % RENDERED_EVERY ? 'plain' : 'rendered'}/${n}`);
    return `<h1>Page ${number}</h1>${links(...paths)}`;
  });
  function allow(pages: number): void {
    pace.allowed = pages;
    for (const release of pace.held.splice(0)) release();
  }
  return { url: site.url, pace, allow };
}

/** With one partition, the crawl also has `changes`, `archive` and `hold`. */
const CASES = FULL
  ? [
      ['one Redis', 1],
      ['Sentinel', 1],
      ['Cluster', 4],
    ]
  : [['Cluster', 4]];

test.each(CASES)(
  '%s, %i partitions: faults lose no item and repeat none',
  { timeout: 1_800_000 },
  async (name, partitions) => {
    const [{ store, faults: storeFaults }, db] = await Promise.all([STORES[name](), startMysql()]);
    onTestFinished(async () => void (await Promise.all([store.stop(), db.stop()])));
    const site = await pacedSite();
    const workers = await startFaultyWorkers(store.url);
    onTestFinished(async () => void (await workers.stop()));
    const env = { CRAWL_CLUSTER_REDIS: store.url };
    const url = `${db.url.replace(/(@[^/]+).*/, '$1')}/chaos`;
    const monitored = partitions === 1;
    const monitoring = `itemKey: ['title'], changes: true, archive: ${JSON.stringify(tempFolder())},
      checks: { minItems: ${PAGES}, hold: ${name === 'Sentinel'} },`;
    const changeSink = `mysql({ url: '${url}', table: 'changes', changes: true })`;
    const spider = writeSpider(`import { defineSpider, mysql } from 'crawl-cluster';
    const handle = ({ $, emit, follow }) => { emit({ title: $('h1').text() }); follow('a'); };
    export default defineSpider({
      name: 'chaos', startUrls: ['${site.url}/rendered/0'], partitions: ${partitions}, politeness: { concurrency: 32 },
      ${monitored ? monitoring : ''}
      sinks: [mysql({ url: '${url}', table: 'pages' }), ${monitored ? changeSink : ''}],
      routes: { rendered: { match: '/rendered/*', waitFor: 'h1', handle }, plain: { mode: 'static', handle } },
    });`);
    await ok(['submit', spider], { env });

    const faults = Object.entries<Fault>({ ...storeFaults, ...workers.faults });
    const made: Record<string, number> = {};
    const step = Math.floor((0.9 * PAGES) / FAULTS);
    for (let count = 0, turn = 0; count < FAULTS; turn++) {
      // Each fault comes while pages are flowing, and the site waits for it rather than let the crawl end first.
      const due = (count + 0.5) * step;
      site.allow(due + step / 2);
      await expect
        .poll(() => site.pace.served, { timeout: 90_000, interval: 5 })
        .toBeGreaterThanOrEqual(due)
        .catch((error) => {
          throw new Error(`the crawl stalled after ${JSON.stringify(made)}\n${workers.log()}`, { cause: error });
        });
      const [fault, make] = faults[turn % faults.length];
      if ((await make()) === false) continue;
      made[fault] = (made[fault] ?? 0) + 1;
      count++;
    }
    site.allow(Number.POSITIVE_INFINITY);

    const report = JSON.parse((await ok(['wait', '1', '--json'], { env })).stdout);
    const titles = (await db.query('SELECT title FROM chaos.pages')).map(({ title }) => title);
    const stored = new Set(titles);
    const lost = Array.from({ length: PAGES }, (_, number) => `Page ${number}`).filter((title) => !stored.has(title));
    const result = {
      lost: lost.length,
      repeated: titles.length - stored.size,
      failed: report.failed,
      state: report.state,
    };
    if (FULL) console.log(name, { pages: PAGES, fetches: site.pace.served, ...made, ...result });
    expect(result, workers.log()).toEqual({ lost: 0, repeated: 0, failed: 0, state: 'finished' });
    expect(stored.size).toBe(PAGES);
    if (!monitored) return;

    const added = jsonLines((await ok(['changes', '1'], { env })).stdout).map(({ key }) => key.title);
    expect([added.length, new Set(added).size]).toEqual([PAGES, PAGES]);
    expect(await db.query('SELECT COUNT(*) AS count FROM chaos.changes')).toEqual([{ count: PAGES }]);
    // Every committed page is in the archive, and gives the same item again although a worker is killed meanwhile.
    const { served } = site.pace;
    await ok(['reparse', '1'], { env });
    await workers.faults['kill a worker']();
    const reparsed = JSON.parse((await ok(['wait', '1', '--json'], { env })).stdout);
    expect([reparsed.progress, reparsed.changes]).toEqual([{ pages: PAGES, items: 0, failures: 0 }, undefined]);
    expect(site.pace.served).toBe(served);
  },
);
