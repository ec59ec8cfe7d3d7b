import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect } from 'vitest';
import { type PostgresServer, startPostgres } from '../../../fixtures/postgres.js';
import { exitCodeFor } from '../../../src/cli/exit-code.js';
import type { TaskReport } from '../../../src/engine/reports/report.js';
import * as api from '../../../src/index.js';
import { bundleSpider } from '../../../src/spider/bundle.js';
import { loadSpider } from '../../../src/spider/load.js';
import { cli } from '../../support/cli.js';
import { writeSpider } from '../../support/files.js';
import type { Fleet } from '../../support/fleet.js';
import { runInProcess } from '../../support/in-process.js';
import type { ModelShop } from '../../support/model-shop.js';
import { type Source, spiderSource } from './spider.js';

/** How a run ended. `said` is only for the message of a test that fails. */
interface Outcome {
  code: number | null;
  held: number;
  said: string;
}

/** A way to run a spider file again and again, as it is at that moment. */
export type Runner = (file: string) => { run(): Promise<Outcome>; release(): Promise<Outcome> };

function toOutcome(report: TaskReport): Outcome {
  const { held = 0, reason = '', warnings, causes } = report;
  const said = [reason, ...[...warnings, ...causes].map(({ message }) => message)].join('\n');
  return { code: exitCodeFor(report), held, said };
}

export const inProcess: Runner = (file) => {
  async function run(options = {}) {
    const bundle = await bundleSpider(file);
    const spider = await loadSpider(bundle, {}, api);
    return toOutcome(await runInProcess(spider, dirname(file), { version: bundle.hash, ...options }));
  }
  return { run, release: () => run({ release: true }) };
};

export const byCommand: Runner = (file) => {
  async function run(...flags: string[]) {
    const { code, stderr } = await cli(['run', file, '--state', join(dirname(file), 'state'), ...flags]);
    const summary = stderr.match(/run \d+ (finished|failed).*/)?.[0];
    return { code, held: Number(summary?.match(/(\d+) held/)?.[1] ?? 0), said: stderr };
  }
  return { run, release: () => run('--release') };
};

export const onCluster =
  ({ client }: Fleet): Runner =>
  (file) => {
    let id: number;
    let submitted: string;
    return {
      async run() {
        const source = readFileSync(file, 'utf8');
        if (id && source !== submitted) await client.update(id, file);
        submitted = source;
        if (id) await client.rerun(id);
        else id = (await client.submit(file)).taskid;
        return toOutcome(await client.wait(id));
      },
      async release() {
        await client.release(id);
        return toOutcome(await client.wait(id));
      },
    };
  };

const byPath = <Row extends { path: string }>(rows: Row[]) => rows.toSorted((a, b) => a.path.localeCompare(b.path));

/** Starts a PostgreSQL for the tests of a file. Returns the way to give a shop a spider, and a table in it. */
export function sharedTables() {
  let server: PostgresServer;
  let tables = 0;
  beforeAll(async () => {
    server = await startPostgres();
  });
  afterAll(() => server?.stop());

  return (shop: ModelShop, source: Source, settings = {}) => {
    const table = `shop_${++tables}`;
    const file = writeSpider(spiderSource(shop, source, { url: server.url, table }, settings));
    /** Every column of every row, the times of its last change and removal too. */
    const dump = async () =>
      (await server.query(`SELECT to_jsonb(${table}) AS row FROM ${table}`)).map(({ row }) => row);
    /** The rows that are not removed, in the form of the shop's own. */
    const liveRows = async () =>
      byPath(await dump())
        .filter((row) => !row.removed_at)
        .map(({ path, sku, title, price, was, brand, badge, stock }) => {
          return { path, sku, title, price: price ?? 0, was: was ?? 0, brand, badge, stock };
        });
    return {
      file,
      dump: async () => byPath(await dump()),
      liveRows,
      editSpider(edit: (source: string) => string) {
        writeFileSync(file, edit(readFileSync(file, 'utf8')));
      },
      /** The run was complete, holds nothing, and left the table equal to `rows`. */
      async expectSound({ said, ...outcome }: Outcome, when: string, rows = shop.rows()) {
        expect(outcome, `${when}\n${said}\n`).toEqual({ code: 0, held: 0 });
        expect(await liveRows(), when).toEqual(byPath(rows));
      },
    };
  };
}
