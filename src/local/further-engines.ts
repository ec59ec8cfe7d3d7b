import type { Engine } from '../engine/engine.js';
import type { Task } from '../engine/task.js';

/** A run as it is in its caller's thread. Further engines share its task's frontier and services. */
export interface FirstEngine {
  engine: Engine;
  task: Task;
  leaseMs: number;
  /** Ends the run with an error. */
  fail(error: unknown): void;
}

export type FurtherEngines = Pick<Engine, 'stop'>;
