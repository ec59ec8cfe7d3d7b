// A thread of each child, for the two things that must happen even while a spider holds the event loop.
import { writeSync } from 'node:fs';
import { workerData } from 'node:worker_threads';
import { LAST_WORDS_FD } from './protocol.js';

const LOOK_EVERY_MS = 100;

const { supervisor, maxMemory }: { supervisor: number; maxMemory: number } = workerData;

setInterval(() => {
  if (process.ppid !== supervisor) process.kill(process.pid, 'SIGKILL');
  // The heap's own limit does not count buffers.
  if (process.memoryUsage.rss() <= maxMemory * 2 ** 20) return;
  writeSync(LAST_WORDS_FD, `used more than ${maxMemory} MB of memory (--max-memory)`);
  process.kill(process.pid, 'SIGKILL');
}, LOOK_EVERY_MS);
