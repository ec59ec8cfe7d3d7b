import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { timedWrite } from '../../../src/items/delivery/timed-write.js';
import { UNTIMED } from '../../../src/items/sinks/built-in-sink.js';

const host = { taskid: 1, spider: 'slow', params: {} };

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** It never yields to the event loop, where what other test files left running would set timers on this clock. */
async function advance(ms: number) {
  for (let passed = 0; passed <= ms; passed += 1000) {
    vi.advanceTimersByTime(passed && 1000);
    for (let turn = 0; turn < 20; turn++) await undefined;
  }
}

/** Starts a write that ends when the test says so. */
function start(more = {}) {
  vi.clearAllTimers();
  const { promise, resolve, reject } = deferred();
  const seen = { signal: undefined, outcome: undefined, resolve, reject };
  const write = (_, { signal }) => {
    seen.signal = signal;
    return promise;
  };
  timedWrite({ write, ...more }, [], host).then(
    (result) => Object.assign(seen, { outcome: result }),
    (error) => Object.assign(seen, { outcome: error.message }),
  );
  return seen;
}

function deferred() {
  const ends = {};
  return Object.assign(ends, {
    promise: new Promise((resolve, reject) => Object.assign(ends, { resolve, reject })),
  });
}

test('a write is aborted after 120 s, and does not fail until it has stopped', async () => {
  const write = start();
  await advance(119_000);
  expect(write.signal.aborted).toBe(false);
  await advance(2000);
  expect([write.signal.aborted, write.outcome]).toEqual([true, undefined]);
  write.reject(new Error('aborted'));
  await advance(0);
  expect([write.outcome, vi.getTimerCount()]).toEqual(['no answer in 120 s', 0]);
});

test('a write that returns once it is aborted is not taken for stored', async () => {
  const write = start();
  await advance(120_000);
  write.resolve();
  await advance(0);
  expect(write.outcome).toBe('no answer in 120 s');
});

test('a write that ignores the signal is given up 10 s later', async () => {
  const write = start();
  await advance(130_000);
  expect(write.outcome).toBe('no answer in 120 s');
});

test.each([
  ['in time', {}, 119_000],
  ['to the output of run, however slow its reader,', { [UNTIMED]: true }, 3_600_000],
])('a write %s is never aborted', async (_, more, ms) => {
  const write = start(more);
  await advance(ms);
  write.resolve({ stats: {} });
  await advance(200_000);
  expect([write.signal.aborted, write.outcome]).toEqual([false, { stats: {} }]);
});
