// The names of a task's queues. They are stored, so they can't change. The Lua scripts get them from here too.
//
//   item          the pages of the route "item"
//   item!render   those of an auto route that must be rendered; item!check, those to be tried both ways
//   item!redo     those whose guess a spot check has withdrawn
//   item!alone    quarantined requests, of any queue
//   !start        system requests, which the engine makes for itself; also !sitemap, !run-hook and so on

/** No route's name holds this. */
export const QUEUE_MARK = '!';

/** The request that opens a run by reading the spider's start URLs. */
export const START_QUEUE = '!start';
/** Sitemap files. They are fetched, but are not pages. */
export const SITEMAP_QUEUE = '!sitemap';
/** `runStarted`, the review of a run, and `runFinished`. While one is pending, no other queue gives work. */
export const RUN_HOOK_QUEUE = '!run-hook';
/** The calls of `item` and `requestFailed`. A run does not end before them, whatever limit it has reached. */
export const EVENT_HOOK_QUEUE = '!event-hook';
/** The checks of auto mode's guesses, which need a browser. Like those calls, they outlast a run's limits. */
export const SPOT_CHECK_QUEUE = '!spot-check';
/** The archived pages of a reparse. */
export const REPARSE_QUEUE = '!reparse';
export const QUARANTINE_SUFFIX = '!alone';
export const REDO_SUFFIX = '!redo';

/** The ids of the system requests. One that ends in a colon has a suffix. */
export const SYSTEM_ID = {
  start: 'start',
  runStarted: 'runStarted',
  review: 'review',
  runFinished: 'runFinished',
  requestFailed: 'failed:',
  reparse: 'reparse:',
  submission: 'submit:',
  spotCheck: 'check:',
} as const;

export const renderQueue = (route: string): string => `${route}!render`;
export const checkQueue = (route: string): string => `${route}!check`;
export const redoQueue = (route: string): string => route + REDO_SUFFIX;

/** Whether a request is a page, and not a system request. */
export function isPage({ queue }: { queue: string }): boolean {
  return !queue.startsWith(QUEUE_MARK);
}

export function isFetched(request: { queue: string }): boolean {
  return isPage(request) || request.queue === SITEMAP_QUEUE;
}

/** The route of a page. For a system request it is the name of its queue. */
export function readRouteName({ queue }: { queue: string }): string {
  const end = queue.indexOf(QUEUE_MARK, 1);
  return end < 0 ? queue : queue.slice(0, end);
}
