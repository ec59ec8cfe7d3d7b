import { setTimeout as sleep } from 'node:timers/promises';
import { AwakeTimer } from '../redis/awake-timer.js';

const EVERY_MS = 1000;
const SILENCE_MS = 5000;

/**
 * Pings Redis in the background, and returns a function that says whether it is up. Other commands block during an
 * outage, so they can't be used to detect one.
 */
export function watchRedis(ping: () => Promise<unknown>, stop: AbortSignal): () => boolean {
  let isUp = true;
  const silence = new AwakeTimer(SILENCE_MS, () => {
    isUp = false;
  });
  const markUp = (): void => {
    isUp = true;
    silence.restart();
  };
  void (async () => {
    // An error counts the same as no reply. The connection has already logged it.
    for (; !stop.aborted; await sleep(EVERY_MS)) await ping().then(markUp, () => {});
    silence.stop();
  })();
  return () => isUp;
}
