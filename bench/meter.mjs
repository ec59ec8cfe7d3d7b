// Measures a crawl from outside, through Linux's /proc.
import { readFileSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';

const SAMPLE_EVERY_MS = 1500;
const TICK_MS = 10;

const read = (path) => readFile(path, 'utf8').catch(() => '');

/** The whole machine's CPU time less this process's, which serves the site. So no short-lived child is missed. */
export function cpuMs() {
  const [user, nice, system, , , interrupts, soft] = readFileSync('/proc/stat', 'utf8')
    .split(/\s+/)
    .slice(1)
    .map(Number);
  const own = process.cpuUsage();
  return (user + nice + system + interrupts + soft) * TICK_MS - (own.user + own.system) / 1000;
}

/** The processes that this one has started, and theirs. */
export async function descendants(root = process.pid) {
  const threads = await readdir(`/proc/${root}/task`).catch(() => []);
  const lists = await Promise.all(threads.map((thread) => read(`/proc/${root}/task/${thread}/children`)));
  const children = lists.join(' ').split(/\s+/).filter(Boolean);
  return [...children, ...(await Promise.all(children.map(descendants))).flat()];
}

async function pssMb() {
  const rollups = await Promise.all((await descendants()).map((pid) => read(`/proc/${pid}/smaps_rollup`)));
  return rollups.reduce((sum, rollup) => sum + Number(/^Pss:\s+(\d+)/m.exec(rollup)?.[1] ?? 0), 0) / 1024;
}

export async function measure(work) {
  const memory = [];
  const timer = setInterval(async () => memory.push(await pssMb()), SAMPLE_EVERY_MS);
  const [startedAt, cpuBefore] = [performance.now(), cpuMs()];
  try {
    await work();
    return { seconds: (performance.now() - startedAt) / 1000, cpuMs: cpuMs() - cpuBefore, memory };
  } finally {
    clearInterval(timer);
  }
}
