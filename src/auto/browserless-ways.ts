import type { PageSource, SourcePage } from '../engine/page/source.js';
import { describeCause } from '../engine/retry-policy.js';
import { runPage } from '../engine/run-page.js';
import type { Exchange } from '../fetch/browser/page/capture.js';
import type { ChainContext, Transport } from '../fetch/chain.js';
import { Requeue, Skipped } from '../fetch/errors.js';
import { runChain } from '../fetch/middleware/order.js';
import { isSuccess } from '../fetch/statuses.js';
import type { Done } from '../frontier/frontier.js';
import { findObstacle } from '../spider/conflicts.js';
import type { Request } from '../spider/request.js';
import type { Response, ResponseHead } from '../spider/response.js';
import { type CallPlan, UnlikeSamples } from './api/plan.js';
import type { AutoPage } from './auto-page.js';
import { blockedBy, type Obstacle, type Trial, USES_PAGE } from './decision.js';
import { listScripts } from './page-scripts.js';
import type { FasterWay } from './way.js';

/** What a way needs that has no browser. */
type PlainPage = Pick<AutoPage, 'attempt' | 'route' | 'fetcher' | 'plan'>;

const READS_PAGE: Obstacle = { reason: 'its handler reads the page', hint: 'read only captured, and not $' };

export const HTTP: FasterWay<PlainPage> = {
  name: 'http',
  title: 'plain HTTP',
  hint: "capture the calls that bring the page's data, and read only captured",
  needsBrowser: false,
  isFor: (route) => !route.capture,
  obstacle: (route, spider) => findObstacle('http', spider, route),
  try: (page) => tryShortcut(page, fetchDocument),
};

export const API: FasterWay<PlainPage> = {
  name: 'api',
  title: 'calling its API',
  needsBrowser: false,
  isFor: (route) => !!route.capture,
  obstacle: (route, spider) => findObstacle('api', spider, route),
  try: (page) => tryShortcut(page, (request, context) => sendCalls(request, context, page.plan)),
};

async function fetchDocument(request: Request, context: ChainContext): Promise<SourcePage> {
  return { response: await send(request, context), lacksPage: true, isFromServer: true };
}

/** Sends a page's calls in place of the page, which so has no body. */
async function sendCalls(request: Request, context: ChainContext, plan?: CallPlan): Promise<SourcePage> {
  const head = { url: request.url, status: 200, headers: { 'content-type': 'text/html' } };
  await requireUnopposed(request, head, context);
  const exchanges: Exchange[] = [];
  for (let call = plan?.(exchanges); call; call = plan?.(exchanges)) {
    const sameOrigin = new URL(call.url).origin === new URL(request.url).origin;
    const headers = { accept: '*/*', ...(sameOrigin && request.headers), ...call.headers };
    exchanges.push({ call, response: await send({ ...request, ...call, headers }, context, request.url) });
  }
  return { response: head, exchanges, lacksPage: true };
}

/** A page that robots.txt forbids, or that the spider's middleware drops, answers or reads, is left to the browser. */
async function requireUnopposed(request: Request, head: ResponseHead, context: ChainContext): Promise<void> {
  let isRead = false;
  const read = (): never => {
    isRead = true;
    throw new Error('the page was not fetched');
  };
  const response = { ...head, text: read, json: read, bytes: read };
  const transport: Transport = { name: 'http', renders: false, middleware: {}, send: async () => ({ response }) };
  const passed = await runChain('unsent', request, { ...context, transport }).catch((error) => {
    if (!(error instanceof Skipped || isRead)) throw error;
  });
  if (isRead || passed?.response !== response) throw new Error('robots.txt or a middleware has a say in the page');
}

async function send(request: Request, context: ChainContext, referer?: string): Promise<Response> {
  const response = await context.fetcher.fetchSubrequest(request, context, referer);
  if (!isSuccess(response.status)) throw new Error(`HTTP ${response.status}`);
  return response;
}

async function tryShortcut(page: PlainPage, open: PageSource['open']): Promise<Trial<Done>> {
  const { attempt, route, fetcher, plan } = page;
  try {
    const output = await runPage(attempt, { route, fetcher, transport: fetcher.http, open, isShortcut: true });
    if (typeof output === 'string') return blockedBy(output === 'page' ? USES_PAGE : READS_PAGE);
    return { output, scripts: listScripts(output) };
  } catch (error) {
    attempt.signal.throwIfAborted();
    if (error instanceof Requeue) throw error;
    // Such as a call that robots.txt forbids to a crawler, though the page may make it.
    if (plan && error instanceof Skipped) return blockedBy({ reason: error.message });
    return { failure: describeCause(error), unlikeSamples: error instanceof UnlikeSamples };
  }
}
