// `npm run chaos` runs this in full. `npm test` runs a short form, on Cluster alone.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startMysql } from '../../fixtures/mysql.js';
import { startPostgres } from '../../fixtures/postgres.js';
import { jsonLines, ok } from '../support/cli.js';
import { tempFolder, writeSpider } from '../support/files.js';
import { FULL } from '../support/size.js';
import { type Fault, startFaultyWorkers } from './faults.js';
import { pacedSite } from './paced-site.js';
import { STORES } from './stores.js';
import { submitWorkflow } from './workflow.js';

/** A crawl that is not `plain` has `changes` and `archive`, so its items go through the item stage. */
const CASES: [keyof typeof STORES, number, 'plain' | 'changes' | 'hold'][] = FULL
  ? [
      ['one Redis', 1, 'changes'],
      ['Sentinel', 1, 'hold'],
      ['Cluster', 4, 'plain'],
      ['Cluster', 4, 'changes'],
      ['Cluster', 4, 'hold'],
      ['Kvrocks', 1, 'changes'],
    ]
  : [['Cluster', 4, 'changes']];

/** One case's share of a total that the environment may set. */
function shareOf(variable: string, usual: number): number {
  const given = process.env[variable] ?? String(usual);
  if (!/^[1-9]\d*$/.test(given)) throw new Error(`${variable} is "${given}"; set it to a whole number above 0`);
  return Math.ceil(Number(given) / CASES.length);
}

const PAGES = FULL ? shareOf('CRAWL_CLUSTER_CHAOS_PAGES', 24_000) : 600;
const FAULTS = FULL ? shareOf('CRAWL_CLUSTER_CHAOS_FAULTS', 72) : 5;
/** On Kvrocks, besides its share of the faults. */
const MID_COMMIT_KILLS = 40;
const LIMIT_MS = 1_800_000 + 100 * PAGES + 20_000 * FAULTS;

if (FULL && PAGES < 50 * (FAULTS + MID_COMMIT_KILLS)) {
  throw new Error('the pages would run out before the faults; raise CRAWL_CLUSTER_CHAOS_PAGES');
}

test.each(CASES)(
  '%s, %i partitions, %s: faults lose no item and repeat none',
  { timeout: LIMIT_MS },
  async (name, partitions, kind) => {
    const started = Date.now();
    const site = await pacedSite(PAGES, { renderedEvery: FULL ? 100 : 30 });
    const [store, db, pg] = await Promise.all([STORES[name](site.flows), startMysql(), startPostgres()]);
    const parts = tempFolder();
    onTestFinished(async () => void (await Promise.all([store.stop(), db.stop(), pg.stop()])));
    const workers = await startFaultyWorkers(store.url, store.workerEnv);
    onTestFinished(async () => void (await workers.stop()));
    const env = { CRAWL_CLUSTER_REDIS: store.url };
    const url = `${db.url.replace(/(@[^/]+).*/, '$1')}/chaos`;
    const monitored = kind !== 'plain';
    const monitoring = `itemKey: ['title'], changes: true, archive: ${JSON.stringify(tempFolder())},
      checks: { minItems: ${PAGES}, hold: ${kind === 'hold'} },`;
    const changeSink = `mysql({ url: '${url}', table: 'changes', changes: true })`;
    const spider = writeSpider(`import { defineSpider, fileSink, mysql, postgres } from 'crawl-cluster';
    const handle = ({ $, emit, follow }) => { emit({ title: $('h1').text() }); follow('a'); };
    export default defineSpider({
      name: 'chaos', startUrls: ['${site.url}/rendered/0'], partitions: ${partitions}, politeness: { concurrency: 32 },
      ${monitored ? monitoring : ''}
      sinks: [mysql({ url: '${url}', table: 'pages' }), postgres({ url: '${pg.url}', table: 'pages' }),
        fileSink({ to: ${JSON.stringify(parts)}, batchWaitMs: 0 }), ${monitored ? changeSink : ''}],
      routes: { rendered: { match: '/rendered/*', waitFor: 'h1', handle }, plain: { mode: 'static', handle } },
    });`);
    const workflow = FULL ? await submitWorkflow(spider, { env, db, url }) : undefined;
    if (!workflow) await ok(['submit', spider], { env });

    async function stopSink(): Promise<void> {
      await Promise.all([db.halt(), pg.halt()]);
      await site.flows();
      await Promise.all([db.resume(), pg.resume()]);
    }
    const faults = Object.entries<Fault>({
      ...store.faults,
      ...workers.faults,
      ...(FULL && { 'stop the sink': stopSink, ...store.longFaults }),
    });
    const kills = store.killInMidCommit ? MID_COMMIT_KILLS : 0;
    const total = FAULTS + kills;
    const made: Record<string, number> = {};
    const step = Math.floor((0.9 * PAGES) / total);
    for (let count = 0, turn = 0; count < total; ) {
      // Each fault comes while pages are flowing, and the site waits for it rather than let the crawl end first.
      const due = (count + 0.5) * step;
      site.allow(due + step / 2);
      const killIsDue = (made['kill in mid-commit'] ?? 0) * total < kills * (count + 1);
      const [fault, make] = killIsDue ? ['kill in mid-commit', store.killInMidCommit] : faults[turn++ % faults.length];
      try {
        await site.reaches(due);
        if ((await make()) === false) continue;
      } catch (cause) {
        throw new Error(`stalled at "${fault}", after ${JSON.stringify(made)}\n${workers.log()}`, { cause });
      }
      made[fault] = (made[fault] ?? 0) + 1;
      count++;
    }
    expect(made['kill in mid-commit'] ?? 0).toBe(kills);
    site.allow(Number.POSITIVE_INFINITY);

    const report = JSON.parse((await ok(['wait', '1', '--json'], { env })).stdout);
    const tally = (rows: Record<string, unknown>[]) => {
      const stored = new Set(rows.map(({ title }) => title));
      const lost = Array.from({ length: PAGES }, (_, number) => `Page ${number}`).filter((title) => !stored.has(title));
      return { rows: rows.length, lost: lost.length, repeated: rows.length - stored.size };
    };
    const written = readdirSync(parts).filter((part) => part.endsWith('.jsonl'));
    const result = {
      mysql: tally(await db.query('SELECT title FROM chaos.pages')),
      postgres: tally(await pg.query('SELECT title FROM pages')),
      files: tally(written.flatMap((part) => jsonLines(readFileSync(join(parts, part), 'utf8')))),
      failed: report.failed,
      state: report.state,
    };
    if (FULL)
      console.log(name, {
        seconds: Math.round((Date.now() - started) / 1000),
        pages: PAGES,
        fetches: site.pace.served,
        ...made,
        ...result,
      });
    const whole = { rows: PAGES, lost: 0, repeated: 0 };
    expect(result, workers.log()).toEqual({
      mysql: whole,
      postgres: whole,
      files: whole,
      failed: 0,
      state: 'finished',
    });
    await workflow?.verify(PAGES);
    if (!monitored) return;

    // A key would hide an item that reached the stage twice.
    expect([report.progress.items, report.stats.item_duplicate_count]).toEqual([PAGES, undefined]);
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
