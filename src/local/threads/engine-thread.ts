import { once } from 'node:events';
import { SHARE_ENV, Worker } from 'node:worker_threads';
import { succeedsWithin } from '../../util/async.js';
import { readMessage } from '../../util/errors.js';
import type { MainApi, ThreadApi, ThreadData } from './protocol.js';
import { connectThreads } from './remote.js';

/** A thread whose handler never yields is ended after this. */
const REQUEUE_WITHIN_MS = 3500;

/** An engine in a thread of its own, as the main thread sees it. */
export class EngineThread {
  readonly #worker: Worker;
  readonly #api: ThreadApi;
  /** Resolves with the cause when the thread has ended. */
  readonly #ended: Promise<Error>;
  #stopping = false;

  constructor(program: URL, data: ThreadData, main: MainApi) {
    this.#worker = new Worker(program, { workerData: data, env: SHARE_ENV });
    this.#api = connectThreads(this.#worker, main);
    this.#ended = once(this.#worker, 'exit')
      .then(([code]) => `exit code ${code}`, readMessage)
      .then((cause) => new Error(`one of the run's threads ended: ${cause}`));
  }

  /** How long its event loop has been busy. */
  get busyMs(): number {
    return this.#worker.performance.eventLoopUtilization().active;
  }

  load(): Promise<string> {
    return Promise.race([this.#api.load(), this.#ended.then((error) => Promise.reject(error))]);
  }

  /** `fail` is called if the thread dies. */
  start(fail: (error: Error) => void): void {
    this.#api.start().catch(fail);
    void this.#ended.then((error) => this.#stopping || fail(error));
  }

  /** As `Engine.stop`. */
  async stop(gracePeriod: Promise<unknown>): Promise<void> {
    this.#stopping = true;
    const stopped = Promise.race([this.#api.stop(), this.#ended]);
    await Promise.race([stopped, gracePeriod]);
    void this.#api.requeue();
    await succeedsWithin(REQUEUE_WITHIN_MS, stopped);
    this.terminate();
  }

  terminate(): void {
    void this.#worker.terminate();
  }
}
