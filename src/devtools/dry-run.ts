import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { Attempt } from '../engine/attempt.js';
import { createEntry } from '../engine/stored-request.js';
import { createTask, type Task, toRules } from '../engine/task.js';
import { Requeue } from '../fetch/errors.js';
import { widenScope } from '../fetch/scope.js';
import type { Lease } from '../frontier/frontier.js';
import { MemoryFrontier } from '../frontier/memory/memory-frontier.js';
import { crawlableUrl, type Meta } from '../spider/request.js';
import type { ResolvedRoute, Spider } from '../spider/spider.js';
import { MemoryHostLimiter } from '../store/host-limiter/memory-host-limiter.js';
import { MemoryTtlStore } from '../store/ttl-store/memory-ttl-store.js';
import { InputError } from '../util/errors.js';
import { HandlerWatch } from './handler-watch.js';
import { listeningLog } from './listening-log.js';

const SKIPPED = 'skipped: ';
const MAX_BACKOFF_MS = 1000;
const NOT_READY = 'the site is not ready, so a crawl would come back to this page; try later';

export interface PageChoice {
  url: string;
  /** Left out, the first route that matches the URL. */
  route?: string;
  meta?: Meta;
}

/** One request of a task that has no queue to commit to and no sinks. */
export interface DryRunTarget {
  task: Task;
  lease: Lease;
  route: ResolvedRoute;
}

/** From now on the spider saves into `files`, in place of its own folder or bucket. */
export async function prepareDryRun(
  spider: Spider,
  page: PageChoice,
  files: string,
  log: Logger,
): Promise<DryRunTarget> {
  if (spider.job) throw new InputError(`"${spider.name}" is a job, which has no pages; give a spider`);
  if (spider.settings.files !== undefined) spider.settings.files = files;
  const url = crawlableUrl(page.url);
  const request = requestFor(spider, page);
  const frontier = new MemoryFrontier(toRules(spider, {}));
  // Only a task that runs can be paused, which is how a refused login shows.
  await frontier.control({ action: 'start' });
  const ttlStore = new MemoryTtlStore();
  const shared = { hostLimiter: new MemoryHostLimiter(), ttlStore, cache: ttlStore };
  const redis = () => Promise.reject(new Error('a dry run has no Redis'));
  const task = createTask({ id: 0, uid: '', spider, frontier, shared, log }, { sinks: [], redis }, {});
  const { startUrls } = spider.settings;
  const starts = Array.isArray(startUrls) ? startUrls.flatMap((start) => URL.parse(start.url)?.hostname ?? []) : [];
  await widenScope(task, starts);
  await task.startOrigins.noteListed();
  await task.startOrigins.note([{ url, isPushed: true }]);
  return { task, ...request };
}

/** The request for a page, as if it had been claimed. */
export function requestFor(spider: Spider, page: PageChoice): Omit<DryRunTarget, 'task'> {
  const url = crawlableUrl(page.url);
  const route = page.route === undefined ? matchingRoute(spider, url) : spider.route(page.route);
  const entry = createEntry(spider, url, { route: route.name, meta: page.meta }, { origin: 'start', nonce: '' });
  return { lease: { ...entry, token: '', run: 1, attempts: 0, crashes: 0 }, route };
}

/** A request that waits for a login is requeued meanwhile, and a queue would bring it again. */
export async function loadInTurn<Loaded extends { error?: unknown }>(
  { task, route }: DryRunTarget,
  load: () => Promise<Loaded>,
): Promise<Loaded> {
  for (const limit = Date.now() + 2 * route.timeoutMs; ; ) {
    const loaded = await load();
    if (!(loaded.error instanceof Requeue)) return loaded;
    const { state, reason } = await task.frontier.status();
    const { backoffMs = 0 } = loaded.error;
    if (state === 'paused') return { ...loaded, error: new Error(reason) };
    if (backoffMs > MAX_BACKOFF_MS || Date.now() > limit) return { ...loaded, error: new Error(NOT_READY) };
    await sleep(backoffMs);
  }
}

function matchingRoute(spider: Spider, url: URL): ResolvedRoute {
  const routes = [...spider.routes.values()];
  if (routes.some(({ matches }) => matches(url))) return spider.routeFor(url);
  const reasons = routes.map(({ name, match }) => {
    if (match === false) return `"${name}" is reached only by name`;
    if (typeof match === 'function') return `"${name}" has a function that returned false`;
    return typeof match === 'string'
      ? `"${name}" wants the path ${match}, not ${url.pathname}${match.includes('#') ? url.hash : ''}`
      : `"${name}" wants ${match} in the whole URL`;
  });
  throw new InputError(`no route matches ${url.href}: ${reasons.join('; ')}; widen a "match", or name the route`);
}

/** One attempt at the target's request, and all that was seen of it. */
export class DryRun {
  readonly attempt: Attempt;
  readonly route: ResolvedRoute;
  readonly watch: HandlerWatch;
  readonly skipped: { url: string; reason: string }[] = [];

  /** The lines that the engine and the handler log go on to `log`, if one is given. */
  constructor({ task, lease, route: own }: DryRunTarget, changes: Partial<ResolvedRoute> = {}, log?: Logger) {
    const listening = listeningLog(({ level, msg = '', ...fields }) => {
      const isSkip = level === 'debug' && msg.startsWith(SKIPPED);
      if (isSkip && fields.url) this.skipped.push({ url: fields.url, reason: msg.slice(SKIPPED.length) });
      else log?.[level](fields, msg);
    });
    const route = { ...own, cache: false, conditional: false, ...changes };
    this.watch = new HandlerWatch(task.spider.trace);
    this.route = { ...route, handle: (handlerContext) => route.handle(this.watch.over(handlerContext)) };
    this.attempt = new Attempt({ ...task, log: listening }, lease);
    // There is no queue to go back to, so the request waits for its host in place.
    this.attempt.underway = true;
  }
}
