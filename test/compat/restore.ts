import { copyFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Redis } from 'ioredis';
import type { PostgresServer } from '../../fixtures/postgres.js';
import { spiderEnvironment } from '../../fixtures/released/environment.js';
import { startShop } from '../../fixtures/released/shop.js';
import { loadStores, movedTo, readStores, type StoreKind, writeFiles } from '../../fixtures/released/stores.js';
import { ROOT } from '../../scripts/project.mjs';
import { cli, jsonLines, ok, startCli } from '../support/cli.js';
import { tempFolder } from '../support/files.js';
import { forThisTest } from '../support/sites.js';

export const KINDS: StoreKind[] = ['cluster', 'state-folder'];

/** Long enough for the old release's leases, locks and back-offs to have run out. */
export const UPGRADE_MS = 600_000;

export const redisUrl = (redis: Redis): string => `redis://127.0.0.1:${redis.options.port}?connectTimeout=60000`;

export const sorted = <Item>(items: Item[]): Item[] =>
  items.toSorted((a, b) => JSON.stringify(a).localeCompare(JSON.stringify(b)));

/**
 * Puts back a crawl of fixtures/released/record/shop-crawls.ts, such as "held", as task 1 or as a state folder. The
 * shop is as it was before the first run, and no worker starts until a run needs one.
 */
export async function restoreShopCrawl(
  version: string,
  crawl: string,
  kind: StoreKind,
  { redis, postgres }: { redis: Redis; postgres?: PostgresServer },
) {
  const stores = movedTo(Date.now() - UPGRADE_MS, readStores(version, `${crawl}-${kind}`));
  await redis.flushall();
  await loadStores(stores, redis);
  await postgres?.query(['DROP SCHEMA public CASCADE', 'CREATE SCHEMA public', ...stores.postgres].join(';'));
  const cwd = tempFolder();
  writeFiles(stores, cwd, join(cwd, 'state'));
  const spider = join(cwd, 'spider.ts');
  copyFileSync(join(ROOT, 'fixtures', 'released', 'spiders', `${crawl.split('-')[0]}.ts`), spider);
  const shop = await forThisTest(startShop)();
  const options = { cwd, env: { CRAWL_CLUSTER_REDIS: redisUrl(redis), ...spiderEnvironment(shop, postgres) } };

  const command = async (...args: string[]) => (await ok(args, options)).stdout;
  let hasWorker = false;
  const startWorker = () => {
    if (!hasWorker) startCli(['worker', '--processes', '1'], options);
    hasWorker = true;
  };
  function toEnd(onCluster: string[], ...runFlags: string[]): Promise<string> {
    if (kind === 'state-folder') return command('run', 'spider.ts', '--state', 'state', ...runFlags);
    startWorker();
    return command(...onCluster);
  }
  const task = kind === 'cluster' ? ['1'] : ['--state', 'state'];
  const parts = join(cwd, 'parts');

  return {
    shop,
    startWorker,
    /** Runs a command that must succeed, and gives its output. */
    command,
    /** Runs a command that may fail. */
    cli: (...args: string[]) => cli(args, options),
    background: (...args: string[]) => startCli(args, options),
    /** Edits the spider, and gives the task its new code. */
    async update(text: string, replacement: string): Promise<void> {
      writeFileSync(
        spider,
        readFileSync(spider, 'utf8').replace(text, () => replacement),
      );
      if (kind === 'cluster') await command('submit', 'spider.ts', '--update', '1');
    },
    // Each of these five must succeed. On a state folder, it gives the items that `run` printed.
    finish: () => toEnd(['wait', '1']),
    nextRun: () => toEnd(['rerun', '1', '--wait']),
    release: () => toEnd(['release', '1', '--wait'], '--release'),
    reparse: () => toEnd(['reparse', '1', '--wait'], '--reparse'),
    async discardAndRun(): Promise<string> {
      if (kind === 'cluster') await command('discard', '1');
      return toEnd(['rerun', '1', '--wait'], '--discard');
    },
    heldItems: async () => sorted(jsonLines(await command('items', '--held', ...task))),
    /** Each change as "run change sku before after", sorted. */
    changes: async () =>
      jsonLines(await command('changes', ...task))
        .map(describeChange)
        .sort(),
    /** What the file sink holds, sorted. */
    fileItems: () => sorted(readdirSync(parts).flatMap((name) => jsonLines(readFileSync(join(parts, name), 'utf8')))),
  };
}

type Version = { price: string } | null;

export function describeChange(row: {
  run: number;
  change: string;
  key: { sku: string };
  before: Version;
  item: Version;
}) {
  return [row.run, row.change, row.key.sku, row.before?.price ?? '-', row.item?.price ?? '-'].join(' ');
}
