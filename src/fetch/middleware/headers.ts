import type { FetchMiddleware } from '../fetch-context.js';
import { siteOf } from '../session/site.js';

/** Headers that are likely to prove who is asking. They stay with the site that the crawl started on. */
const CREDENTIAL = /auth|cookie|key|secret|session|token/;

/** Adds the spider's and the route's headers, Basic auth and the Referer, beneath the request's own. */
export const defaultHeaders: FetchMiddleware = (request, next, { task, attempt, route, referer }) => {
  const { site } = attempt.info;
  const url = new URL(request.url);
  const headers: Record<string, string> = { ...task.spider.settings.headers, ...route.headers };
  if (route.auth) {
    headers.authorization = `Basic ${Buffer.from(`${route.auth.username}:${route.auth.password}`).toString('base64')}`;
  }
  if (url.hostname !== site && siteOf(url.hostname) !== siteOf(site)) {
    for (const name of Object.keys(headers)) if (CREDENTIAL.test(name)) delete headers[name];
  }
  const from = route.referer && referer ? refererFor(new URL(referer), url) : undefined;
  return next({ ...request, headers: { ...(from && { referer: from }), ...headers, ...request.headers } });
};

/** A browser's default policy, strict-origin-when-cross-origin. */
function refererFor(page: URL, target: URL): string | undefined {
  if (page.origin === target.origin) return page.origin + page.pathname + page.search;
  return page.protocol === 'https:' && target.protocol === 'http:' ? undefined : `${page.origin}/`;
}
