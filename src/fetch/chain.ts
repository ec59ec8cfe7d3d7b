import type { LRUCache } from 'lru-cache';
import type { Request } from '../spider/request.js';
import type { Response } from '../spider/response.js';
import type { Exchange } from './browser/page/capture.js';
import type { Screens } from './browser/paging/screens.js';
import type { TabScope } from './browser/pool/tab-scope.js';
import type { FetchContext } from './fetch-context.js';
import type { Shortages } from './network/shortages.js';
import type { RobotsRules } from './robots/rules.js';
import type { Credentials } from './session/credentials.js';

/** What goes down the chain of middleware with a request. */
export interface ChainContext extends FetchContext {
  readonly transport: Transport;
  readonly fetcher: FetchServices;
  readonly tabs: TabScope;
  /** What the spider's middleware has already sent in this fetch. */
  readonly sentBefore?: readonly Request[];
}

/** What comes back up: a response, and what the layers made on its way. */
export interface Fetched {
  readonly response: Response;
  /** The page's calls that the route's `capture` matched. */
  readonly exchanges?: Exchange[];
  /** Leads to the further screens of a route that has `paginate`, until the tab is released. */
  readonly screens?: Screens;
  /** The URL that the spider's middleware passed on. */
  readonly sentUrl?: string;
  /** Whether the answer has slowed its host down. */
  readonly throttled?: boolean;
  /** Whether credentials were kept off the request, because it went by plain HTTP. */
  readonly downgraded?: boolean;
}

/** Sends a request on to the layers below, whose context also has `added`. */
export type Next = (request: Request, added?: Partial<ChainContext>) => Promise<Fetched>;

/** Built-in middleware. It has the shape of a spider's own, with the context as well. */
export type FetchMiddleware = (request: Request, next: Next, context: ChainContext) => Promise<Fetched>;

/** The places in middleware/order.ts that each transport fills in its own way, or leaves empty. */
export type TransportStep =
  | 'redirects'
  | 'contextWithoutCookies'
  | 'tab'
  | 'restoreLogin'
  | 'shareAssets'
  | 'connectionHeaders'
  | 'sendUserAgent'
  | 'cookies';

/** A way to get a response: plain HTTP, or a browser tab. It is the innermost part of the chain. */
export interface Transport {
  /** Part of the stored keys of cached responses. Transports that give the same responses share a name. */
  readonly name: 'http' | 'browser';
  /** Whether a response is the page as its scripts left it. */
  readonly renders: boolean;
  /** Set if it reached the page inside a booted app, and so did not ask the server for it. */
  readonly inApp?: object;
  readonly middleware: Partial<Record<TransportStep, FetchMiddleware>>;
  send(request: Request, context: ChainContext): Promise<Fetched>;
}

/** What middleware and handlers may ask of the process's fetcher. */
export interface FetchServices {
  readonly http: Transport;
  readonly robotsCache: LRUCache<string, RobotsRules>;
  readonly shortages: Shortages;
  /** Whether this worker may start a browser. */
  readonly hasBrowser: boolean;
  /** One more call over plain HTTP within the attempt of `parent`, such as a handler's `fetch`. */
  fetchSubrequest(request: Request, parent: FetchContext, referer?: string): Promise<Response>;
  /** For the middleware's own needs, such as robots.txt. It keeps to the request's proxy, and renders nothing. */
  fetchInternal(request: Request, parent: FetchContext, by: Transport['name']): Promise<Response>;
  /** Logs the request's account in. That may outlast the attempt of `parent`. */
  logIn(request: Request, parent: FetchContext): Promise<Credentials>;
}

/** Releases a fetch's tab, and removes its temporary files. */
export async function closeFetch({ tabs, spool }: ChainContext): Promise<void> {
  tabs.close();
  await spool?.close();
}
