import type { AttemptMetrics } from '../../engine/engine.js';
import type { ProcessInfo } from '../registry/fleet.js';

/** How often a child says that its event loop turns, and how often the supervisor looks. */
export const pulseMsFor = (stallMs: number): number => Math.max(250, stallMs / 10);
/** The pipe on which a child that kills itself leaves the reason. It works while the event loop is stuck. */
export const LAST_WORDS_FD = 4;

export interface Slots {
  browsers: number;
  concurrency: number;
}

/** A spider that is being loaded. `alone` says that no request is running beside it. */
export interface Loading {
  taskId: number;
  alone: boolean;
}

export interface ChildExit {
  /** The name in its leases. */
  owner: string;
  cause: string;
  loading?: Loading;
}

/** What one child is to its worker. */
export interface ChildConfig extends Slots {
  /** Tells the worker from another of the same name. */
  workerId: string;
  index: number;
  owner: string;
  /** Whether it is the one that gives the worker's start-up warnings. */
  herald: boolean;
  /** Those whose leases nobody has ended yet. */
  deaths: ChildExit[];
  /** Tasks that were loading when a child died. */
  suspectLoads: number[];
}

/** What a child tells a supervisor that serves metrics. */
export interface WorkerStats {
  info: ProcessInfo;
  slotsInUse: Record<'browser' | 'static', number>;
  /** Since it last told. */
  endings: AttemptMetrics[];
  /** Why it can't work. */
  trouble?: string;
}

export type ParentMessage<Settings> =
  | { type: 'start'; settings: Settings; seat: ChildConfig }
  | { type: 'died'; death: ChildExit }
  | { type: 'stop' | 'hurry' };

export type ChildMessage =
  | { type: 'pulse' | 'ready' | 'idle' }
  | { type: 'loading'; loading?: Loading }
  | { type: 'vitals'; vitals: WorkerStats }
  | { type: 'buried'; owner: string }
  /** It can't work. No restart would mend a `lasting` cause. */
  | { type: 'failed'; message: string; lasting: boolean };

/** Divides a worker's slots among at most `processes` children, so that each has some. */
export function divide({ browsers, concurrency }: Slots, processes: number): Slots[] {
  const length = Math.max(1, Math.min(processes, Math.max(browsers, concurrency)));
  const part = (total: number, index: number): number => Math.floor(total / length) + Number(index < total % length);
  return Array.from({ length }, (_, index) => ({
    browsers: part(browsers, index),
    concurrency: part(concurrency, index),
  }));
}
