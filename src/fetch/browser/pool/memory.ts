import { readFile } from 'node:fs/promises';

/** The private memory of some processes, in bytes. What they share, such as their code, is left out. Linux only. */
export async function privateMemoryOf(pids: number[]): Promise<number> {
  // A process may have ended since it was listed.
  const statuses = await Promise.all(pids.map((pid) => readFile(`/proc/${pid}/status`, 'utf8').catch(() => '')));
  return statuses.reduce((sum, status) => sum + 1024 * Number(/^RssAnon:\s*(\d+)/m.exec(status)?.[1] ?? 0), 0);
}
