import type { Level } from 'pino';
import type { EngineOptions } from '../../engine/engine.js';
import type { SharedServices } from '../../fetch/task-services.js';
import type { Frontier } from '../../frontier/frontier.js';
import type { Bundle } from '../../spider/bundle.js';
import type { Params } from '../../spider/context.js';

/** What a thread is started with. */
export interface ThreadData {
  bundle: Bundle;
  params: Params;
  ignoredParams: readonly string[];
  task: { id: number; uid: string };
  engine: EngineOptions;
  logLevel: string;
}

/** What a thread may call in the main thread. Methods that give an iterator can't be called, and no page needs one. */
export interface MainApi {
  frontier: Frontier;
  shared: SharedServices;
  log(level: Level, fields: object, message: string): void;
}

/** What the main thread may call in a thread. */
export interface ThreadApi {
  /** Loads the spider, and gives the hash of its `SpiderState`. Rejects with the reason if it can't be loaded twice. */
  load(): Promise<string>;
  start(): Promise<void>;
  /** Resolves once its pages have been committed, or requeued. */
  stop(): Promise<void>;
  /** Ends the wait of `stop` for the pages in flight. */
  requeue(): Promise<void>;
}
