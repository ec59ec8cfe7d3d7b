import { type IncidentKind, type Incidents, sumIncidents } from '../store/incidents.js';
import type { RunState } from './run-state.js';

/** One reason why a run is incomplete, or gave little. */
export interface Cause {
  kind: string;
  count: number;
  /** One line, with the count, the example and the fix. */
  message: string;
  example?: string;
  /** Whether it makes the run incomplete. If not, it only explains. */
  incomplete: boolean;
}

/** How a run has turned out. Every report, exit code, event and metric takes it from `judgeRun`. */
export interface Outcome {
  /** Absent until the run has ended, and its sinks have answered. */
  complete?: boolean;
  causes: Cause[];
}

export interface RunFacts extends Pick<RunState, 'phase' | 'progress' | 'failedBy' | 'incidents' | 'gaveNothing'> {
  maxFailedShare?: number;
  /** Only for the latest run, once it has ended. */
  sinks?: RunState['sinks'];
}

/**
 * - `loss`: the run is incomplete;
 * - `failure`: the same, unless `checks.maxFailedShare` allows for it;
 * - `skip`: it is mentioned if there is enough of it to show in the result;
 * - `hint`: it is ordinary, and is mentioned only if the run gave nothing.
 */
type Weight = 'loss' | 'failure' | 'skip' | 'hint';

/** What is skipped is mentioned from this share of the run's pages on. */
const NOTABLE_SHARE = 0.1;

const RETRY = 'fix the cause, then retry or run again';
const ALLOW = 'add that host to allowedDomains, or correct the start URLs';
const SEE_PAGE = 'see what its handler gets with "crawl-cluster inspect"';

/** In the order in which they are reported. "(s)" becomes a plural's ending. */
const CAUSES: Record<IncidentKind, [weight: Weight, what: string, fix: string]> = {
  failedStart: ['loss', 'attempt(s) to read the start URLs failed', RETRY],
  failedPages: ['failure', 'page(s) failed', `${RETRY}. A broad crawl may allow for a few with checks.maxFailedShare`],
  invalidUrls: ['failure', 'URL(s) could not be queued', 'correct them or the spider, then retry or run again'],
  invalidItems: ['failure', 'item(s) set aside as invalid', 'fix the handler or its schema, then retry or run afresh'],
  refusedItems: ['loss', 'item(s) refused by a sink', 'fix the sink or the items, then retry or run again'],
  failedHooks: ['loss', 'hook call(s) failed', 'fix the hook'],
  failedSystemRequests: ['loss', 'system request(s) failed', RETRY],
  notReparsed: ['loss', 'page(s) could not be reparsed', 'run afresh to fetch from the site'],
  maxScreens: ['loss', 'list(s) cut off at the time limit of paginate', 'set paginate.maxScreens'],
  stalledLists: ['loss', 'list(s) stalled before the end', "check the route's waitFor and paginate"],
  unfinishedScrolls: ['loss', 'page(s) still loading when scrollToEnd stopped', 'set maxScrolls, or raise timeoutMs'],
  longUrls: ['loss', 'link(s) past the length limit of a URL', 'send the data in a POST, or leave the link out'],
  gonePages: ['skip', 'page(s) gone', 'if that is a surprise, check the links that the spider follows'],
  forbiddenByRobots: [
    'skip',
    'URL(s) forbidden by robots.txt',
    'if the site permits it, set politeness.robots to false',
  ],
  offsiteSitemapUrls: ['skip', 'sitemap URL(s) skipped for being on another host', ALLOW],
  offsiteRedirects: ['skip', 'page(s) redirected to another host', ALLOW],
  unreadLines: ['skip', 'line(s) of a list skipped for being no URL', 'start each with http:// or https://'],
  brokenJson: ['skip', 'broken block(s) of JSON-LD or other JSON left out', 'read those values with $'],
  offsiteLinks: ['hint', 'link(s) skipped for leading to another host', ALLOW],
  unroutedUrls: ['hint', 'URL(s) matched no route', 'widen a route\'s "match"'],
  droppedByMiddleware: ['hint', 'request(s) dropped by middleware', 'check when it returns null'],
  emptyPages: ['hint', 'page(s) gave no item and no link', SEE_PAGE],
};

const NO_PAGES = 'no page reached a handler; check that the start URLs or the sitemaps list some';

export function judgeRun(run: RunFacts): Outcome {
  const behind = Object.entries(run.sinks ?? {}).filter(([, { backlog }]) => backlog > 0);
  const causes = [
    ...listIncidents(run),
    ...behind.flatMap(([name, { backlog, error }]) =>
      error ? toCause('undeliveredItems', backlog, `item(s) waiting for sink "${name}"`, 'fix the sink', error) : [],
    ),
  ];
  if (run.gaveNothing && !causes.length)
    causes.push({ kind: 'noPages', count: 0, message: NO_PAGES, incomplete: true });
  if (run.phase === 'waiting' || run.phase === 'running') return { causes };
  if (run.phase !== 'finished' || !isLossless(causes)) return { complete: false, causes };
  return { complete: behind.length ? undefined : true, causes };
}

export const isLossless = (causes: Cause[]): boolean => !causes.some(({ incomplete }) => incomplete);

/** A run's progress as it is reported, with its gone pages if it has any. */
export function withGone(progress: RunState['progress'], failedBy: Incidents | undefined): RunState['progress'] {
  return { ...progress, ...(failedBy?.gonePages && { gone: failedBy.gonePages.count }) };
}

/** The counts of a summary. An item that a sink refused counts as failed too. */
export function describeCounts({ progress, causes, held, job }: Summary): string {
  const { pages, items, failures, gone } = progress;
  const refused = causes.find(({ kind }) => kind === 'refusedItems')?.count ?? 0;
  const counts = [`${pages} ${job ? 'shards' : 'pages'}`, `${items} items`, held && `${held} held`];
  return [...counts, `${failures + refused} failed`, gone && `${gone} gone`].filter(Boolean).join(', ');
}

type Summary = Pick<RunFacts, 'progress'> & Outcome & { held?: number; job?: boolean };

function listIncidents({ progress: { pages, failures }, maxFailedShare = 0, gaveNothing, ...run }: RunFacts): Cause[] {
  const all = sumIncidents([run.failedBy, run.incidents]);
  const isTolerated = failures / (pages + failures) <= maxFailedShare;
  return Object.entries(CAUSES).flatMap(([kind, [weight, what, fix]]) => {
    const { count = 0, example = '' } = all[kind as IncidentKind] ?? {};
    const least = gaveNothing ? 0 : { loss: 0, failure: 0, skip: NOTABLE_SHARE * pages, hint: Infinity }[weight];
    if (count <= least) return [];
    if (weight !== 'failure' || !isTolerated)
      return { ...toCause(kind, count, what, fix, example), incomplete: weight === 'loss' || weight === 'failure' };
    return { ...toCause(kind, count, what, 'that is within checks.maxFailedShare', example), incomplete: false };
  });
}

function toCause(kind: string, count: number, what: string, fix: string, example: string): Cause {
  const [plural, suchAs] = count > 1 ? ['s', 'such as '] : ['', ''];
  const message = `${count} ${what.replace('(s)', plural)} (${suchAs}${example}); ${fix}`;
  return { kind, count, message, example, incomplete: true };
}
