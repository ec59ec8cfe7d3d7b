import { execFileSync } from 'node:child_process';

export interface Process {
  pid: number;
  parent: number;
  command: string;
}

/** Zombies are left out: in a container with no init, nothing reaps an orphan. */
function living(): Process[] {
  const table = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,stat=,comm='], { encoding: 'utf8' });
  return [...table.matchAll(/^\s*(\d+)\s+(\d+)\s+[^Z\s]\S*\s+(.*)$/gm)].map(([, pid, parent, command]) => ({
    pid: Number(pid),
    parent: Number(parent),
    command,
  }));
}

/** A process and its descendants, parents first. A process group would miss Chromium, which starts its own. */
export function processTree(root: number): Process[] {
  const all = living();
  const tree = all.filter(({ pid }) => pid === root);
  for (const { pid } of tree) tree.push(...all.filter(({ parent }) => parent === pid));
  return tree;
}

export function stillAlive(processes: Process[]): Process[] {
  const pids = new Set(processes.map(({ pid }) => pid));
  return living().filter(({ pid }) => pids.has(pid));
}

export const isChromium = ({ command }: Process): boolean => /chrom|headless/i.test(command);

export function signalTree(root: number, signal: NodeJS.Signals): void {
  for (const { pid } of processTree(root)) {
    try {
      process.kill(pid, signal);
    } catch (error) {
      if (error.code !== 'ESRCH') throw error;
    }
  }
}
