import { setTimeout as sleep } from 'node:timers/promises';

const EVERY_MS = 1000;
const SILENCE_MS = 5000;

/** A client waits out an outage, so this is how to know of one without waiting too. Gives whether Redis answers. */
export function watchRedis(ask: () => Promise<unknown>, stop: AbortSignal): () => boolean {
  let heardAt = performance.now();
  const heard = (): void => {
    heardAt = performance.now();
  };
  void (async () => {
    // A refusal is as bad as silence, and the connection has logged it.
    for (; !stop.aborted; await sleep(EVERY_MS)) await ask().then(heard, () => {});
  })();
  return () => performance.now() - heardAt < SILENCE_MS;
}
