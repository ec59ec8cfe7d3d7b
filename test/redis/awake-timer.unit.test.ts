import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { AwakeTimer } from '../../src/redis/awake-timer.js';

test("a stall of the timer's own process is not counted", async () => {
  const events = [];
  new AwakeTimer(300, () => events.push('expired'));
  const answer = sleep(350).then(() => events.push('answered'));
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 400);
  await answer;
  await expect.poll(() => events).toEqual(['answered', 'expired']);
});
