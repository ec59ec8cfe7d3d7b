import type { Request } from '../spider/request.js';
import type { Response } from '../spider/response.js';
import type { FetchContext, FetchMiddleware } from './fetch-context.js';

/** The places in middleware/order.ts that each transport fills in its own way, or leaves empty. */
export type TransportStep =
  'redirects' | 'contextWithoutCookies' | 'tab' | 'restoreLogin' | 'connectionHeaders' | 'sendUserAgent' | 'cookies';

/** A way to get a response: plain HTTP, or a browser tab. It is the innermost part of the middleware chain. */
export interface Transport {
  /** Part of the stored keys of cached responses. Transports that give the same responses share a name. */
  readonly name: 'http' | 'browser';
  /** Whether a response is the page as its scripts left it. */
  readonly renders: boolean;
  /** Whether a handler may have the tab's `page`. */
  readonly lendsPage: boolean;
  readonly middleware: Partial<Record<TransportStep, FetchMiddleware>>;
  send(request: Request, context: FetchContext): Promise<Response>;
}
