// npm run bench -- [WORKLOAD...] [--rounds 3] [--items N] [--ours]. Leave the machine otherwise idle.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { fail } from '../scripts/project.mjs';
import { withWorker } from './crawlers.mjs';
import { descendants } from './meter.mjs';
import { WORKLOADS } from './workloads.mjs';

const IDLE_MS = 30_000;
/** V8 collects the garbage of start-up within this time. */
const SETTLE_MS = 45_000;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: 'string', default: '3' }, items: { type: 'string' }, ours: { type: 'boolean' } },
});
const all = [...Object.keys(WORKLOADS), 'idle'];
const unknown = positionals.find((name) => !all.includes(name));
if (unknown) fail(`there is no workload "${unknown}"; choose from ${all.join(', ')}`);

const median = (numbers) => numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length / 2)];
const round = (number) => Number(number.toPrecision(3));

async function compare(name) {
  const { crawlers, pages, check, stop } = await WORKLOADS[name](values.items && Number(values.items));
  const runs = Object.entries(crawlers)
    .filter(([crawler]) => !values.ours || crawler.startsWith('ours'))
    .map(([crawler, crawl]) => ({ crawler, crawl, results: [] }));
  // In turns, so that a slow spell of the machine falls on all alike.
  for (let turn = 0; turn < (name === 'long' ? 1 : Number(values.rounds)); turn++) {
    for (const { crawler, crawl, results } of runs) {
      const result = await crawl();
      check(result.items);
      results.push(result);
      console.error(`${name}, ${crawler}: ${round(pages / result.seconds)} pages/s`);
    }
  }
  await stop();
  const rows = runs.map(({ crawler, results }) => ({
    crawler,
    rate: median(results.map(({ seconds }) => pages / seconds)),
    cpu: median(results.map(({ cpuMs }) => cpuMs / pages)),
    memory: median(results.map(({ memory }) => Math.max(0, ...memory))),
  }));
  const [first] = rows;
  console.log(`\n${name}: ${pages} pages\n| | pages/s | ours is | CPU ms/page | ours is | peak MB | ours is |`);
  for (const row of rows) {
    const cells = ['rate', 'cpu', 'memory'].flatMap((key) => [
      round(row[key]),
      row === first ? '' : `${round(first[key] / row[key])}x`,
    ]);
    console.log(`| ${[row.crawler, ...cells].join(' | ')} |`);
  }
  const { stats, memory } = runs[0].results.at(-1);
  if (name === 'auto')
    console.log(`rendered, list pages included: ${round((100 * (pages - stats['auto/api'])) / pages)}%`);
  if (name === 'long') {
    const fifth = Math.ceil(memory.length / 5);
    const peaks = [0, 1, 2, 3, 4].map((part) => round(Math.max(0, ...memory.slice(part * fifth, (part + 1) * fifth))));
    console.log(`peak MB in each fifth of the crawl: ${peaks.join(', ')}`);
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
