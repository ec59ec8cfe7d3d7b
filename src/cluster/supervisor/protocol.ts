import type { AttemptMetrics } from '../../engine/engine.js';
import type { ProcessInfo } from '../registry/fleet.js';

/** How often a child sends its supervisor a heartbeat, which shows that its event loop is not stuck. */
export const heartbeatMsFor = (stallMs: number): number => Math.max(250, stallMs / 10);
/** The pipe to which a child writes its exit reason before it kills itself. It works while the event loop is stuck. */
export const EXIT_REASON_FD = 4;

export interface Slots {
  browsers: number;
  concurrency: number;
}

/** A spider that is being loaded. If `exclusive`, no request runs at the same time. */
export interface SpiderLoad {
  taskId: number;
  exclusive: boolean;
}

export interface ChildExit {
  /** The name that the child's leases carry. */
  owner: string;
  cause: string;
  loading?: SpiderLoad;
}

/** One child's identity and its share of the worker's slots. */
export interface ChildConfig extends Slots {
  /** Distinguishes the worker from another of the same name. */
  workerId: string;
  index: number;
  owner: string;
  /** Only the worker's first child is primary. It logs the start-up warnings, so that they appear once. */
  primary: boolean;
  /** Earlier children whose leases have not been reclaimed yet. */
  unreclaimedExits: ChildExit[];
  /** Ids of the tasks that were loading when a child died. */
  quarantinedLoads: number[];
}

/** What a child sends to a supervisor that serves metrics. */
export interface WorkerStats {
  info: ProcessInfo;
  slotsInUse: Record<'browser' | 'static', number>;
  /** The attempts that ended since the last message. */
  attempts: AttemptMetrics[];
  /** Why the child can't work, if it can't. */
  problem?: string;
}

export type ParentMessage<Settings> =
  | { type: 'start'; settings: Settings; config: ChildConfig }
  | { type: 'exited'; exit: ChildExit }
  | { type: 'stop' | 'forceStop' };

export type ChildMessage =
  | { type: 'heartbeat' | 'ready' | 'idle' }
  | { type: 'loading'; loading?: SpiderLoad }
  | { type: 'stats'; stats: WorkerStats }
  | { type: 'reclaimed'; owner: string }
  /** The child can't work. If the error is `permanent`, a restart would not fix it. */
  | { type: 'failed'; error: string; permanent: boolean };

/** Divides a worker's slots among at most `processes` children, so that each has some. */
export function divide({ browsers, concurrency }: Slots, processes: number): Slots[] {
  const length = Math.max(1, Math.min(processes, Math.max(browsers, concurrency)));
  const part = (total: number, index: number): number => Math.floor(total / length) + Number(index < total % length);
  return Array.from({ length }, (_, index) => ({
    browsers: part(browsers, index),
    concurrency: part(concurrency, index),
  }));
}
