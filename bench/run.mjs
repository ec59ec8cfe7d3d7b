// npm run bench -- [WORKLOAD...] [--rounds 3] [--items N] [--only REGEXP] [--build CHECKOUT]...
// Leave the machine otherwise idle.
import { existsSync, readFileSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { fail } from '../scripts/project.mjs';
import { withWorker } from './crawlers.mjs';
import { countBytes, descendants } from './meter.mjs';
import { WORKLOADS } from './workloads.mjs';

const IDLE_MS = 30_000;
/** V8 collects the garbage of start-up within this time. */
const SETTLE_MS = 45_000;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    rounds: { type: 'string', default: '3' },
    items: { type: 'string' },
    only: { type: 'string', default: '' },
    build: { type: 'string', multiple: true, default: [] },
  },
});
const all = [...Object.keys(WORKLOADS), 'idle'];
const unknown = positionals.find((name) => !all.includes(name));
if (unknown) fail(`there is no workload "${unknown}"; choose from ${all.join(', ')}`);

const median = (numbers) => numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length / 2)];
const round = (number) => Number(number.toPrecision(3));

const builds = values.build.map((checkout) => {
  const cli = resolve(checkout, 'dist', 'cli', 'main.js');
  if (!existsSync(cli)) fail(`${cli} is missing; run "npm run build" in ${checkout}`);
  return { label: basename(resolve(checkout)), cli };
});

/** Each of our crawlers runs on every other build too, named after that build's folder: "ours, run" as "old, run". */
function chosenFrom(crawlers, only) {
  const own = Object.entries(crawlers).filter(([crawler]) => crawler.startsWith('ours'));
  const others = builds.flatMap(({ label, cli }) =>
    own.map(([crawler, crawl]) => [label + crawler.slice('ours'.length), () => crawl(cli)]),
  );
  const all = [...Object.entries(crawlers), ...others];
  const chosen = all.filter(([crawler]) => only.test(crawler));
  if (!chosen.length) fail(`--only matches none of these: ${all.map(([crawler]) => `"${crawler}"`).join(', ')}`);
  return chosen;
}

function trendOf(memory) {
  const edge = (fifth) => Math.round((fifth * memory.length) / 5);
  const peaks = [0, 1, 2, 3, 4].map((fifth) => Math.max(0, ...memory.slice(edge(fifth), edge(fifth + 1))));
  return `${peaks.map(round).join(', ')}; the last is ${round(peaks[4] / peaks[0])}x the first`;
}

async function compare(name) {
  const site = await WORKLOADS[name](values.items && Number(values.items));
  const { pages, long } = site;
  const runs = chosenFrom(site.crawlers, new RegExp(values.only, 'i')).map(([crawler, crawl]) => ({
    crawler,
    crawl,
    results: [],
  }));
  // In turns, so that a slow spell of the machine falls on all alike.
  for (let turn = 0; turn < (long ? 1 : Number(values.rounds)); turn++) {
    for (const { crawler, crawl, results } of runs) {
      site.reset?.();
      const result = await countBytes([site.url, ...(site.otherUrls ?? [])], crawl);
      const served = site.hits ? `, served ${JSON.stringify(site.hits())}` : '';
      console.error(`${name}, ${crawler}: ${round(pages / result.seconds)} pages/s${served}`);
      site.check(result);
      results.push(result);
    }
  }
  await site.stop();
  const rows = runs.map(({ crawler, results }) => ({
    crawler,
    rate: median(results.map(({ seconds }) => pages / seconds)),
    cpu: median(results.map(({ cpuMs }) => cpuMs / pages)),
    memory: median(results.map(({ memory }) => Math.max(0, ...memory))),
    kilobytes: median(results.map(({ bytes }) => bytes / 1024 / pages)),
  }));
  const [first] = rows;
  console.log(
    `\n${name}: ${pages} pages\n| | pages/s | ours is | CPU ms/page | ours is | peak MB | ours is | kB/page | ours is |`,
  );
  for (const row of rows) {
    const cells = ['rate', 'cpu', 'memory', 'kilobytes'].flatMap((key) => [
      round(row[key]),
      row === first ? '' : `${round(first[key] / row[key])}x`,
    ]);
    console.log(`| ${[row.crawler, ...cells].join(' | ')} |`);
  }
  for (const { crawler, results } of runs) {
    const { stats = {}, memory } = results.at(-1);
    const ways = Object.entries(stats).filter(([stat]) => stat.startsWith('auto/'));
    if (ways.length) console.log(`${crawler}: ${ways.map((way) => way.join(' ')).join(', ')}`);
    if (long) console.log(`${crawler}: peak MB in each fifth of the crawl: ${trendOf(memory)}`);
  }
}

function idle() {
  return withWorker([], async ({ start }) => {
    const { pid } = start();
    await sleep(SETTLE_MS);
    const processes = [pid, ...(await descendants(pid))];
    const ticksOf = (id) => readFileSync(`/proc/${id}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 13);
    const ticks = () => processes.flatMap(ticksOf).reduce((sum, count) => sum + Number(count), 0);
    const before = ticks();
    await sleep(IDLE_MS);
    console.log(
      `\nidle: a worker of ${processes.length} processes takes ${round((1000 * (ticks() - before)) / IDLE_MS)}% of a core`,
    );
  });
}

for (const name of positionals.length ? positionals : all) await (name === 'idle' ? idle() : compare(name));
