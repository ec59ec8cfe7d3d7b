import { randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../spider/errors.js';
import type { Answer, Ask, Report } from '../../store/gate/gate.js';
import { until } from '../deadline.js';
import { HandBack } from '../errors.js';
import { retryAfterMs } from '../retry-after.js';
import type { Step, Trip } from '../trip.js';
import { crawlDelayMs } from './robots.js';

/** How long a request that could go back to the queue may keep its slot while it waits. */
const PATIENCE_MS = 250;
/** Up to this wait, asking again in place costs less than going back to the queue. */
const ASK_AGAIN_MS = 60;
const GATE_TROUBLE_MS = 1000;

const PROCESS = randomBytes(6).toString('base64url');
let permits = 0;
/** The attempts that have sent a request, by their signal. Handing one back would undo that work. */
const underway = new WeakSet<AbortSignal>();

/** Makes the requests under `signal` wait for their turn in place. */
export function markUnderway(signal: AbortSignal): void {
  underway.add(signal);
}

/** Holds a permit of the host's gate while a request is on the wire, and obeys Retry-After. */
export const politeness: Step = async (request, next, trip) => {
  const { gate } = trip.commons;
  const { host } = new URL(request.url);
  const id = PROCESS + (permits++).toString(36);
  let sentAt: number | undefined;
  let result: Report['result'] = 'failed';
  try {
    await admission(host, id, trip);
    underway.add(trip.signal);
    sentAt = performance.now();
    // A frozen tab may never answer, and must not keep its permit.
    const response = await (trip.transport === 'http' ? next(request) : until([trip.signal], next(request)));
    result = resultOf(response.status);
    const pauseMs = retryAfterMs(response);
    if (pauseMs) await pause(new URL(response.url).host, pauseMs, trip);
    return response;
  } finally {
    gate.release(host, id, sentAt ? { latencyMs: Math.round(performance.now() - sentAt), result } : undefined);
  }
};

/** Resolves when the permit has started. A permit that had to wait is asked for again, in case of a pause. */
async function admission(host: string, id: string, trip: Trip): Promise<void> {
  const begun = underway.has(trip.signal);
  const since = Date.now();
  for (;;) {
    const leftMs = Math.max(0, trip.deadline - Date.now());
    const patienceMs = begun ? leftMs : Math.min(PATIENCE_MS, Math.floor(leftMs / 4));
    const { refused, waitMs } = await ask(host, { id, patienceMs, underway: begun }, trip);
    trip.signal.throwIfAborted();
    if (!refused && !waitMs) return;
    if (refused && !begun) {
      if (waitMs > ASK_AGAIN_MS) trip.abort(new HandBack(waitMs));
      if (Date.now() + waitMs - since > patienceMs) trip.abort(new HandBack(refused === 'full' ? PATIENCE_MS : waitMs));
    }
    if (refused === 'paused' && waitMs >= leftMs) trip.abort(new HandBack(waitMs));
    if (refused === 'delay' && begun) {
      throw new Error(`the delay between requests to ${host} leaves no time for a redirect or fetch; raise timeoutMs`);
    }
    // A handler may have any number of calls waiting.
    setMaxListeners(0, trip.signal);
    await until([trip.signal], sleep(waitMs, undefined, { signal: trip.signal }));
  }
}

async function ask(host: string, own: Pick<Ask, 'id' | 'patienceMs' | 'underway'>, trip: Trip): Promise<Answer> {
  const { concurrency, delayMs, jitter, autoThrottle } = trip.spider.settings.politeness;
  const limits = { concurrency, delayMs: Math.max(delayMs, crawlDelayMs(trip)), jitter, autoThrottle };
  const route = trip.route.politeness && { name: trip.route.name, ...trip.route.politeness };
  try {
    return await trip.commons.gate.ask(host, { ...own, task: trip.taskId, limits, route });
  } catch (error) {
    // The page is not at fault, so it spends no attempt.
    trip.log.warn(`could not ask for a turn at ${host}: ${messageOf(error)}`);
    return trip.abort(new HandBack(GATE_TROUBLE_MS));
  }
}

async function pause(host: string, ms: number, trip: Trip): Promise<void> {
  trip.count('politeness/retry_after');
  trip.log.info(`${host} sent Retry-After, and is left alone for ${Math.ceil(ms / 1000)} s`);
  await trip.commons.gate.pause(host, ms);
}

function resultOf(status: number): Report['result'] {
  if (status >= 500 || status === 429 || status === 408) return 'failed';
  return status < 300 || status === 304 ? 'served' : 'rejected';
}
