import TinyQueue from 'tinyqueue';
import type { Entry } from '../../store/entry.js';
import { type FrontierRules, QUARANTINE_CRASHES } from '../frontier.js';

export interface Pending extends Entry {
  sequence: number;
  attempts: number;
  crashes: number;
}

export interface Timed<Held extends Entry = Pending> {
  entry: Held;
  due: number;
}

/** As a sorted set orders them. */
export function byTime(a: Timed<Entry>, b: Timed<Entry>): number {
  return a.due - b.due || (a.entry.id < b.entry.id ? -1 : 1);
}

interface Lane {
  host: string;
  queue: string;
  alone: boolean;
  entries: TinyQueue<Pending>;
  restsUntil: number;
}

/** The waiting requests, in one queue for each route and host. */
export class HostQueues {
  readonly #lanes = new Map<string, Lane>();
  readonly #busy = new Map<string, number>();

  constructor(private readonly rules: FrontierRules) {}

  push(entry: Pending): void {
    this.#laneOf(entry).entries.push(entry);
  }

  /** Closes the lane that an entry belongs to. */
  rest(entry: Pending, until: number): void {
    const lane = this.#laneOf(entry);
    lane.restsUntil = Math.max(until, lane.restsUntil);
  }

  #laneOf(entry: Pending): Lane {
    const { host, queue } = entry;
    const alone = entry.crashes >= QUARANTINE_CRASHES;
    let lane = this.#lanes.get(`${host} ${queue} ${alone}`);
    if (!lane) {
      lane = {
        host,
        queue,
        alone,
        entries: new TinyQueue<Pending>([], (a, b) => this.#rank(a) - this.#rank(b)),
        restsUntil: 0,
      };
      this.#lanes.set(`${host} ${queue} ${alone}`, lane);
    }
    return lane;
  }

  /** Takes the best request among the lanes that are ready, and counts it against its host. */
  take(wanted: (queue: string) => boolean, alone: boolean, now: number): Pending | undefined {
    let best: Lane | undefined;
    for (const lane of this.#lanes.values()) {
      if (lane.restsUntil > now || !lane.entries.length || lane.alone !== alone || !wanted(lane.queue)) continue;
      if ((this.#busy.get(lane.host) ?? 0) >= this.rules.hostConcurrency) continue;
      if (!best || this.#rank(lane.entries.peek()) < this.#rank(best.entries.peek())) best = lane;
    }
    if (!best) return undefined;
    this.#busy.set(best.host, (this.#busy.get(best.host) ?? 0) + 1);
    if (best.entries.length === 1) this.#lanes.delete(`${best.host} ${best.queue} ${best.alone}`);
    return best.entries.pop();
  }

  hasSuspects(wanted: (queue: string) => boolean): boolean {
    for (const { alone, queue } of this.#lanes.values()) if (alone && wanted(queue)) return true;
    return false;
  }

  free(host: string): void {
    const busy = (this.#busy.get(host) ?? 0) - 1;
    if (busy > 0) this.#busy.set(host, busy);
    else this.#busy.delete(host);
  }

  /** When the next resting lane reopens. */
  nextOpening(now: number): number {
    let next = Number.POSITIVE_INFINITY;
    for (const { restsUntil } of this.#lanes.values()) if (restsUntil > now) next = Math.min(next, restsUntil);
    return next;
  }

  #rank(entry: Pending | undefined): number {
    if (!entry) return Number.POSITIVE_INFINITY;
    if (this.rules.order === 'priority') return entry.sequence - entry.priority * 2 ** 32;
    return this.rules.order === 'fifo' ? entry.sequence : -entry.sequence;
  }
}
