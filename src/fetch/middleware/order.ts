import type { Request } from '../../spider/request.js';
import { extended } from '../../util/objects.js';
import type { ChainContext, Fetched, FetchMiddleware, Next, TransportStep } from '../chain.js';
import { chooseAccount } from './account.js';
import { cache } from './cache.js';
import { conditional } from './conditional.js';
import { confirmBody } from './confirm-body.js';
import { loginAfterRedirect, noDowngrade } from './credentials.js';
import { defaultHeaders } from './headers.js';
import { login } from './login.js';
import { politeness } from './politeness.js';
import { chooseProxy, watchProxy } from './proxy.js';
import { robots } from './robots.js';
import { watchShortage } from './shortage.js';
import { spiderMiddleware } from './spider-middleware.js';
import { stats } from './stats.js';
import { status } from './status.js';
import { chooseUserAgent } from './user-agent.js';

/**
 * A page; a further call for that page, such as a handler's `fetch`; robots.txt; the login form; or a page that is
 * `unsent`, since its calls are sent in its place, but that may yet be refused.
 */
export type Purpose = 'page' | 'subrequest' | 'internal' | 'login' | 'unsent';

/**
 * All middleware, outermost first, with the fetches that each applies to. A request goes down the table to the
 * transport, and its response comes back up. A name in quotes stands for the transport's own middleware.
 */
const ORDER: readonly [FetchMiddleware | TransportStep, ...Purpose[]][] = [
  [status, 'page', 'login'],
  [conditional, 'page'],
  [chooseAccount, 'page', 'subrequest', 'unsent'],
  [chooseProxy, 'page', 'subrequest', 'unsent'],
  [chooseUserAgent, 'page', 'subrequest', 'unsent'],
  [defaultHeaders, 'page', 'subrequest', 'login', 'unsent'],
  // The spider's own sees the identity that was chosen, and may change it.
  [spiderMiddleware, 'page', 'subrequest', 'unsent'],
  [cache, 'page', 'subrequest'],
  [login, 'page', 'subrequest'],
  [watchProxy, 'page', 'subrequest'],
  [loginAfterRedirect, 'page', 'subrequest'],
  [confirmBody, 'page'],
  // On plain HTTP, the rest runs once for each hop of a redirect.
  ['redirects', 'page', 'subrequest', 'internal'],
  [robots, 'page', 'subrequest', 'unsent'],
  [watchShortage, 'page', 'subrequest', 'internal', 'login'],
  ['contextWithoutCookies', 'page'],
  ['tab', 'page', 'internal', 'login'],
  ['restoreLogin', 'page'],
  ['connectionHeaders', 'page', 'subrequest', 'login'],
  [noDowngrade, 'page', 'subrequest', 'login'],
  ['sendUserAgent', 'page', 'subrequest', 'internal', 'login'],
  ['cookies', 'page', 'subrequest'],
  ['shareAssets', 'page', 'login'],
  [politeness, 'page', 'subrequest'],
  [stats, 'page', 'subrequest'],
];

/** Sends a request down the table from row `from`, and then by its transport. */
export function runChain(purpose: Purpose, request: Request, context: ChainContext, from = 0): Promise<Fetched> {
  const row = ORDER[from];
  if (!row) return context.transport.send(request, context);
  const middleware = typeof row[0] === 'string' ? context.transport.middleware[row[0]] : row[0];
  const next: Next = (sent, added) => runChain(purpose, sent, added ? extended(context, added) : context, from + 1);
  return middleware && row.includes(purpose) ? middleware(request, next, context) : next(request);
}
