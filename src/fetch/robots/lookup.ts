import { setTimeout as sleep } from 'node:timers/promises';
import type { Request } from '../../spider/request.js';
import type { Response } from '../../spider/response.js';
import { ifUnlocked } from '../../store/ttl-store/lock.js';
import { errorCode, FailRequest, readMessage } from '../../util/errors.js';
import type { ChainContext } from '../chain.js';
import { NoBrowser } from '../errors.js';
import { BadCertificate, Unreadable } from '../network/errors.js';
import { takePermit } from '../permit.js';
import { TooManyRedirects } from '../redirect-rules.js';
import { reportOutage, respectOutage } from './outage.js';
import { decodeRobots, RobotsRules } from './rules.js';

const STORE_MS = 3_600_000;
const LOCK_MS = 8000;
const FIRST_POLL_MS = 5;
const MAX_POLL_MS = 200;
/** The codes of a TLS handshake that failed. */
const TLS_FAILURE = /^(ERR_SSL_|ERR_TLS_|EPROTO$)/;
/** Some servers hang up on a handshake that is not a browser's. Node has no code of its own for that. */
const HANDSHAKE_CUT = /before secure TLS connection was established/;

/**
 * The rules of a site: from this process, else from the shared store, else fetched by one request while the others wait.
 * A request that `hasPermit` lends it to that fetch, which might otherwise wait for the very same one.
 */
export async function rulesFor(
  origin: string,
  request: Request,
  context: ChainContext,
  hasPermit = false,
): Promise<RobotsRules> {
  const { ttlStore } = context.task.shared;
  const cache = context.fetcher.robotsCache;
  const remember = (key: string, text: string): RobotsRules => {
    const rules = new RobotsRules(text);
    cache.set(key, rules);
    return rules;
  };
  const ownKey = `${context.task.id} ${origin}`;
  const known = async (): Promise<RobotsRules | undefined> => {
    const text = await ttlStore.get(`robots:${origin}`);
    return text === undefined ? undefined : (cache.get(origin) ?? remember(origin, text));
  };
  const fetchOnce = async (): Promise<RobotsRules> => {
    await respectOutage(origin, context);
    const text = await download(origin, request, context, hasPermit);
    // Another task, with another proxy or user agent, may not be sent round in a loop.
    if (text === undefined) return remember(ownKey, '');
    await ttlStore.set(`robots:${origin}`, text, STORE_MS);
    return remember(origin, text);
  };
  for (let pollMs = FIRST_POLL_MS; ; pollMs = Math.min(2 * pollMs, MAX_POLL_MS)) {
    const rules =
      cache.get(origin) ??
      cache.get(ownKey) ??
      (await known()) ??
      (await ifUnlocked(ttlStore, `robots-lock:${origin}`, LOCK_MS, async () => (await known()) ?? fetchOnce()));
    if (rules) return rules;
    await sleep(pollMs);
    context.attempt.signal.throwIfAborted();
  }
}

/**
 * The text of a robots.txt, empty if the site has none, or nothing after a redirect loop, which RFC 9309 lets count
 * as none. Any other failure forbids the site (2.3.1.4): it is the page's own, and is not remembered.
 */
async function download(
  origin: string,
  request: Request,
  context: ChainContext,
  hasPermit: boolean,
): Promise<string | undefined> {
  const url = `${origin}/robots.txt`;
  const userAgent = request.headers['user-agent'];
  const headers: Request['headers'] = userAgent === undefined ? {} : { 'user-agent': userAgent };
  let response: Response;
  // The file belongs to no route.
  const route = { ...context.route, politeness: undefined };
  // This does not make the attempt underway: the file is stored, so a requeue of its page afterwards undoes nothing.
  const permit = hasPermit ? undefined : await takePermit(new URL(origin).host, { ...context, route });
  context.attempt.count('robotstxt/request_count');
  try {
    response = await fetchRobots({ ...request, url, method: 'GET', headers, body: undefined }, context);
  } catch (error) {
    context.attempt.count('robotstxt/exception_count');
    if (!(error instanceof FailRequest)) throw error;
    if (!(error instanceof TooManyRedirects)) throw unreadable(url, error);
    context.attempt.log.warn(`${url} can't be read, so it counts as missing: ${readMessage(error)}`);
    return undefined;
  } finally {
    permit?.release();
  }
  const { status } = response;
  context.attempt.count('robotstxt/response_count');
  context.attempt.count(`robotstxt/response_status_count/${status}`);
  if (status >= 500 || status === 429 || status === 408) return reportOutage(response, origin, context);
  if (status >= 400) return '';
  if (status >= 300) throw unreadable(url, new Error(`HTTP ${status}, with no redirect to follow`));
  return decodeRobots(response.bytes());
}

/** Plain HTTP is tried first, as it costs far less. A route that may render then asks Chromium, which reads more. */
async function fetchRobots(request: Request, context: ChainContext): Promise<Response> {
  const { fetcher, route, attempt } = context;
  try {
    return await fetcher.fetchInternal(request, context, 'http');
  } catch (error) {
    if (route.mode === 'static' || !fetcher.hasBrowser || attempt.signal.aborted || !browserMayRead(error)) throw error;
    attempt.log.debug(
      `${request.url} is fetched by the browser, as plain HTTP could not read it: ${readMessage(error)}`,
    );
    attempt.count('robotstxt/browser_count');
    return fetcher.fetchInternal(request, context, 'browser').catch((failure) => {
      throw failure instanceof NoBrowser ? error : failure;
    });
  }
}

/** Not so for a connection that broke later: Chromium would give the part of the file that came as if it were whole. */
function browserMayRead(error: unknown): boolean {
  if (error instanceof BadCertificate || error instanceof Unreadable) return true;
  return TLS_FAILURE.test(errorCode(error)) || HANDSHAKE_CUT.test(readMessage(error));
}

function unreadable(url: string, cause: Error): FailRequest {
  const refusedByNode = cause instanceof BadCertificate && !cause.message.includes('net::');
  const fix = refusedByNode ? ', or give Node its issuer in NODE_EXTRA_CA_CERTS' : '';
  return new FailRequest(
    `${url} can't be read, which forbids the whole site: ${readMessage(cause)}${fix}; ` +
      'to crawl without the file, set politeness: { robots: false }',
  );
}
