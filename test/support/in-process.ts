import { join } from 'node:path';
import { pino } from 'pino';
import { runLocally } from '../../src/local/run.js';
import type { Spider } from '../../src/spider/spider.js';

/** An engine takes the process's unhandled errors for good, and other tests share this process. */
async function withoutListeners<Result>(work: () => Promise<Result>): Promise<Result> {
  const events = ['unhandledRejection', 'uncaughtException'];
  const before = events.flatMap((event) => process.listeners(event));
  try {
    return await work();
  } finally {
    for (const event of events)
      for (const listener of process.listeners(event)) if (!before.includes(listener)) process.off(event, listener);
  }
}

/** `run --state` of a static spider, without the time that a command takes to start. Its files go in `folder`. */
export function runInProcess(spider: Spider, folder: string, { version = '', ...options } = {}) {
  const slots = { browsers: 0, tabs: 1, concurrency: 8 };
  const files = {
    state: join(folder, 'state'),
    output: join(folder, 'items.jsonl'),
    source: { version, modifiedAt: 0 },
  };
  const stop = { asked: new AbortController().signal, patience: new Promise(() => {}) };
  return withoutListeners(() =>
    runLocally(spider, { ...slots, ...files, stop, onProgress() {}, ...options }, pino({ level: 'silent' })),
  );
}
