import { join } from 'node:path';
import { pino } from 'pino';
import { runLocally } from '../../src/local/run.js';
import type { Spider } from '../../src/spider/spider.js';

/** `run --state` of a static spider, without the time that a command takes to start. Its files go in `folder`. */
export function runInProcess(spider: Spider, folder: string, { version = '', ...options } = {}) {
  const slots = { browsers: 0, tabs: 1, concurrency: 8, sharesProcess: true };
  const files = {
    state: join(folder, 'state'),
    output: join(folder, 'items.jsonl'),
    source: { version, modifiedAt: 0 },
  };
  const stop = { asked: new AbortController().signal, patience: new Promise(() => {}) };
  return runLocally(spider, { ...slots, ...files, stop, ...options }, pino({ level: 'silent' }));
}
