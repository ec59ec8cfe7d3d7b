import type { Response } from '../spider/response.js';
import type { ResolvedRoute } from '../spider/spider.js';
import type { AttemptState } from './attempt-state.js';
import type { PageAssets } from './browser/assets/page-assets.js';
import type { Spool } from './files/spool.js';
import type { Session } from './session/credentials.js';
import type { FetchTask } from './task-caches.js';

/** What is known of one fetch. It never changes: a middleware that adds to it does so only for those below it. */
export interface FetchContext {
  readonly task: FetchTask;
  readonly attempt: AttemptState<FetchTask>;
  readonly route: ResolvedRoute;
  /** The page that led to it. */
  readonly referer?: string;
  /** Where large bodies go, if the spider has `files`. */
  readonly spool?: Spool;
  /** Whether a browser gives even HTML as it was sent. */
  readonly asSent?: boolean;
  /** Whether the URL that a tab has come to is not that of a page of this route. `sentUrl` is as in `Fetched`. */
  readonly isElsewhere?: (url: string, sentUrl?: string) => Promise<boolean>;
  /** Whether a page shows a ban or an ended login, so that `waitFor` would never match. It may still be drawing. */
  readonly endsWait?: (response: Response, isFinished: boolean) => Promise<boolean>;
  /** Whether `waitFor` would match in a shadow root or a frame, so that the page is to be loaded again and flattened. */
  readonly isWaitForHidden?: (response: Response) => Promise<boolean>;
  /** Fetches with one key share their cookie jars and browser contexts. Logins and sticky proxies add it. */
  readonly sessionKey?: string;
  /** The login that the request is sent with. */
  readonly login?: Session;
  /** The credentials that were kept off plain HTTP, for a browser to send if the site redirects to HTTPS. */
  readonly withheld?: Record<string, string>;
  /** Set if the page shares its scripts, stylesheets and fonts with other browser contexts. */
  readonly assets?: PageAssets;
  /** Throws a `Skipped` if robots.txt forbids a URL that a tab is about to load, within the fetch's turn at its host. */
  readonly obeyRobots?: (url: string) => Promise<unknown>;
  /** From the robots.txt of the site that is being asked, which is another once a browser has been redirected. */
  readonly crawlDelayMs?: () => number;
}
