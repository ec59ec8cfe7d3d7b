import type { Response } from '../../spider/response.js';
import { FailRequest } from '../../util/errors.js';
import { SiteOutage } from '../errors.js';
import type { FetchContext } from '../fetch-context.js';
import { retryAfterMs } from '../retry-after.js';

const MIN_BACKOFF_MS = 500;
const MAX_BACKOFF_MS = 10_000;
const REMEMBER_MS = 600_000;

/** A time in which a site answers requests for its robots.txt with an error, as one run has seen it. */
interface Outage {
  status: number;
  since: number;
  triedAt: number;
  retryAt: number;
}

const outageKey = (origin: string, { task, attempt }: FetchContext): string =>
  `robots-outage:${task.id}:${attempt.info.run}:${origin}`;

async function read(origin: string, context: FetchContext): Promise<Outage | undefined> {
  const stored = await context.task.shared.ttlStore.get(outageKey(origin, context));
  return stored === undefined ? undefined : JSON.parse(stored);
}

/** Ends the attempt unless it is time to ask for robots.txt. */
export async function respectOutage(origin: string, context: FetchContext): Promise<void> {
  const outage = await read(origin, context);
  if (outage && outage.retryAt > Date.now()) requeueOrFail(outage, origin, context);
}

/** Records an error answer, and ends the attempt. */
export async function reportOutage(response: Response, origin: string, context: FetchContext): Promise<never> {
  const { ttlStore, hostLimiter } = context.task.shared;
  const { status } = response;
  const known = await read(origin, context);
  if (!known) context.attempt.log.warn(`${origin}/robots.txt answered HTTP ${status}; the site's pages wait for it`);
  const now = Date.now();
  const since = known?.since ?? now;
  const pauseMs = retryAfterMs(response);
  if (pauseMs) await hostLimiter.pause(new URL(response.url).host, pauseMs);
  const backoffMs = Math.max(pauseMs, MIN_BACKOFF_MS, Math.min(Math.ceil((now - since) / 2), MAX_BACKOFF_MS));
  const outage = { status, since, triedAt: now, retryAt: now + backoffMs };
  await ttlStore.set(outageKey(origin, context), JSON.stringify(outage), backoffMs + REMEMBER_MS);
  return requeueOrFail(outage, origin, context);
}

/** Pages wait for as long as the route would wait for a slow answer. After that they fail, until a later run. */
function requeueOrFail({ status, since, triedAt, retryAt }: Outage, origin: string, context: FetchContext): never {
  const cause = `${origin}/robots.txt has answered HTTP ${status} for ${Math.round((triedAt - since) / 1000)} s`;
  if (triedAt - since < context.route.timeoutMs)
    return context.attempt.abort(new SiteOutage(Math.max(1, retryAt - Date.now()), cause));
  throw new FailRequest(
    `${cause}, which forbids the whole site; run again later, or set politeness: { robots: false }`,
  );
}
