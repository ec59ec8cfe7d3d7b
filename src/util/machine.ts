// What this process may use of its machine. Node's own answers leave out a container's CPU quota and its parents' limits.
import { readFileSync } from 'node:fs';
import { availableParallelism, cpus, freemem, totalmem } from 'node:os';

export interface Memory {
  totalBytes: number;
  availableBytes: number;
}

/** For cgroup v2 and v1: the files of a limit and of its use, and the lines of memory.stat that count cached files. */
const MEMORY_NAMES = [
  { limit: 'memory.max', use: 'memory.current', cached: /^(?:in)?active_file (\d+)/gm, mapped: /^file_mapped (\d+)/gm },
  {
    limit: 'memory.limit_in_bytes',
    use: 'memory.usage_in_bytes',
    cached: /^total_(?:in)?active_file (\d+)/gm,
    mapped: /^total_mapped_file (\d+)/gm,
  },
];
const TICK_MS = 10;
const RESERVE = { share: 0.1, leastBytes: 96 * 2 ** 20, mostBytes: 2 ** 30 };

/** A file of /proc or /sys. It is empty on a system that has none, and for a process that has ended. */
export function readKernelFile(path: string): string {
  try {
    return readFileSync(path, 'latin1');
  } catch {
    return '';
  }
}

/** The cores that this process may run on, or its CPU quota, rounded up, if that is less. */
export function countCores(read = readKernelFile): number {
  const quotas = listCgroups('cpu', read).map((folder) => {
    const text =
      read(`${folder}/cpu.max`) || `${read(`${folder}/cpu.cfs_quota_us`)} ${read(`${folder}/cpu.cfs_period_us`)}`;
    const [quota = 0, period = 0] = text.split(/\s+/).map(Number);
    return Math.ceil(quota / period);
  });
  return Math.min(availableParallelism(), ...quotas.filter((cores) => cores > 0));
}

/** The machine's memory, or that of the strictest cgroup. */
export function readMemory(read = readKernelFile): Memory {
  let totalBytes = totalmem();
  // macOS calls only untouched memory free, and keeps little of that.
  let availableBytes = process.platform === 'darwin' ? totalBytes / 2 : freemem();
  for (const folder of listCgroups('memory', read)) {
    for (const names of MEMORY_NAMES) {
      const limit = Number.parseInt(read(`${folder}/${names.limit}`), 10);
      if (!(limit < totalmem())) continue;
      const stat = read(`${folder}/memory.stat`);
      // The cache counts as used, but gives way unless a program is running from it.
      const droppable = Math.max(0, sumMatches(stat, names.cached) - sumMatches(stat, names.mapped));
      totalBytes = Math.min(totalBytes, limit);
      availableBytes = Math.min(availableBytes, limit - Number(read(`${folder}/${names.use}`)) + droppable);
    }
  }
  return { totalBytes, availableBytes };
}

/** What can be taken and still leave a reserve. It is negative when memory is short. */
export function measureSpareBytes({ totalBytes, availableBytes } = readMemory()): number {
  return availableBytes - Math.min(Math.max(totalBytes * RESERVE.share, RESERVE.leastBytes), RESERVE.mostBytes);
}

/** How long each of the cores that this process may run on has been idle, on average. */
export function readIdleMs(read = readKernelFile): number {
  // os.cpus() asks Linux for each core's speed too, which is slow.
  const lines = [...read('/proc/stat').matchAll(/^cpu(\d+) \d+ \d+ \d+ (\d+) (\d+)/gm)];
  const allowed = [
    ...(/^Cpus_allowed_list:(.*)/m.exec(read('/proc/self/status'))?.[1]?.matchAll(/(\d+)-?(\d*)/g) ?? []),
  ];
  const isAllowed = (core: number): boolean =>
    allowed.some(([, first, last]) => core >= Number(first) && core <= Number(last || first));
  const own = lines.filter(([, core]) => isAllowed(Number(core)));
  const idleMs = own.length
    ? own.map(([, , idle, forDisk]) => TICK_MS * (Number(idle) + Number(forDisk)))
    : cpus().map(({ times }) => times.idle);
  return idleMs.reduce((sum, ms) => sum + ms / idleMs.length, 0);
}

/** How long a process's main thread has been ready to run and has had no core. Only Linux says. */
export function readCpuWaitMs(pid: number): number | undefined {
  const waitNs = readKernelFile(`/proc/${pid}/schedstat`).split(' ')[1];
  return waitNs === undefined ? undefined : Number(waitNs) / 1e6;
}

/** A process's memory, without what it shares with others, such as its code. Only Linux says. */
export function readPrivateBytes(pid: number): number {
  return 1024 * sumMatches(readKernelFile(`/proc/${pid}/status`), /^(?:RssAnon|VmSwap):\s*(\d+)/gm);
}

function sumMatches(text: string, pattern: RegExp): number {
  return [...text.matchAll(pattern)].reduce((sum, [, number]) => sum + Number(number), 0);
}

/** The folders of this process's cgroup and of its parents. A container may see only the topmost, which is then its own. */
function listCgroups(controller: 'cpu' | 'memory', read: typeof readKernelFile): string[] {
  const lines = read('/proc/self/cgroup');
  const v1 = new RegExp(`^\\d+:(?:.*,)?${controller}(?:,[^:]*)?:(.*)`, 'm').exec(lines);
  const path = (v1 ?? /^0::(.*)/m.exec(lines))?.[1];
  const names = path?.replace(/\/$/, '').split('/') ?? [];
  return names.map((_, at) => `/sys/fs/cgroup${v1 ? `/${controller}` : ''}${names.slice(0, at + 1).join('/')}`);
}
