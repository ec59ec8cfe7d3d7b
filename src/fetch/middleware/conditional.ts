import type { Request } from '../../spider/request.js';
import type { Response, ResponseHead } from '../../spider/response.js';
import { fingerprint, hashToId } from '../../store/fingerprint.js';
import { withoutFragment } from '../../util/url.js';
import { findBodyFile } from '../body.js';
import { forbidsStoring, RevalidationCache } from '../cache/revalidation-cache.js';
import { packResponse, unpackResponse } from '../cache/stored-response.js';
import type { ChainContext, FetchMiddleware } from '../chain.js';
import { visitorKey } from '../visitor.js';

/**
 * Conditional GET for list pages. A 304 is answered with the copy of the page, which goes through the handler as
 * if it had just arrived. So a copy says nothing about what is done, and no crash or failure can hide a link.
 */
export const conditional: FetchMiddleware = async (request, next, context) => {
  if (!applies(request, context)) return next(request);
  const { task, attempt, route, transport } = context;
  const copies = new RevalidationCache(task.kv, attempt.info.run);
  const page = fingerprint({ url: new URL(request.url), session: request.session }, transport.renders);
  const visitor = visitorKey(task.spider.settings);
  const key = hashToId(
    JSON.stringify([page, route.name, transport.name, request.account, request.headers, ...visitor]),
  );
  const packed = await copies.get(key);
  // The copy may be the very reason for a retry.
  const isRetry = request.attempt > 1 || attempt.distrustsCopy;
  const copy = packed === undefined || isRetry ? undefined : unpackResponse(packed, task.spider.secrets);
  const conditions = copy && conditionalHeaders(copy);
  let fetched = await next(conditions ? { ...request, headers: { ...request.headers, ...conditions } } : request);
  if (copy && fetched.response.status === 304) {
    if (withoutFragment(fetched.response.url) === withoutFragment(copy.url)) {
      attempt.count('conditional/not_modified');
      // The tab does not show this page.
      context.tabs.release();
      await copies.noteUse(key);
      return { response: await copy.open(), sentUrl: fetched.sentUrl };
    }
    // A redirect now leads elsewhere, to a page of which there is no copy.
    fetched = await next(request);
  }
  const { response } = fetched;
  if (response.status !== 200) return fetched;
  const fresh = isWorthKeeping(response) ? await packResponse(response, task.spider.secrets) : undefined;
  await copies.replace(key, packed, fresh);
  return fetched;
};

function applies({ method, headers }: Request, { route, task, transport }: ChainContext): boolean {
  if (!route.list || route.cache || method !== 'GET') return false;
  if (Object.keys(headers).some((name) => name.startsWith('if-'))) return false;
  // An unchanged shell says nothing of what its scripts fetch, and the spider's own checks would misread an empty 304.
  const { login, middleware } = task.spider.settings;
  return route.conditional ?? (!transport.renders && !login && !route.banned && !middleware.length);
}

function conditionalHeaders({ headers }: ResponseHead): Record<string, string> | undefined {
  if (headers.etag) return { 'if-none-match': headers.etag };
  return headers['last-modified'] ? { 'if-modified-since': headers['last-modified'] } : undefined;
}

function isWorthKeeping(response: Response): boolean {
  return conditionalHeaders(response) !== undefined && !forbidsStoring(response) && !findBodyFile(response);
}
