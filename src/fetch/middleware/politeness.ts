import type { Report } from '../../store/host-limiter/host-limiter.js';
import { until } from '../../util/async.js';
import type { Step, Trip } from '../fetch-context.js';
import { markUnderway, takePermit } from '../permit.js';
import { retryAfterMs } from '../retry-after.js';
import { crawlDelayMs } from './robots.js';

/** Holds a permit of the host's gate while a request is on the wire, and obeys Retry-After. */
export const politeness: Step = async (request, next, trip) => {
  const route = trip.route.politeness && { name: trip.route.name, ...trip.route.politeness };
  const release = await takePermit(new URL(request.url).host, trip, { crawlDelayMs: crawlDelayMs(trip), route });
  markUnderway(trip.signal);
  const sentAt = performance.now();
  let result: Report['result'] = 'failed';
  try {
    // A frozen tab may never answer, and must not keep its permit.
    const response = await (trip.transport === 'http' ? next(request) : until([trip.signal], next(request)));
    result = resultOf(response.status);
    const pauseMs = retryAfterMs(response);
    if (pauseMs) await pause(new URL(response.url).host, pauseMs, trip);
    return response;
  } finally {
    release({ latencyMs: Math.round(performance.now() - sentAt), result });
  }
};

async function pause(host: string, ms: number, trip: Trip): Promise<void> {
  trip.count('politeness/retry_after');
  trip.log.info(`${host} sent Retry-After, and is left alone for ${Math.ceil(ms / 1000)} s`);
  await trip.commons.gate.pause(host, ms);
}

function resultOf(status: number): Report['result'] {
  if (status >= 500 || status === 429 || status === 408) return 'failed';
  return status < 300 || status === 304 ? 'served' : 'rejected';
}
