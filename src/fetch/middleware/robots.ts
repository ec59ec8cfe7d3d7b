import type { Request } from '../../spider/request.js';
import { Skipped } from '../errors.js';
import type { Step, Trip } from '../fetch-context.js';
import { rulesFor } from '../robots/lookup.js';
import { productToken } from '../robots/product-token.js';
import { isLoginPage } from '../session/site.js';

const crawlDelays = new WeakMap<Trip, number>();

/** The Crawl-delay of the site that the trip is about to ask. */
export function crawlDelayMs(trip: Trip): number {
  return crawlDelays.get(trip) ?? 0;
}

/** Skips what robots.txt forbids. */
export const robots: Step = async (request, next, trip) => {
  if (!trip.spider.settings.politeness.robots) return next(request);
  await obey(request, trip);
  const response = await next(request);
  // A browser follows redirects by itself, so all that can be done is to keep the page from the handler.
  if (trip.transport === 'browser' && response.url !== request.url && /^https?:/.test(response.url)) {
    await obey({ ...request, url: response.url }, trip);
  }
  return response;
};

async function obey(request: Request, trip: Trip): Promise<void> {
  const url = new URL(request.url);
  const rules = await rulesFor(url.origin, request, trip);
  const token = productToken(request.headers['user-agent'] ?? request.userAgent);
  // Many sites forbid their login page. Skipping a redirect to it would hide that the login has ended.
  if (!rules.allows(url, token) && !isLoginPage(url.href, trip.spider.settings.login)) {
    throw new Skipped('robotstxt/forbidden', `${url.origin}/robots.txt forbids ${url.pathname}`);
  }
  crawlDelays.set(trip, rules.crawlDelayMs(token));
}
