import type { Lease } from '../../frontier/frontier.js';
import {
  EVENT_HOOK_QUEUE,
  isPage,
  REPARSE_QUEUE,
  RUN_HOOK_QUEUE,
  SITEMAP_QUEUE,
  SPOT_CHECK_QUEUE,
  START_QUEUE,
  SYSTEM_ID,
} from '../../frontier/queue-names.js';

/** A reader may wait for hours. With a host of its own, it leaves the limit on a host to the task's hooks. */
export const READER_HOST = 'start-urls';

type Request = Pick<Lease, 'id' | 'queue' | 'host' | 'data'>;

/** Each kind of system request: its queue, and what tells it from the later kinds of that queue. */
const KINDS = {
  /** A pushed entry that was invalid, and is tried again. */
  pushRetry: [START_QUEUE, ({ data }) => 'pushed' in JSON.parse(data)],
  /** Reads start URLs as the queue needs them, which may take as long as the run. */
  startReader: [START_QUEUE, ({ host }) => host === READER_HOST],
  start: [START_QUEUE],
  sitemap: [SITEMAP_QUEUE],
  reparse: [REPARSE_QUEUE],
  spotCheck: [SPOT_CHECK_QUEUE],
  runStarted: [RUN_HOOK_QUEUE, ({ id }) => id === SYSTEM_ID.runStarted],
  review: [RUN_HOOK_QUEUE, ({ id }) => id === SYSTEM_ID.review],
  runFinished: [RUN_HOOK_QUEUE],
  /** A handler's `submit`. */
  submission: [EVENT_HOOK_QUEUE, ({ id }) => id.startsWith(SYSTEM_ID.submission)],
  /** A call of the `item` or `requestFailed` hook. */
  eventHook: [EVENT_HOOK_QUEUE],
} satisfies Record<string, [queue: string, test?: (request: Request) => boolean]>;

/** System requests are the engine's own work. They are leased like pages, so they survive a crash too. */
export type SystemKind = keyof typeof KINDS;

/** Those that system slots serve. A spot check takes a browser slot. */
export const SYSTEM_QUEUES = [...new Set(Object.values(KINDS).map(([queue]) => queue))].filter(
  (queue) => queue !== SPOT_CHECK_QUEUE,
);

export function kindOf(request: Request): SystemKind | 'page' {
  if (isPage(request)) return 'page';
  const kinds = Object.entries(KINDS) as [SystemKind, [string, ((request: Request) => boolean)?]][];
  return kinds.find(([, [queue, test]]) => queue === request.queue && (test?.(request) ?? true))?.[0] ?? 'page';
}
