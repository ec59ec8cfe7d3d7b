// A thread in each child. It kills the child if the supervisor is gone or memory is over the limit, even while a spider
// blocks the event loop.
import { writeSync } from 'node:fs';
import { workerData } from 'node:worker_threads';
import { EXIT_REASON_FD } from './protocol.js';

const CHECK_EVERY_MS = { busy: 100, idle: 3000 };

/** `busy` is shared with the main thread, and holds 1 while the process has a task. */
const { supervisor, maxMemory, busy }: { supervisor: number; maxMemory: number; busy: Int32Array } = workerData;

for (;;) {
  const state = Atomics.load(busy, 0);
  Atomics.wait(busy, 0, state, state ? CHECK_EVERY_MS.busy : CHECK_EVERY_MS.idle);
  if (process.ppid !== supervisor) process.kill(process.pid, 'SIGKILL');
  // The heap's own limit does not count buffers.
  if (process.memoryUsage.rss() <= maxMemory * 2 ** 20) continue;
  writeSync(EXIT_REASON_FD, `used more than ${maxMemory} MB of memory (--max-memory)`);
  process.kill(process.pid, 'SIGKILL');
}
