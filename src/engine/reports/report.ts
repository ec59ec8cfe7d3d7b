import { type FilterFill, overCapacity } from '../../frontier/bloom.js';
import type { Counts, Frontier, State } from '../../frontier/frontier.js';
import type { Warning } from '../../frontier/review.js';

/** A task as `stat` shows it. */
export interface TaskReport extends Counts {
  taskid: number;
  name: string;
  /** It is a job, so what `progress` counts as pages are shards. */
  job?: true;
  state: State;
  /** Why it is paused or has failed. */
  reason?: string;
  /** Of the latest run. */
  warnings: Warning[];
  /** Items that each sink has yet to take, and why it is behind. */
  sinks: { name: string; backlog: number; error?: string }[];
  /** Its Bloom filters. `fill` is 1 at capacity. */
  filters?: (FilterFill & { fill: number; warning?: string })[];
  /** How each auto route fetches from each host. Only a single task's `stat` has it. */
  auto?: AutoReport[];
  /** The webhooks that are behind or have failed. Only a single task's `stat` has it. */
  webhooks?: WebhookReport[];
  /** Totals over all runs, under Scrapy's names. The times are the latest run's. */
  stats: Record<string, number | string>;
}

/** How one auto route fetches from one host. */
export interface AutoReport {
  way: 'learning' | 'http' | 'api' | 'app' | 'browser';
  /** Why it takes no faster way. */
  reason?: string;
  /** What would let it go faster. */
  hint?: string;
  /** How many of the route's pages each way gave, on all hosts and in all runs. Samples and checks count as `browser`. */
  pages: { http: number; api: number; app: number; browser: number };
  route: string;
  host: string;
}

/** A webhook that has events waiting, or has ever failed. The rest of its URL is left out, since it may be a secret. */
export interface WebhookReport {
  origin: string;
  pending: number;
  /** Its last failure, and the time of that in ISO 8601. */
  error?: string;
  failedAt?: string;
}

const ALWAYS_SHOWN = ['downloader/request_count', 'item_scraped_count', 'dupefilter/filtered', 'scheduler/enqueued'];

export async function reportOn(taskid: number, name: string, frontier: Frontier): Promise<TaskReport> {
  const { state, reason, ended, startedAt, finishedAt, sinks, filters, ...rest } = await frontier.status();
  const {
    pass: _pass,
    outOfPages: _outOfPages,
    freshRun: _freshRun,
    decided: _decided,
    stoppedAt: _stoppedAt,
    ...counts
  } = rest;
  const stats: TaskReport['stats'] = {
    ...Object.fromEntries(ALWAYS_SHOWN.map((stat) => [stat, 0])),
    ...(await frontier.stats()),
  };
  if (startedAt) stats.start_time = new Date(startedAt).toISOString();
  if (finishedAt) stats.finish_time = new Date(finishedAt).toISOString();
  if (startedAt && finishedAt) stats.elapsed_time_seconds = (finishedAt - startedAt) / 1000;
  if (ended && reason && state !== 'paused') stats.finish_reason = reason;
  return {
    taskid,
    name,
    state,
    reason: (state === 'failed' || state === 'paused') && reason !== state ? reason : undefined,
    ...counts,
    sinks: Object.entries(sinks)
      .map(([name, { backlog, error }]) => ({ name, backlog, error }))
      .sort((a, b) => a.name.localeCompare(b.name)),
    filters: filters?.map((filter) => ({
      ...filter,
      fill: filter.count / filter.capacity,
      warning: overCapacity(filter),
    })),
    stats: Object.fromEntries(Object.entries(stats).sort(([a], [b]) => (a < b ? -1 : 1))),
  };
}
