import type { HostLimiter } from '../store/host-limiter/host-limiter.js';
import { MemoryHostLimiter } from '../store/host-limiter/memory-host-limiter.js';

const limiter = new MemoryHostLimiter();
let runs = 0;

/** The crawls of one program share each host's limits, as the tasks of a cluster do. This is one more crawl's share. */
export function joinHostLimiter(): HostLimiter {
  // Every local run calls itself task 1.
  const task = ++runs;
  return {
    acquire: (host, request) => limiter.acquire(host, { ...request, task }),
    release: (host, id, feedback) => limiter.release(host, id, feedback),
    pause: (host, ms) => limiter.pause(host, ms),
  };
}
