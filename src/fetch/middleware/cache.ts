import type { Request } from '../../spider/request.js';
import { CACHE_TTL_MS } from '../../spider/settings/caching.js';
import { fingerprint, idOf } from '../../store/fingerprint.js';
import { cachePrefix } from '../../store/ttl-store/cache-keys.js';
import { fileOf } from '../body.js';
import { packResponse, unpackResponse } from '../cache/stored-response.js';
import type { FetchContext, FetchMiddleware } from '../fetch-context.js';
import { isSuccess } from './status.js';

/** Statuses that are an answer about the page, and so are kept if the route accepts them. */
const ABSENT = [404, 410];

/** The development cache. A hit goes no further down the chain, so it needs no login, robots.txt or browser. */
export const cache: FetchMiddleware = async (request, next, context) => {
  const { route, shared, count } = context;
  if (!route.cache) return next(request);
  const { ttlMs = CACHE_TTL_MS } = route.cache === true ? {} : route.cache;
  const key = keyOf(request, context);
  // The kept copy may be the very reason for a retry.
  const packed = request.attempt > 1 || sent.get(context)?.has(key) ? undefined : await shared.cache.get(key);
  sent.set(context, (sent.get(context) ?? new Set<string>()).add(key));
  const stored = packed === undefined ? undefined : unpackResponse(packed);
  if (stored && stored.storedAt + ttlMs > Date.now()) {
    count('httpcache/hit');
    return stored.open();
  }
  count('httpcache/miss');
  const response = await next(request);
  if (fileOf(response)) return response;
  const { status } = response;
  if (isSuccess(status) || (ABSENT.includes(status) && route.acceptStatuses.includes(status))) {
    await shared.cache.set(key, await packResponse(response), ttlMs);
    count('httpcache/store');
  }
  return response;
};

/** The keys that each trip has asked for, which tell when a spider's middleware is sending a request again. */
const sent = new WeakMap<FetchContext, Set<string>>();

function keyOf({ url, method, body, account }: Request, { spider, route, transport }: FetchContext): string {
  const rendered = transport === 'browser';
  // What a page renders to depends on its route's waitFor and interact.
  const parts = [
    transport,
    rendered && route.name,
    account,
    fingerprint({ url: new URL(url), method, body }, rendered),
  ];
  return cachePrefix(spider.name) + idOf(JSON.stringify(parts));
}
