import type { Call } from '../../fetch/browser/page/capture.js';
import { Requeue, Skipped } from '../../fetch/errors.js';
import type { FetchContext } from '../../fetch/fetch-context.js';
import type { Fetcher } from '../../fetch/fetcher.js';
import { isSuccess } from '../../fetch/middleware/status.js';
import type { Done } from '../../frontier/frontier.js';
import { pageDom } from '../../spider/page-dom.js';
import type { Request } from '../../spider/request.js';
import type { Response } from '../../spider/response.js';
import type { ResolvedRoute } from '../../spider/spider.js';
import { messageOf } from '../../util/errors.js';
import type { Attempt } from '../attempt.js';
import { handlePage, NeedsPage } from '../page/handle-page.js';

type CheapResult = { output: Done } | { failure: string; never?: boolean };

/** Runs a page's handler with no browser: on `calls` sent directly if they are given, else on the page's HTML. */
export async function tryCheaply(
  attempt: Attempt,
  route: ResolvedRoute,
  fetcher: Fetcher,
  calls?: Call[],
): Promise<CheapResult> {
  const request = attempt.createRequest();
  const context = fetcher.createContext(attempt, route, fetcher.http);
  let readPage = false;
  try {
    const response = calls
      ? await byApi(request, calls, context, () => {
          readPage = true;
          throw new NeedsPage('its handler reads the page');
        })
      : await byHttp(request, context);
    const output = await handlePage(attempt, response, context);
    if (!readPage) return { output };
  } catch (error) {
    attempt.signal.throwIfAborted();
    if (error instanceof Requeue) throw error;
    const never = error instanceof NeedsPage || (calls !== undefined && error instanceof Skipped);
    if (!readPage) return { failure: messageOf(error), never };
  }
  return { failure: 'its handler reads the page', never: true };
}

async function byHttp(request: Request, context: FetchContext): Promise<Response> {
  const response = succeeded(await context.fetcher.fetchSubrequest(request, context));
  const { waitFor } = context.route;
  if (waitFor && !pageDom(response).$(waitFor).length) throw new Error(`the HTML lacks waitFor "${waitFor}"`);
  return response;
}

/** The page itself is never fetched, so its body is `unread`. */
async function byApi(request: Request, calls: Call[], context: FetchContext, unread: () => never): Promise<Response> {
  context.exchanges = [];
  for (const call of calls) {
    const sameOrigin = new URL(call.url).origin === new URL(request.url).origin;
    const headers = { accept: '*/*', ...(sameOrigin && request.headers), ...call.headers };
    const response = await context.fetcher.fetchSubrequest({ ...request, ...call, headers }, context, request.url);
    context.exchanges.push({ call, response: succeeded(response) });
  }
  // With no content type, the links that it enqueues would be resolved by searching it for a <base>.
  const headers = { 'content-type': 'application/octet-stream' };
  return { url: request.url, status: 200, headers, text: unread, json: unread, bytes: unread };
}

function succeeded(response: Response): Response {
  if (!isSuccess(response.status)) throw new Error(`HTTP ${response.status}`);
  return response;
}
