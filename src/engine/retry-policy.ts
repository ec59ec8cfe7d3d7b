import { setTimeout as sleep } from 'node:timers/promises';
import {
  BrowserLost,
  LocalShortage,
  NoBrowser,
  PageGone,
  Postponed,
  Requeue,
  SiteOutage,
  Skipped,
} from '../fetch/errors.js';
import type { AttemptResult, Failure } from '../frontier/frontier.js';
import { readRouteName } from '../frontier/queue-names.js';
import type { FailedRequest } from '../spider/settings/lifecycle.js';
import { REQUEST_DEFAULTS } from '../spider/settings.js';
import { toExample } from '../store/incidents.js';
import { FailRequest, InputError, RetryRequest, readMessage } from '../util/errors.js';
import { redacted } from '../util/redaction.js';
import type { Attempt } from './attempt.js';
import { unpackRequest } from './stored-request.js';
import { logSkip } from './task.js';

const FIRST_BACKOFF_MS = 500;
const MAX_BACKOFF_MS = 60_000;
const SHORTAGE_PAUSE_MS = 500;
const MAX_MESSAGE_LENGTH = 2000;

/** Whether a Redis outage could have caused this error. These are also the errors that spend a retry. */
export function mayBeOutage(error: unknown): boolean {
  return ![Requeue, NoBrowser, Skipped, BrowserLost, FailRequest, InputError].some((kind) => error instanceof kind);
}

/** Never throws, although a spider can throw a value that has no text. */
export function describeCause(error: unknown): string {
  try {
    return readMessage(error) + awaitedIn(error);
  } catch {
    return 'a value that has no text was thrown';
  }
}

/** What a Playwright call timed out on, which only the call log below its message names. */
function awaitedIn(error: unknown): string {
  if (!(error instanceof Error) || error.name !== 'TimeoutError') return '';
  const awaited =
    /^.*?- waiting for ((?:locator|getBy|frameLocator|event|navigation|response|request).*?)(?:\S\[\d+m)?$/m.exec(
      error.message,
    );
  return awaited ? ` It was waiting for ${awaited[1]}` : '';
}

const isNonRetryable = (error: unknown): boolean => error instanceof FailRequest || error instanceof InputError;

/** Whether an error puts its request in the failed list. */
export function isFinal(error: unknown, { task: { spider }, lease, info }: Attempt): boolean {
  if (isNonRetryable(error)) return true;
  const { retries = REQUEST_DEFAULTS.retries } = spider.routes.get(info.route) ?? spider.settings;
  return mayBeOutage(error) && lease.attempts >= retries;
}

/** After a local shortage the request keeps its slot for a moment. The next one would only meet the same. */
export async function pauseAfterShortage(error: unknown): Promise<void> {
  if (error instanceof LocalShortage) await sleep(SHORTAGE_PAUSE_MS * (0.5 + Math.random()));
}

/** Decides what becomes of a request whose attempt threw, and logs it. */
export function resultOfError(error: unknown, attempt: Attempt): AttemptResult {
  const { task, lease, stats } = attempt;
  if (error instanceof Postponed) return { result: 'postponed', afterMs: error.afterMs };
  if (error instanceof SiteOutage) return { result: 'released', backoffMs: error.backoffMs, error: error.message };
  if (error instanceof Requeue) return { result: 'released', backoffMs: error.backoffMs };
  if (error instanceof NoBrowser) return { result: 'released' };
  if (error instanceof Skipped) {
    stats[error.stat] = 1;
    attempt.note(error.kind);
    logSkip(task.log, attempt.info.url, error.message);
    return { result: 'skipped' };
  }
  const message = redacted(describeCause(error)).slice(0, MAX_MESSAGE_LENGTH);
  const { log } = attempt;
  if (error instanceof BrowserLost) {
    log.warn(`${message}; the request goes back to the queue`);
    return { result: 'crashed', error: message };
  }
  const detail = task.spider.trace(error);
  if (detail && error instanceof Error) stats[`spider_exceptions/${error.name}`] = 1;
  if (isFinal(error, attempt)) {
    if (!isNonRetryable(error)) stats['retry/max_reached'] = 1;
    const gone = error instanceof PageGone ? error : undefined;
    log.warn({ stack: detail, attempts: lease.attempts + 1 }, `${gone ? 'gone' : 'failed'}: ${message}`);
    const example = attempt.info.url ? toExample(attempt.info.url, message) : toExample(message);
    return { result: 'failed', error: message, detail, example, permanent: !!gone, landing: gone?.landing };
  }
  const afterMs = Math.ceil((error instanceof RetryRequest ? error.afterMs : undefined) ?? backoff(lease.attempts));
  log.info({ attempt: lease.attempts + 1, afterMs }, `will retry: ${message}`);
  return { result: 'retry', afterMs: Number.isFinite(afterMs) ? afterMs : MAX_BACKOFF_MS, error: message };
}

/** Doubles with each attempt. The jitter keeps requests that failed together from returning together. */
function backoff(attempts: number): number {
  return Math.min(MAX_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** attempts) * (0.75 + Math.random() / 2);
}

/** A failure as it is reported: without headers and body, which may hold credentials. */
export function toFailedRequest({ data, queue, error, attempts, run, detail, gone }: Failure): FailedRequest {
  const { url, method, meta } = unpackRequest(data);
  return {
    url: redacted(url),
    error,
    attempts,
    run,
    route: queue && readRouteName({ queue }),
    method,
    meta,
    stack: detail,
    ...(gone && { gone }),
  };
}
