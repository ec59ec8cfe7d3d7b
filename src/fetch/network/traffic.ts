import type { Socket } from 'node:net';
import { getOrCreate } from '../../util/maps.js';

/** Reading every open socket at every commit would slow a broad crawl. */
const READ_EVERY_MS = 250;
const STAT = /^wire\/(?:proxy\/(.+)\/)?bytes_(sent|received)$/;

export const DIRECTIONS = ['received', 'sent'] as const;
type Direction = (typeof DIRECTIONS)[number];
export type Bytes = Record<Direction, number>;

/** Bytes on the wire: all of them, and the part that went through each proxy, the busiest first. */
export interface Traffic extends Bytes {
  proxies: ({ proxy: string } & Bytes)[];
}

let meters = 0;

/**
 * Counts one task's bytes at its TCP sockets, so with headers, TLS and a proxy's handshake, and before decompression.
 * A connection serves many attempts, so each commit carries whatever the task has moved since the last.
 */
export class TrafficMeter {
  /** Keeps its connections apart from those of other tasks. */
  readonly id = ++meters;
  /** For each open socket, a function that counts what has crossed it since the last call. */
  readonly #readers = new Set<() => void>();
  #stats: Record<string, number> = {};
  #attempts = 0;
  #readAt = 0;

  watch(socket: Socket, proxy: string | undefined): void {
    const add = (stat: string, bytes: number): void => {
      this.#stats[stat] = (this.#stats[stat] ?? 0) + bytes;
    };
    const counted = { sent: 0, received: 0 };
    const read = (): void => {
      const now = { sent: socket.bytesWritten, received: socket.bytesRead };
      for (const direction of DIRECTIONS) {
        const more = now[direction] - counted[direction];
        if (!(more > 0)) continue;
        counted[direction] = now[direction];
        add(`wire/bytes_${direction}`, more);
        if (proxy !== undefined) add(`wire/proxy/${proxy}/bytes_${direction}`, more);
      }
    };
    this.#readers.add(read);
    socket.once('close', () => {
      read();
      this.#readers.delete(read);
    });
  }

  beginAttempt(): void {
    this.#attempts++;
  }

  /** Gives the stats for the attempt to commit, if it is time. The last attempt that runs always takes them. */
  endAttempt(): Record<string, number> | undefined {
    if (--this.#attempts > 0 && performance.now() - this.#readAt < READ_EVERY_MS) return undefined;
    this.#readAt = performance.now();
    for (const read of this.#readers) read();
    const stats = this.#stats;
    this.#stats = {};
    return stats;
  }
}

/** Picks what a meter has counted out of a task's stats. */
export function readTraffic(stats: Record<string, number | string>): Traffic {
  const total = { received: 0, sent: 0 };
  const byProxy = new Map<string, Traffic['proxies'][number]>();
  for (const [stat, amount] of Object.entries(stats)) {
    const [, proxy, direction] = STAT.exec(stat) ?? [];
    if (!direction) continue;
    const bytes = proxy ? getOrCreate(byProxy, proxy, () => ({ proxy, received: 0, sent: 0 })) : total;
    bytes[direction as Direction] = Number(amount);
  }
  return { ...total, proxies: [...byProxy.values()].sort((a, b) => b.received - a.received) };
}
