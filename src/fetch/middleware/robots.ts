import type { Request } from '../../spider/request.js';
import type { ChainContext, FetchMiddleware } from '../chain.js';
import { Skipped } from '../errors.js';
import { rulesFor } from '../robots/lookup.js';
import { productToken } from '../robots/product-token.js';
import { isLoginPage } from '../session/site.js';

/** Skips what robots.txt forbids. */
export const robots: FetchMiddleware = async (request, next, context) => {
  if (!context.task.spider.settings.politeness.robots) return next(request);
  let delayMs = await obey(request, context);
  const fetched = await next(request, {
    crawlDelayMs: () => delayMs,
    obeyRobots: (url) => obey({ ...request, url }, context, true),
  });
  const { url } = fetched.response;
  // Where a script or a refresh has led a browser is known only now. Pausing for that would slow every page.
  if (url !== request.url && /^https?:/.test(url)) delayMs = await obey({ ...request, url }, context);
  return fetched;
};

/** Gives the site's Crawl-delay, if the request is allowed. */
async function obey(request: Request, context: ChainContext, hasPermit = false): Promise<number> {
  const url = new URL(request.url);
  const rules = await rulesFor(url.origin, request, context, hasPermit);
  const token = productToken(request.headers['user-agent'] ?? request.userAgent);
  // Many sites forbid their login page. Skipping a redirect to it would hide that the login has ended.
  if (!rules.allows(url, token) && !isLoginPage(url.href, context.task.spider.settings.login)) {
    throw new Skipped('robotstxt/forbidden', 'forbiddenByRobots', `${url.origin}/robots.txt forbids ${url.pathname}`);
  }
  return rules.crawlDelayMs(token);
}
