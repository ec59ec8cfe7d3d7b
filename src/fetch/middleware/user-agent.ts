import type { Request } from '../../spider/request.js';
import { extended } from '../../util/objects.js';
import { passOnToPopups } from '../browser/popup-user-agent.js';
import { findOwnSession } from '../browser/private-page.js';
import type { Tab } from '../browser/tab.js';
import type { FetchMiddleware } from '../chain.js';
import { DEFAULT_USER_AGENT, deriveClientHints, hintHeaders, navigatorPlatform } from '../network/client-hints.js';
import { pickUserAgent } from '../network/identity.js';
import { listLanguages } from '../visitor.js';

const ACCEPT = 'text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,image/apng,*/*;q=0.8';

/** Gives a request the route's user agent, unless it has one. */
export const chooseUserAgent: FetchMiddleware = (request, next, context) => {
  if (request.userAgent !== undefined) return next(request);
  const chosen = context.attempt.identity;
  chosen.userAgent ??= pickUserAgent(request, context) ?? DEFAULT_USER_AGENT;
  return next(extended(request, { userAgent: chosen.userAgent }));
};

/** Sends the user agent over plain HTTP, with the headers that such a browser would add. */
export const sendUserAgent: FetchMiddleware = (request, next, { task }) => {
  const { userAgent, headers } = splitUserAgent(request);
  const languages = listLanguages(task.spider.settings);
  const usual = Object.assign({}, hintHeaders(userAgent, request.url), {
    'user-agent': userAgent,
    accept: ACCEPT,
    'accept-language': languages.length > 1 ? `${languages.join()};q=0.9` : languages.join(),
  });
  return next({ ...request, headers: Object.assign(usual, headers) });
};

/** Sets the tab's user agent. Playwright's own setting needs a new context, and leaves hints that say HeadlessChrome. */
export const emulateUserAgent: FetchMiddleware = async (request, next, { task, tabs }) => {
  const { userAgent, headers } = splitUserAgent(request);
  const tab = tabs.current as Tab;
  if (tab.userAgent !== userAgent) {
    // Playwright has set the bare locale in its own session, and for the page's calls that would win over another's.
    const session = findOwnSession(tab.page);
    const override = {
      userAgent,
      acceptLanguage: listLanguages(task.spider.settings).join(),
      platform: navigatorPlatform(userAgent),
      userAgentMetadata: deriveClientHints(userAgent),
    };
    await (session ?? tab.cdp).send('Emulation.setUserAgentOverride', override);
    if (session) passOnToPopups(session, tab.frameId, override);
    tab.userAgent = userAgent;
  }
  return next({ ...request, headers });
};

/** A `user-agent` header wins over the request's `userAgent`. */
function splitUserAgent(request: Request): { userAgent: string; headers: Request['headers'] } {
  const { 'user-agent': userAgent = request.userAgent ?? DEFAULT_USER_AGENT, ...headers } = request.headers;
  return { userAgent, headers };
}
