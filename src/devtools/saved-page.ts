import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import * as z from 'zod';
import { fromCopy } from '../engine/page/source.js';
import { runPage } from '../engine/run-page.js';
import { LocalBrowserProvider } from '../fetch/browser/launch/local-provider.js';
import type { Exchange } from '../fetch/browser/page/capture.js';
import { Fetcher } from '../fetch/fetcher.js';
import { countMatches, nearSelectors } from '../learn/near-selectors.js';
import { pageDom } from '../spider/page-dom.js';
import { crawlableUrl, type Request } from '../spider/request.js';
import { createResponse, type Response } from '../spider/response.js';
import { params } from '../spider/settings/values.js';
import type { ResolvedRoute, Spider } from '../spider/spider.js';
import { InputError } from '../util/errors.js';
import { stringifyExactly } from '../util/large-integers.js';
import { fields } from '../util/validate.js';
import { DryRun, prepareDryRun } from './dry-run.js';
import { readYield, type Yield } from './yield.js';

export const savedPageSchema = fields({
  /** Chooses the route, and is the base of the page's links. It is not fetched. */
  url: z.string(),
  /** The page, or the JSON or XML that the route reads. */
  html: z.string("expected the page as text; read its file with 'utf8'"),
  /** The route, if not the first that matches `url`. */
  route: z.string().optional(),
  params: params.default({}),
  meta: z.record(z.string(), z.unknown()).optional(),
  /** Answers by URL, as text or as a JSON value, for the handler's `fetch` and the route's `capture`. */
  calls: z.record(z.string(), z.unknown()).default({}),
});

/** Runs a route's handler, schema and pipeline on a page that was saved. */
export async function handleSaved(spider: Spider, page: z.output<typeof savedPageSchema>): Promise<Yield> {
  const files = await mkdtemp(join(tmpdir(), 'crawl-cluster-'));
  const log = pino({ enabled: false });
  const fetcher = new Fetcher({ browsers: 0, tabs: 1 }, new LocalBrowserProvider(undefined, log));
  try {
    const { attempt, route } = new DryRun(await prepareDryRun(spider, page, files, log));
    const response = toResponse(page.url, page.html);
    const answers = Object.entries(page.calls).map(([url, body]) => toResponse(url, body, page.url));
    requireWaitFor(route, response);
    const source = fromCopy(route, fetcher, { response, exchanges: capturedBy(route, answers) });
    const result = await runPage(attempt, { ...source, answer: (request) => findAnswer(answers, request) });
    if (typeof result !== 'string') return readYield(result, spider);
    throw new InputError(
      'the handler uses "page", which saved HTML lacks; read with $, and click in interact (reread, followClicks and saving as png or pdf need a live page too)',
    );
  } catch (error) {
    // The stack names lines of the bundle, which the author has never seen.
    const lines = spider.trace(error);
    if (error instanceof Error && lines) error.stack = `${error}\n${lines.replace(/^/gm, '    ')}`;
    throw error;
  } finally {
    await Promise.all([fetcher.close(), rm(files, { recursive: true })]);
  }
}

function findAnswer(answers: Response[], { url }: Request): Response {
  const answer = answers.find((each) => each.url === url);
  if (answer) return answer;
  throw new InputError(`the handler fetches ${url}, and a test has no network; give its answer in "calls"`);
}

function toResponse(url: string, body: unknown, base?: string): Response {
  const text = typeof body === 'string' ? body : stringifyExactly(body);
  const isXml = /^\s*<(\?xml|rss|feed|urlset)\b/.test(text) && !/<html\b/i.test(text);
  const type = /^\s*[[{]/.test(text) ? 'application/json' : isXml ? 'application/xml' : 'text/html';
  const headers = { 'content-type': `${type}; charset=utf-8` };
  return createResponse({ url: crawlableUrl(url, base).href, status: 200, headers }, text);
}

/** A crawl would never hand such a page to the handler. Only `interact` may have removed what was awaited. */
function requireWaitFor({ name, mode, waitFor, interact }: ResolvedRoute, response: Response): void {
  const { $ } = pageDom(response);
  if (mode === 'static' || !waitFor || interact || countMatches($, waitFor) !== 0) return;
  const near = nearSelectors($, waitFor).suggestions.map(({ selector }) => selector);
  const fix = near.length ? `it has ${near.join(', ')}` : 'save the page with "crawl-cluster inspect"';
  throw new InputError(`route "${name}": the HTML lacks waitFor "${waitFor}"; ${fix}`);
}

function capturedBy({ name, capture }: ResolvedRoute, answers: Response[]): Exchange[] | undefined {
  if (!capture) return undefined;
  const matching = answers.filter(({ url }) => url.search(capture) >= 0);
  if (!matching.length)
    throw new InputError(`route "${name}" captures ${capture}; give such a URL's answer in "calls"`);
  return matching.map((response) => ({
    call: { url: response.url, method: 'GET', headers: {}, body: undefined },
    response,
  }));
}
