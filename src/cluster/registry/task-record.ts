import type { SinkBindings } from '../../items/delivery/bindings.js';
import type { Params } from '../../spider/context.js';
import type { Overrides } from '../../spider/overrides.js';

/** What was submitted, and has been set since. This is a stored format: only add to it. */
export interface TaskRecord {
  id: number;
  name: string;
  /** The hash of its code. */
  bundle: string;
  params: Params;
  startKey: string;
  /** The hash tag of its keys. */
  tag: string;
  partitions: number;
  submittedAt: number;
  /** Counts the changes to this record. */
  revision: number;
  /** The settings that its keys were laid out by, each as JSON. No revision may change them. */
  layout: Record<string, string>;
  /** Those of all its revisions, since requests may still wait in any of them. */
  queues: string[];
  /** Absent for a job. */
  routeModes?: Record<string, 'browser' | 'static' | 'auto'>;
  /** If absent, its sinks are named by their places in the spider's list. */
  sinks?: SinkBindings;
  weight: number;
  priority: number;
  /** The name of the only worker that may run it. */
  on?: string;
  spread?: 'one' | 'each';
  /** Of a job. */
  shards?: number;
  after?: number[];
  /** A dependant reads its items. */
  keepItems?: boolean;
  overrides?: Overrides;
  /** How long after its end it is deleted. */
  keepMs?: number;
  signature?: string;
}
