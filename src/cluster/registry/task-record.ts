import type { SinkBindings } from '../../items/delivery/bindings.js';
import type { Params } from '../../spider/context.js';
import type { Overrides } from '../../spider/overrides.js';
import type { TaskTerms } from '../../spider/spider.js';
import type { StoredWebhook } from '../../spider/webhook.js';

/** A task as it was submitted, with any later changes. This is a stored format: only add to it. */
export interface TaskRecord extends TaskTerms {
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
  /** The settings that decide the layout of the task's keys, each as JSON. No revision may change them. */
  layout: Record<string, string>;
  /** The queues of every revision, since requests may still wait in an older one's. */
  queues: string[];
  /** Absent for a job. */
  routeModes?: Record<string, 'browser' | 'static' | 'auto'>;
  /** Absent in tasks from version 0.1.0, which identify a sink by its position in the spider's list. */
  sinks?: SinkBindings;
  weight: number;
  priority: number;
  /** The name of the only worker that may run it. */
  on?: string;
  spread?: 'one' | 'each';
  /** The number of parts that a job runs in. */
  shards?: number;
  after?: number[];
  /** Keeps items in Redis after the sinks have them: for good if a dependant task reads them, or while a setting says so. */
  keepItems?: boolean | 'setting';
  /** It has kept its items from its start, so none is missing. */
  keptAll?: true;
  overrides?: Overrides;
  /** How long the task is kept after it ends. */
  keepMs?: number;
  signature?: string;
  /** Where to report that its spider does not load. It has its own signature, since that may be why. */
  notify?: { webhooks: StoredWebhook[]; signature?: string };
  /** It was made of a deployment, and no worker has yet loaded it with its params. Until then it can't start. */
  provisional?: true;
}

export const isJob = ({ layout }: TaskRecord): boolean => layout.kind === JSON.stringify('job');

/** Tells a task from any other, on any cluster. */
export const taskUid = ({ id, submittedAt }: TaskRecord): string => `${id}-${submittedAt}`;

/** The version of a spider's code, as users see it. */
export const shortHash = (bundle: string): string => bundle.slice(0, 12);
