import { randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Answer, Ask, Report } from '../store/host-limiter/host-limiter.js';
import { until } from '../util/async.js';
import { messageOf } from '../util/errors.js';
import { HandBack } from './errors.js';
import type { Trip } from './fetch-context.js';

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

/** What holds for one request, besides the spider's `politeness`. */
interface Terms {
  crawlDelayMs?: number;
  route?: Ask['route'];
}

/** Waits for a turn at `host`, or ends the trip. Returns the way to give the permit back. */
export async function takePermit(host: string, trip: Trip, terms: Terms = {}): Promise<(report?: Report) => void> {
  const { concurrency, delayMs, jitter, autoThrottle } = trip.spider.settings.politeness;
  const limits = { concurrency, delayMs: Math.max(delayMs, terms.crawlDelayMs ?? 0), jitter, autoThrottle };
  const id = PROCESS + (permits++).toString(36);
  const release = (report?: Report): void => trip.commons.gate.release(host, id, report);
  try {
    await admission(host, { id, task: trip.taskId, limits, route: terms.route }, trip);
    return release;
  } catch (error) {
    release();
    throw error;
  }
}

/** Resolves when the permit has started. A permit that had to wait is asked for again, in case of a pause. */
async function admission(host: string, wanted: Omit<Ask, 'patienceMs'>, trip: Trip): Promise<void> {
  const begun = underway.has(trip.signal);
  const since = Date.now();
  for (;;) {
    const leftMs = Math.max(0, trip.deadline - Date.now());
    const patienceMs = begun ? leftMs : Math.min(PATIENCE_MS, Math.floor(leftMs / 4));
    const { refused, waitMs } = await askGate(host, { ...wanted, patienceMs, underway: begun }, trip);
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

async function askGate(host: string, ask: Ask, trip: Trip): Promise<Answer> {
  try {
    return await trip.commons.gate.ask(host, ask);
  } catch (error) {
    // The page is not at fault, so it spends no attempt.
    trip.log.warn(`could not ask for a turn at ${host}: ${messageOf(error)}`);
    return trip.abort(new HandBack(GATE_TROUBLE_MS));
  }
}
