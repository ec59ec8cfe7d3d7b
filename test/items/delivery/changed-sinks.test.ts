import { existsSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cli, expectRefusal, lines, ok, startCli } from '../../support/cli.js';
import { tempFolder, writeSpider } from '../../support/files.js';
import { startFleet } from '../../support/fleet.js';
import { FULL } from '../../support/size.js';
import { until } from '../../support/until.js';

const ALL = ['1', '2', '3'];

/** Two unnamed sinks that append to files. `behind` fails until it is fixed. */
function twoSinks() {
  const folder = tempFolder();
  const written = (name: string) =>
    existsSync(join(folder, name)) ? lines(readFileSync(join(folder, name), 'utf8')) : [];
  const spider = (sinks: string) =>
    writeSpider(`import { appendFileSync, statSync } from 'node:fs';
      import { defineSpider } from 'crawl-cluster';
      const append = (name, items) => appendFileSync('${folder}/' + name, items.map(({ data }) => data.n + '\\n').join(''));
      const ahead = { write: (items) => append('ahead', items) };
      const behind = { write(items) { statSync('${folder}/fixed'); append('behind', items); } };
      export default defineSpider({
        name: 'two', mode: 'static', startUrls: ['http://shop.test/'], politeness: { robots: false },
        middleware: [() => ({ body: '' })], itemKey: ['n'], sinks: [${sinks}],
        routes: { page: { handle({ emit }) { for (const n of [1, 2, 3]) emit({ n }); } } },
      });`);
  return {
    spider,
    state: join(folder, 'state'),
    both: () => [written('ahead'), written('behind')],
    fix: () => writeFileSync(join(folder, 'fixed'), ''),
  };
}

/** Leaves a state folder in which `ahead` has every item, and `behind` none. */
async function interruptedRun() {
  const sinks = twoSinks();
  const file = sinks.spider('ahead, behind');
  const journal = join(sinks.state, 'journal.jsonl');
  const run = startCli(['run', file, '--state', sinks.state]);
  await until(() => existsSync(journal) && readFileSync(journal, 'utf8').includes('"sink/sink/delivered":3'));
  await run.kill();
  sinks.fix();
  return { ...sinks, file, journal };
}

test('after an update that reorders its sinks, a running task gives each sink each item once', async () => {
  const { spider, both, fix } = twoSinks();
  const fleet = await startFleet();
  const id = await fleet.submit(spider('ahead, behind'));
  const backlogs = async () => (await fleet.stat(id)).sinks.map(({ backlog }) => backlog);
  await expect.poll(backlogs).toEqual([0, 3]);
  await fleet.client.update(id, spider('behind, ahead'));
  await fleet.workers[0].logged(/revision 1/);
  fix();
  await fleet.finish(id);
  expect(both()).toEqual([ALL, ALL]);
});

test('a --state folder gives each sink each item once after the list is reordered', async () => {
  const { spider, state, both } = await interruptedRun();
  await ok(['run', spider('behind, ahead'), '--state', state]);
  expect(both()).toEqual([ALL, ALL]);
});

test.runIf(FULL)(
  'a folder that knows its sinks only by their order refuses an edited spider, unless told that they are the same',
  async () => {
    const { file, journal, state, both } = await interruptedRun();
    const steps = lines(readFileSync(journal, 'utf8')).filter((line) => !line.startsWith('[["task","sinks"'));
    const run = (...flags: string[]) => {
      writeFileSync(journal, `${steps.join('\n')}\n`);
      return cli(['run', file, '--state', state, ...flags]);
    };
    expect([(await run()).code, both()]).toEqual([0, [ALL, ALL]]);

    utimesSync(file, new Date(), new Date());
    expectRefusal(await run(), 1, /knows the sinks named "sink" only by their order.*--same-sinks/);
    expect([(await run('--same-sinks')).code, both()]).toEqual([0, [ALL, [...ALL, ...ALL]]]);
  },
);
