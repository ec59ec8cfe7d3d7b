import type { Lease } from '../frontier.js';

/** Reads what `pack_entry` in `lua/include/host-queues.lua` wrote. Doing it here spares Redis the time. */
export function unpackEntry(packed: string): Omit<Lease, 'id' | 'token' | 'run'> {
  const end = packed.indexOf('\n');
  const [, , depth, , , attempts, crashes, host = '', ...queue] = packed.slice(0, end).split(' ');
  return {
    // A tab sets the category apart.
    queue: queue.join(' ').split('\t', 1)[0] as string,
    host,
    depth: Number(depth),
    attempts: Number(attempts),
    crashes: Number(crashes),
    data: packed.slice(end + 1),
  };
}
