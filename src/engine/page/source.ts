import type { ChainContext, Fetched } from '../../fetch/chain.js';
import type { Fetcher, FetchOptions } from '../../fetch/fetcher.js';
import type { Request } from '../../spider/request.js';
import type { Response, ResponseHead } from '../../spider/response.js';
import type { ResolvedRoute } from '../../spider/spider.js';
import type { Attempt } from '../attempt.js';
import type { AutoFlatten } from './auto-flatten.js';
import type { PageResult } from './handled-page.js';

/** What a handler wanted and its source lacks: the live `page`, the page's body, the answer to a `fetch`, or the content of a shadow root or a frame. */
export type Need = 'page' | 'body' | 'call' | 'flatten';

/** A page, with as much of it as its source has. */
export interface SourcePage extends Omit<Fetched, 'response'> {
  /** Only its head if the document was never fetched, as when its calls were sent in its place. */
  response: Response | ResponseHead;
  /** A fresh load would give the handler a `page`, and this is not one. */
  lacksPage?: boolean;
  /** The server was asked for its URL, and so may have redirected it. */
  isFromServer?: boolean;
}

/** Where `runPage` gets a page: a tab, plain HTTP, the page's API calls, the archive or saved HTML. */
export interface PageSource extends Pick<FetchOptions, 'transport' | 'onTab'> {
  route: ResolvedRoute;
  fetcher: Fetcher;
  open(request: Request, context: ChainContext): Promise<SourcePage>;
  /** It stands in for a browser, which is to have any page that is not plainly the route's. */
  isShortcut?: boolean;
  /** Answers a handler's `fetch` in place of the site. */
  answer?: (request: Request) => Response | undefined;
  /** Set by `runPage`, unless the route is static or has `flatten`. */
  autoFlatten?: AutoFlatten;
  /** The source that has all that a handler may need. */
  fallback?(attempt: Attempt): PageSource;
  /** Sees the result while the tab still shows the page. */
  afterHandler?(result: PageResult, page: SourcePage, context: ChainContext): Promise<void>;
  /** Has a last look at the tab, after a failure too. */
  beforeRelease?(): Promise<void>;
}

/** A source that leaves no need unmet. */
export type FullSource = PageSource & Required<Pick<PageSource, 'fallback'>>;

export function hasBody(response: SourcePage['response']): response is Response {
  return 'text' in response;
}

/** The site itself, through the middleware. The transport is that of the route's mode, unless `own` names another. */
export function fromSite(route: ResolvedRoute, fetcher: Fetcher, own?: Partial<PageSource>): FullSource {
  const mayBeCopy = !!(route.cache || route.conditional);
  return {
    route,
    fetcher,
    async open(request, context) {
      const fetched = await fetcher.fetchPage(request, context);
      const { transport, tabs } = context;
      // Inside an app, a handler that drove the page could leave anything behind for the next one.
      const lacksPage = !!transport.inApp || (transport.renders && mayBeCopy && !tabs.current);
      return { lacksPage, isFromServer: !transport.inApp, ...fetched };
    },
    fallback({ stats }) {
      if (mayBeCopy) stats['httpcache/needs_page'] = 1;
      return fromSite({ ...route, cache: false, conditional: false }, fetcher, own);
    },
    ...own,
  };
}

/** A page that was fetched earlier. */
export function fromCopy(route: ResolvedRoute, fetcher: Fetcher, page: SourcePage): PageSource {
  const open = async (): Promise<SourcePage> => ({ ...page, lacksPage: route.mode !== 'static' });
  return { route, fetcher, transport: fetcher.http, open };
}
