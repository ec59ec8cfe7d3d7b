// Measures a crawl from outside: through Linux's /proc, and at the sockets of the site.
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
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

/** Adds to a crawl's result the `bytes` that crossed, either way, the sockets of the sites that this process serves at `urls`. */
export async function countBytes(urls, crawl) {
  const hosts = urls.map((url) => new URL(url).host);
  const sockets = [];
  const accepted = ({ socket }) => hosts.includes(`${socket.localAddress}:${socket.localPort}`) && sockets.push(socket);
  subscribe('net.server.socket', accepted);
  const result = await crawl().finally(() => unsubscribe('net.server.socket', accepted));
  return { ...result, bytes: sockets.reduce((sum, socket) => sum + socket.bytesRead + socket.bytesWritten, 0) };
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
