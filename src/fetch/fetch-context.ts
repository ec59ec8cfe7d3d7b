import type { Logger } from 'pino';
import type { Request } from '../spider/request.js';
import type { Response } from '../spider/response.js';
import type { ResolvedRoute, Spider } from '../spider/spider.js';
import type { SharedServices } from '../store/shared-services.js';
import type { TaskKv } from '../store/task-kv.js';
import type { Exchange } from './browser/page/capture.js';
import type { Tab } from './browser/tab.js';
import type { Spool } from './files/spool.js';

/** One attempt at one request: what the transports and the built-in middleware know of it. */
export interface FetchContext {
  taskId: number;
  run: number;
  spider: Spider;
  route: ResolvedRoute;
  /** Plain HTTP on a browser route too, for robots.txt and a handler's `fetch`. */
  transport: 'http' | 'browser';
  /** The host name of the start URL that the request descends from. */
  site: string;
  /** The page that led to it. */
  referer?: string;
  kv: TaskKv;
  shared: SharedServices;
  /** Plain HTTP for the middleware's own needs. It follows redirects and keeps to the request's proxy. */
  fetchInternal: Next;
  /** The browser tab, from when the chain has borrowed one. */
  tab?: Tab;
  /** May look at a tab whose request has failed. The tab stays as it is until that ends, which it must do soon. */
  onTabFailure?(tab: Tab, context: FetchContext, error: unknown): Promise<unknown> | undefined;
  /** The page's calls that the route's `capture` matched. */
  exchanges?: Exchange[];
  /** Where large bodies go, if the spider has `files`. */
  spool?: Spool;
  /** Set by the login step: the browser contexts of one login have this key, and no others do. */
  session?: string;
  /** Whether a page that has just loaded shows a ban or an ended login, so that `waitFor` would be in vain. */
  endsWait?(response: Response): Promise<boolean>;
  /** Whether the page may have been fetched before in this run, so that no cached copy will do. */
  repeat: boolean;
  signal: AbortSignal;
  /** When `signal` aborts at the latest, as `Date.now()` counts. */
  deadline: number;
  /** Starts the route's `timeoutMs` again. `deadline` is not moved, so no wait is planned around it. */
  renewDeadline(): void;
  log: Logger;
  count(stat: string, amount?: number): void;
  /** Ends the trip with `error`, whatever middleware or a handler may catch. */
  abort(error: Error): never;
  /** Stops the task until a user resumes it. */
  pauseTask(reason: string): Promise<unknown>;
}

export type Next = (request: Request) => Promise<Response>;

/** What the engine knows of a trip. The fetcher adds the rest. */
export type FetchPlan = Omit<FetchContext, 'transport' | 'fetchInternal'>;

/** Built-in middleware: a user's, with the trip as well. */
export type FetchMiddleware = (request: Request, next: Next, context: FetchContext) => Promise<Response>;

/** Joins steps, outermost first, around a transport. */
export function chain(steps: readonly FetchMiddleware[], transport: Next, context: FetchContext): Next {
  return steps.reduceRight<Next>((next, step) => (request) => step(request, next, context), transport);
}
