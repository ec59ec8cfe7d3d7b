import { Attempt } from '../engine/attempt.js';
import { finishPage } from '../engine/page/finish-page.js';
import type { PageResult } from '../engine/page/handled-page.js';
import { fromCopy, type Need } from '../engine/page/source.js';
import { runPage } from '../engine/run-page.js';
import { kindOf } from '../engine/system/kind.js';
import { findPresentRoute } from '../engine/system/reroute.js';
import { addToTally, tallyName } from '../engine/tally.js';
import type { Exchange } from '../fetch/browser/page/capture.js';
import type { Fetcher } from '../fetch/fetcher.js';
import type { AttemptResult } from '../frontier/frontier.js';
import { isPage } from '../frontier/queue-names.js';
import type { Request } from '../spider/request.js';
import { createResponse, type Response } from '../spider/response.js';
import type { ResolvedRoute } from '../spider/spider.js';
import { abortable } from '../util/async.js';
import { FailRequest } from '../util/errors.js';
import type { Archive } from './archive.js';
import { type ArchivedPage, hashRendering, type RecordAddress } from './archived-page.js';
import { BLANK, Scrubber } from './scrub.js';

/** The frontier adds the run of the reparse, and the run that fetched the page. */
type Reparse = RecordAddress & { run: number; fetchedIn: number };

const UNMET: Record<Need, string> = {
  page: 'its handler uses page',
  flatten: 'a selector may be in a shadow root or a frame that was not archived',
  body: 'its handler reads a page that was not archived',
  call: 'its handler fetches what is not archived',
};

/** The system request that runs the task's present handler on one archived page. It sends nothing to the site. */
export async function reparsePage(outer: Attempt, fetcher: Fetcher, archive: Archive): Promise<AttemptResult> {
  const { task, lease } = outer;
  const address: Reparse = JSON.parse(lease.data);
  // It is left from an earlier reparse, and a crawl may fetch the page again.
  if (address.run !== lease.run && !(await task.frontier.status()).reparse) return { result: 'skipped' };
  const route = findPresentRoute(task.spider, address.route, address.url);
  const page = await archive.read(address);
  const skip = (why: string): AttemptResult => {
    addToTally(outer, tallyName(route.name, 'live'));
    outer.note('notReparsed', address.url, why);
    outer.log.debug(`not reparsed: ${why}`);
    return { result: 'skipped' };
  };
  const captured = page.captured?.filter(({ call }) => route.capture && call.url.search(route.capture) >= 0);
  const misfit = findMisfit(route, page, captured);
  if (misfit) return skip(misfit);

  const attempt = new Attempt(task, { ...lease, id: address.page, queue: route.name, depth: page.depth }, page.request);
  const scrubber = new Scrubber(task.spider.settings);
  const content = route.mode === 'static' ? page.body : (page.dom ?? page.body);
  const response = content === undefined ? page.head : createResponse(page.head, content);
  const source = fromCopy(route, fetcher, { response, exchanges: captured });
  const running = runPage(attempt, { ...source, answer: (request) => answerTo(request, page.fetched, scrubber) });
  const result = await abortable([outer.signal], running).catch((error) => attempt.abort(error));
  if (typeof result === 'string') return skip(UNMET[result]);
  if (page.blanked && needsBlanked(result, scrubber)) {
    throw new FailRequest('its items need a secret that was blanked out of its record; fetch the page again');
  }
  const done = await finishPage(attempt, route, result, { id: address.page, fetchedIn: address.fetchedIn });
  // A new page waits for the next run, which finds the lists by itself. A submitted task would crawl.
  const entries = done.entries?.filter((entry) =>
    isPage(entry)
      ? entry.filter === 'task' && !(page.blanked && entry.data.includes(BLANK))
      : kindOf(entry) !== 'submission',
  );
  // `retry` would fetch the page for the items that were set aside.
  const rejects = done.rejects?.map((invalid) => ({ ...invalid, retry: undefined }));
  Object.assign(outer.stats, attempt.stats, { response_received_count: 0, 'reparse/pages': 1 });
  outer.tally = attempt.tally;
  outer.incidents = attempt.incidents;
  return { result: 'done', items: done.items, page: done.page, entries, rejects };
}

/** Why the record is not what the route would now be given. */
function findMisfit(route: ResolvedRoute, page: ArchivedPage, captured: Exchange[] = []): string | undefined {
  if (route.paginate) return 'only its first screen is archived';
  if (route.capture && !captured.length) return 'no archived call matches capture';
  const { rendering } = page;
  const differs = rendering ? route.mode !== 'static' && rendering !== hashRendering(route) : needsBrowser(route, page);
  return differs ? 'it would now be rendered differently' : undefined;
}

/** A secret may be an ordinary word, which the page also had in a value or in the name of a class. */
function needsBlanked({ items = [], handled }: PageResult, scrubber: Scrubber): boolean {
  if (items.some(({ json }) => json.includes(BLANK))) return true;
  return !!handled?.searches.some(({ selector }) => scrubber.text(selector) !== selector);
}

/** Whether the route would not now read this page as plain HTTP gave it. */
function needsBrowser({ mode, flatten, interact }: ResolvedRoute, { captured }: ArchivedPage): boolean {
  return !captured && (mode === 'browser' || !!flatten || !!interact);
}

/** Calls that repeat get their answers in order, and then the last one again. */
function answerTo({ url, method, body }: Request, fetched: Exchange[], scrubber: Scrubber): Response | undefined {
  const [sameUrl, sameBody] = [scrubber.url(url), scrubber.requestBody(body)];
  const [first, next] = fetched.filter(
    ({ call }) => call.url === sameUrl && call.method === method && call.body === sameBody,
  );
  if (first && next) fetched.splice(fetched.indexOf(first), 1);
  return first?.response;
}
