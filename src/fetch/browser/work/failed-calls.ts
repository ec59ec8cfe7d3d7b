import { redacted } from '../../../util/redaction.js';
import type { FetchContext } from '../../fetch-context.js';
import { type CallLog, isAboutPage, isFetch, isSameSite, type PageCall } from './call-log.js';
import type { HandlerReads } from './handler-reads.js';
import { TRUST } from './learn.js';
import type { PageWork } from './page-work.js';
import type { RouteLessons } from './route-lessons.js';

/** The page gave these up itself, or the spider or the browser's own rules refused them. */
const NOT_FAILURES = /ERR_ABORTED|ERR_BLOCKED_BY|^(?!net::)/;
const RETRIES_WITHIN_MS = 5000;
const IF_NOT_NEEDED = 'if the page does not need it, add it to block.urls';

/** The page's own calls and scripts that ended in a 5xx, a 429 or a network error, and were not answered later. */
export function listFailedCalls({ all }: CallLog, { route }: Pick<FetchContext, 'route'>): PageCall[] {
  const hasFailed = ({ status = 0, error = '' }: PageCall): boolean =>
    ((status >= 500 || status === 429) && !route.acceptStatuses.includes(status)) || !NOT_FAILURES.test(error);
  const path = ({ request }: PageCall): string => request.url().replace(/\?.*/, '');
  const current = all.slice(
    Math.max(
      0,
      all.findLastIndex((call) => call.type === 'document' && !call.subframe),
    ),
  );
  return current.filter((call, at) => {
    if (!hasFailed(call) || call.subframe || !(isFetch(call) || call.type === 'script')) return false;
    return !current.slice(at + 1).some((retry) => retry.status && !hasFailed(retry) && path(retry) === path(call));
  });
}

/** A failed call after which the page has done nothing for so long that it won't try again. */
export function findBlockingFailure({ calls, lessons }: PageWork, context: FetchContext): PageCall | undefined {
  if (calls.open.some(({ kind }) => !lessons.isSkipped(kind))) return undefined;
  return listFailedCalls(calls, context).find((call) => {
    const mayMatter = lessons.isKnown(call.kind)
      ? lessons.isNeeded(call.kind)
      : isSameSite(call.request.url(), context.attempt.info.url);
    return (
      mayMatter &&
      !lessons.isSkipped(failureKind(call)) &&
      Date.now() - (call.endedAt ?? Date.now()) > RETRIES_WITHIN_MS
    );
  });
}

export function describeFailure({ request, status = 0, error }: PageCall): string {
  const cause = status >= 400 ? `HTTP ${status}` : error;
  return `the page's call ${request.method()} ${redacted(request.url())} failed (${cause}); ${IF_NOT_NEEDED}`;
}

export function describeSilence(what: string): string {
  return `the page's ${redacted(what)} did not answer; raise timeoutMs if it is only slow, or ${IF_NOT_NEEDED}`;
}

/**
 * Whether a page can't be trusted without a call that failed. What the call would have brought can't be seen, so this
 * goes by the route's lessons, and else by how the page looks. A call of the site's own gets one more try in any case.
 */
export function isMissed(call: PageCall, lessons: RouteLessons, reads: HandlerReads, context: FetchContext): boolean {
  const { attempt, route } = context;
  if (lessons.isKnown(call.kind)) return lessons.isNeeded(call.kind);
  if (lessons.isSkipped(failureKind(call))) return false;
  const [address, { url }, { looks }] = [call.request.url(), attempt.info, reads];
  const isOwn = isSameSite(address, url);
  if (reads.hasPlaceholder || reads.showsError) return true;
  const mayBringValues = isOwn || looks === 'blank' || (isFetch(call) && isAboutPage(address, url));
  if (looks !== 'whole' && mayBringValues && lessons.countHarmless(call.kind) < TRUST.noise) return true;
  return isOwn && !attempt.repeat && route.retries > 0;
}

/** The name of the lesson that pages are whole although such a call always fails. */
export const failureKind = ({ kind }: PageCall): string => `failure ${kind}`;
