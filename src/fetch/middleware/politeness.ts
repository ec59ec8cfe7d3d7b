import type { PermitFeedback } from '../../store/host-limiter/host-limiter.js';
import { abortable } from '../../util/async.js';
import type { FetchContext, FetchMiddleware } from '../fetch-context.js';
import { markUnderway, takePermit } from '../permit.js';
import { retryAfterMs } from '../retry-after.js';
import { crawlDelayMs } from './robots.js';

/** Holds a permit of the host's gate while a request is on the wire, and obeys Retry-After. */
export const politeness: FetchMiddleware = async (request, next, context) => {
  const route = context.route.politeness && { name: context.route.name, ...context.route.politeness };
  const release = await takePermit(new URL(request.url).host, context, { crawlDelayMs: crawlDelayMs(context), route });
  markUnderway(context.signal);
  const sentAt = performance.now();
  let result: PermitFeedback['result'] = 'failed';
  try {
    // A frozen tab may never answer, and must not keep its permit.
    const response = await (context.transport === 'http' ? next(request) : abortable([context.signal], next(request)));
    result = resultOf(response.status);
    const pauseMs = retryAfterMs(response);
    if (pauseMs) await pause(new URL(response.url).host, pauseMs, context);
    return response;
  } finally {
    release({ latencyMs: Math.round(performance.now() - sentAt), result });
  }
};

async function pause(host: string, ms: number, context: FetchContext): Promise<void> {
  context.count('politeness/retry_after');
  context.log.info(`${host} sent Retry-After, and is left alone for ${Math.ceil(ms / 1000)} s`);
  await context.shared.hostLimiter.pause(host, ms);
}

function resultOf(status: number): PermitFeedback['result'] {
  if (status >= 500 || status === 429 || status === 408) return 'failed';
  return status < 300 || status === 304 ? 'served' : 'rejected';
}
