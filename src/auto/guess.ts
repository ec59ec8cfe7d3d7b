import type { Attempt } from '../engine/attempt.js';
import { finishPage } from '../engine/page/finish-page.js';
import { unpackRequest } from '../engine/stored-request.js';
import type { Done } from '../frontier/frontier.js';
import { createSpotCheck } from '../frontier/guesses.js';
import { hashOfResult } from '../frontier/output-comparison.js';
import type { ResolvedRoute } from '../spider/spider.js';
import type { Entry } from '../store/entry.js';
import { stringifyExactly } from '../util/large-integers.js';
import type { Place } from './batcher.js';
import type { Way } from './decision.js';

/** What a guess keeps for its check. This is a stored format: only add to it. */
export interface GuessFacts {
  way: Way;
  /** Of the spider. */
  version: string;
  hash: string;
  at: number;
}

/** Finishes a faster way's result, to wait for the check of its batch. A batch's last page queues that. */
export async function finishGuess(
  attempt: Attempt,
  route: ResolvedRoute,
  result: Done,
  { way, batch, place, isLast }: Place,
): Promise<Done> {
  const facts: GuessFacts = { way, version: attempt.task.version, hash: hashOfResult(result), at: Date.now() };
  const done = await finishPage(attempt, route, result);
  const [flowing, waiting]: [Entry[], Entry[]] = [isLast ? [createSpotCheck(batch)] : [], []];
  for (const entry of done.entries ?? []) (mustWait(entry, attempt) ? waiting : flowing).push(entry);
  return Object.assign(done, {
    entries: flowing,
    guess: { batch, place, about: JSON.stringify(facts), entries: waiting },
  });
}

/**
 * A plain link does no harm, and the crawl needs it to go on. But no filter stops a hook's call, a submission or a link
 * with `dedupe: false` when the page is redone, and `meta` may carry a wrong value into another page's items.
 */
function mustWait({ filter, paging, data }: Entry, { lease }: Attempt): boolean {
  return filter === 'none' || (!paging && data.includes('"meta":') && readMeta(data) !== readMeta(lease.data));
}

const readMeta = (data: string): string => stringifyExactly({ meta: unpackRequest(data).meta });
