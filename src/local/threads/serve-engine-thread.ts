import { once } from 'node:events';
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import type { Level, Logger } from 'pino';
import { Engine } from '../../engine/engine.js';
import { createTask } from '../../engine/task.js';
import * as extensions from '../../extensions.js';
import type { Spider } from '../../spider/spider.js';
import { loadAgain } from './load-again.js';
import type { MainApi, ThreadApi, ThreadData } from './protocol.js';
import { connectThreads } from './remote.js';
import { hashSpiderState } from './spider-state.js';

/** Makes a log that hands each line to `write`, with its secrets hidden. */
type CreateLog = (level: string, write: (level: Level, fields: object, message: string) => void) => Logger;

/** All that an `EngineThread` runs. `api` is what the spider's `import 'crawl-cluster'` gives. */
export function serveEngineThread(api: object, createLog: CreateLog): void {
  const data: ThreadData = workerData;
  const requeuing = new AbortController();
  let spider: Spider;
  let engine: Engine;
  const own: ThreadApi = {
    async load() {
      spider = await loadAgain(data.bundle, data.params, api);
      spider.ignoredParams = data.ignoredParams;
      return hashSpiderState(spider, data.bundle);
    },
    async start() {
      const { frontier, shared } = main;
      const log = createLog(data.logLevel, main.log);
      const redis = () => Promise.reject(new Error('only the main thread delivers items'));
      const task = createTask({ ...data.task, spider, frontier, shared, log }, { sinks: [], redis }, extensions);
      void task.delivery.stop();
      // It starts a browser only for a login, which reports its own failure.
      engine = new Engine(data.engine, { noBrowser() {} }, log);
      engine.add(task, ['static']);
    },
    async stop() {
      await engine.stop(once(requeuing.signal, 'abort'));
      // What a handler has printed goes through the main thread.
      for (const stream of [process.stdout, process.stderr]) await new Promise<void>((resolve) => stream.end(resolve));
    },
    requeue: async () => requeuing.abort(),
  };
  const main = connectThreads<MainApi>(parentPort as MessagePort, own);
}
