import type { Request } from '../../spider/request.js';
import { abortable } from '../../util/async.js';
import type { ChainContext, Fetched, FetchMiddleware, Transport } from '../chain.js';
import type { FetchContext } from '../fetch-context.js';
import { shareAssets } from '../middleware/assets.js';
import { dropBrowserHeaders } from '../middleware/connection-headers.js';
import { browserCookies, contextWithoutCookies } from '../middleware/cookies.js';
import { restoreLogin } from '../middleware/login.js';
import { emulateUserAgent } from '../middleware/user-agent.js';
import { render } from './page/render.js';
import type { BrowserPool } from './pool/browser-pool.js';
import type { Tab } from './tab.js';

/** Loads each request afresh in a tab. */
export class BrowserTransport implements Transport {
  readonly name = 'browser';
  readonly renders = true;
  readonly middleware: Transport['middleware'];

  constructor(readonly pool: BrowserPool) {
    this.middleware = {
      contextWithoutCookies: contextWithoutCookies(),
      tab: leaseTab(pool),
      restoreLogin,
      connectionHeaders: dropBrowserHeaders,
      sendUserAgent: emulateUserAgent,
      cookies: browserCookies,
      shareAssets: shareAssets(),
    };
  }

  send(request: Request, context: ChainContext): Promise<Fetched> {
    const tab = context.tabs.current as Tab;
    // A frozen tab may never answer, and must not keep its host's permit.
    return abortable([context.attempt.signal], render(tab, request, context));
  }
}

/**
 * The fetch's scope keeps the tab for the handler. If middleware sends a request again, the earlier tab goes back first.
 * A tab that has booted the app that `wantedApp` names is preferred.
 */
export function leaseTab(
  pool: BrowserPool,
  wantedApp?: (request: Request, context: FetchContext) => string | undefined,
): FetchMiddleware {
  return async (request, next, context) => {
    context.tabs.release();
    context.attempt.awaiting = 'a browser tab';
    const lease = await pool.acquire(request, context, wantedApp?.(request, context));
    context.tabs.keep(lease);
    // Starting a browser is no part of the page's time.
    if (!context.attempt.underway) context.attempt.renewTimeout(context.route.timeoutMs);
    return lease.load(() => next(request));
  };
}
