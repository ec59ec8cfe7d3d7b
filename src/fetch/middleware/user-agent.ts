import { emulate } from '../browser/page/emulation.js';
import type { FetchMiddleware } from '../fetch-context.js';
import { DEFAULT_USER_AGENT, hintHeaders } from '../network/client-hints.js';
import { chosenFor, pickUserAgent } from '../network/identity.js';

const BROWSER_HEADERS = {
  accept: 'text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,image/apng,*/*;q=0.8',
  'accept-language': 'en-US,en;q=0.9',
};

/** Gives a request the route's user agent, unless it has one. */
export const chooseUserAgent: FetchMiddleware = (request, next, context) => {
  if (request.userAgent !== undefined) return next(request);
  const chosen = chosenFor(context);
  chosen.userAgent ??= pickUserAgent(request, context) ?? DEFAULT_USER_AGENT;
  return next({ ...request, userAgent: chosen.userAgent });
};

/** Puts the user agent on the wire, with the client hints that go with it. A `user-agent` header wins. */
export const sendUserAgent: FetchMiddleware = async (request, next, context) => {
  const { 'user-agent': userAgent = request.userAgent ?? DEFAULT_USER_AGENT, ...headers } = request.headers;
  if (context.transport === 'browser' && context.tab) {
    await emulate(context.tab, userAgent);
    return next({ ...request, headers });
  }
  const usual = { ...hintHeaders(userAgent, request.url), 'user-agent': userAgent, ...BROWSER_HEADERS };
  return next({ ...request, headers: { ...usual, ...headers } });
};
