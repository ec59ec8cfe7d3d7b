// A thread of each child, for the two things that must happen even while a spider holds the event loop.
import { writeSync } from 'node:fs';
import { workerData } from 'node:worker_threads';
import { LAST_WORDS_FD } from './protocol.js';

const LOOK_EVERY_MS = { busy: 100, resting: 3000 };

/** `busy` is shared with the main thread, and holds 1 while the process has a task. */
const { supervisor, maxMemory, busy }: { supervisor: number; maxMemory: number; busy: Int32Array } = workerData;

for (;;) {
  const state = Atomics.load(busy, 0);
  Atomics.wait(busy, 0, state, state ? LOOK_EVERY_MS.busy : LOOK_EVERY_MS.resting);
  if (process.ppid !== supervisor) process.kill(process.pid, 'SIGKILL');
  // The heap's own limit does not count buffers.
  if (process.memoryUsage.rss() <= maxMemory * 2 ** 20) continue;
  writeSync(LAST_WORDS_FD, `used more than ${maxMemory} MB of memory (--max-memory)`);
  process.kill(process.pid, 'SIGKILL');
}
