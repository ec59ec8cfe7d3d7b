import type { Request } from '../../spider/request.js';
import type { ResolvedRoute, Settings } from '../../spider/spider.js';
import { fingerprint, hashToId } from '../../store/fingerprint.js';
import { cachePrefix } from '../../store/ttl-store/cache-keys.js';
import { findBodyFile } from '../body.js';
import { packResponse, unpackResponse } from '../cache/stored-response.js';
import type { ChainContext, FetchMiddleware } from '../chain.js';
import { isSuccess } from '../statuses.js';
import { visitorKey } from '../visitor.js';

export const CACHE_TTL_MS = 24 * 3_600_000;

/** Statuses that are an answer about the page, and so are kept if the route accepts them. */
const ABSENT = [404, 410];

/** The development cache. A hit goes no further down the chain, so it needs no login, robots.txt or browser. */
export const cache: FetchMiddleware = async (request, next, context) => {
  const { route, task, attempt, sentBefore } = context;
  if (!route.cache) return next(request);
  const { ttlMs = CACHE_TTL_MS } = route.cache === true ? {} : route.cache;
  const key = cacheKey(request, context);
  // The kept copy may be the very reason for a retry.
  const isRetry =
    request.attempt > 1 || attempt.distrustsCopy || sentBefore?.some((sent) => cacheKey(sent, context) === key);
  const packed = isRetry ? undefined : await task.shared.cache.get(key);
  const stored = packed === undefined ? undefined : unpackResponse(packed, task.spider.secrets);
  if (stored && stored.storedAt + ttlMs > Date.now()) {
    attempt.count('httpcache/hit');
    return { response: await stored.open() };
  }
  attempt.count('httpcache/miss');
  const fetched = await next(request);
  const { response } = fetched;
  if (findBodyFile(response)) return fetched;
  const { status } = response;
  if (isSuccess(status) || (ABSENT.includes(status) && route.acceptStatuses.includes(status))) {
    await task.shared.cache.set(key, await packResponse(response, task.spider.secrets), ttlMs);
    attempt.count('httpcache/store');
  }
  return fetched;
};

function cacheKey({ url, method, body, account, session }: Request, { task, route, transport }: ChainContext): string {
  const rendered = transport.renders;
  // Not one that the route has learned, which the next run may not know.
  const { flatten } = task.spider.route(route.name);
  const parts = [
    transport.name,
    rendered && route.name,
    account,
    fingerprint({ url: new URL(url), method, body, session }, rendered),
    ...(rendered && flatten ? [flatten] : []),
    ...listShapingSettings(task.spider.settings, route, rendered),
    ...visitorKey(task.spider.settings),
  ];
  return cachePrefix(task.spider.name) + hashToId(JSON.stringify(parts));
}

/** The settings that change a response, so that editing one fetches the page again. Those that are not set add nothing. */
function listShapingSettings(settings: Settings, route: ResolvedRoute, rendered: boolean): [string, unknown][] {
  const headers = { ...settings.headers, ...route.headers };
  const shaping = {
    headers: Object.keys(headers).length ? headers : undefined,
    user: route.auth?.username,
    ...(rendered && {
      waitFor: route.waitFor,
      interact: route.interact?.toString(),
      settle: route.settle,
      dismissBanners: route.dismissBanners || undefined,
    }),
  };
  return Object.entries(shaping).filter(([, value]) => value !== undefined);
}
