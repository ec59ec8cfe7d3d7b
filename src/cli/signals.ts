import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

/** Less than the ten seconds that Docker allows by default, with time left to requeue unfinished requests. */
const GRACE_PERIOD_MS = 6000;

export const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];

export interface Stop {
  asked: AbortSignal;
  /** Resolves when the grace period for pages in flight ends, or at a second signal. */
  patience: Promise<unknown>;
}

export function stopOnSignals(log: { info(message: string): unknown }): Stop {
  const first = new AbortController();
  const second = new AbortController();
  for (const signal of STOP_SIGNALS) {
    process.on(signal, () => {
      if (first.signal.aborted) return second.abort();
      log.info('stopping once the pages in flight are done; send the signal again to requeue them now');
      first.abort();
    });
  }
  const timeUp = once(first.signal, 'abort').then(() => sleep(GRACE_PERIOD_MS));
  return { asked: first.signal, patience: Promise.race([timeUp, once(second.signal, 'abort')]) };
}

/** For a server that has no work to finish before it exits. */
export function firstStopSignal(): Promise<unknown> {
  return Promise.race(STOP_SIGNALS.map((signal) => once(process, signal)));
}
