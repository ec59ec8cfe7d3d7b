import type { Throttled } from '../fetch/errors.js';
import type { AttemptResult } from '../frontier/frontier.js';
import { redacted } from '../util/redaction.js';
import type { Attempt } from './attempt.js';

/** A request may come round again only after the whole queue. */
const KEPT_MS = 86_400_000;
const THROTTLED_WAIT_MS = { min: 500, max: 10_000 };

/** How long a request has been put off in this run, for one cause. Its time in the queue does not count. */
export class Postponements {
  readonly #key: string;

  constructor(
    private readonly attempt: Attempt,
    cause: 'throttled' | 'redirect',
  ) {
    this.#key = `postponed:${attempt.task.uid}:${attempt.lease.run}:${cause}:${attempt.lease.id}`;
  }

  /** Undefined if it has not been. */
  async totalMs(): Promise<number | undefined> {
    const stored = await this.attempt.task.shared.ttlStore.get(this.#key);
    return stored === undefined ? undefined : Number(stored);
  }

  async record(totalMs: number): Promise<void> {
    await this.attempt.task.shared.ttlStore.set(this.#key, String(totalMs), KEPT_MS);
  }
}

/** Puts back a request that its site has throttled. Gives nothing once the request has waited for its `timeoutMs`. */
export function putBack(attempt: Attempt, { message }: Throttled): Promise<AttemptResult | undefined> {
  attempt.log.debug(`${message}, so its host slows down`);
  // The page is not at fault if the store is down.
  return waitUpTo(attempt.timeoutMs, attempt, redacted(message)).catch(() => ({ result: 'released' }));
}

async function waitUpTo(limitMs: number, attempt: Attempt, error: string): Promise<AttemptResult | undefined> {
  const postponements = new Postponements(attempt, 'throttled');
  const waitedMs = await postponements.totalMs();
  if (waitedMs === undefined) {
    await postponements.record(0);
    // It keeps its place, since its host has slowed down. After that it waits apart, in case it alone is refused.
    return { result: 'released' };
  }
  const afterMs = Math.min(Math.max(waitedMs, THROTTLED_WAIT_MS.min), THROTTLED_WAIT_MS.max, limitMs - waitedMs);
  if (afterMs <= 0) return undefined;
  await postponements.record(waitedMs + afterMs);
  return { result: 'postponed', afterMs, error };
}
