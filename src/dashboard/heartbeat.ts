import { setTimeout as sleep } from 'node:timers/promises';
import { AwakeTimer } from '../redis/awake-timer.js';

const EVERY_MS = 1000;
const SILENCE_MS = 5000;

/** A client waits out an outage, so this is how to know of one without waiting too. Gives whether Redis answers. */
export function watchRedis(ask: () => Promise<unknown>, stop: AbortSignal): () => boolean {
  let answers = true;
  const silence = new AwakeTimer(SILENCE_MS, () => {
    answers = false;
  });
  const heard = (): void => {
    answers = true;
    silence.restart();
  };
  void (async () => {
    // A refusal is as bad as silence, and the connection has logged it.
    for (; !stop.aborted; await sleep(EVERY_MS)) await ask().then(heard, () => {});
    silence.stop();
  })();
  return () => answers;
}
