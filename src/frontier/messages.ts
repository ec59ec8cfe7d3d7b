// What both frontiers report. The Lua scripts get these from `redis/lua-constants.ts`.

/** The stats that a frontier counts by itself. */
export const STAT = {
  enqueued: 'scheduler/enqueued',
  dequeued: 'scheduler/dequeued',
  held: 'scheduler/held',
  recovered: 'scheduler/recovered',
  duplicate: 'dupefilter/filtered',
  tooDeep: 'depth/filtered',
  overBudget: 'budget/cut_off',
  notDue: 'adaptive/not_due',
  pagingStopped: 'paging/stopped',
  retried: 'retry/count',
  failed: 'request_failed_count',
  gone: 'request_gone_count',
  item: 'item_scraped_count',
  duplicateItem: 'item_duplicate_count',
} as const;

/** Why a request was not queued, or why a page's output was dropped. */
export const SKIP_REASON = {
  queued: 'already queued',
  fetched: 'already fetched',
  samePage: 'the same page as one already fetched',
  held: 'held for the next run',
  failed: 'failed in this run',
  notDue: 'its category is not due',
  tooDeep: 'deeper than maxDepth',
  nothingNew: 'the list holds nothing new',
} as const;

/** The values of `Status.reason`, unless a command gave its own. They are stored, so they can't change. */
export const REASON = {
  finished: 'finished',
  maxPages: 'closespider_pagecount',
  allPagesFailed: 'every page failed',
  gaveNothing: 'it gave nothing',
  jobFailed: 'the job failed',
  /** The messages of the checks follow. */
  checksFailed: 'checks failed: ',
  /** The messages of the warnings that found a collapse follow. */
  broken: 'broken: ',
  paused: 'paused',
  cancelled: 'cancelled',
} as const;

/** How `cutOffBy` names a page budget. The route or the host follows. They are stored, so they can't change. */
export const BUDGET = { route: 'maxPages of route ', host: 'maxPagesPerHost on ' } as const;

export const NOT_REVIEWED = `${REASON.checksFailed}they could not be run; the task's log has the cause`;
export const LEASE_EXPIRED = 'its worker died or froze';
