import { AsyncLocalStorage } from 'node:async_hooks';
import type { Logger } from 'pino';
import { Requeue } from '../../fetch/errors.js';
import { FailRequest } from '../../util/errors.js';
import { TurnEnd } from '../../util/turn-end.js';
import type { Attempt } from '../attempt.js';
import { describeCause } from '../retry-policy.js';
import type { Task } from '../task.js';

/**
 * Turns a rejection that nobody handled, or an exception that nobody caught, into the failure of the request that
 * caused it. Following requests through their promises slows every page, so it starts with the first such error: the
 * requests that may have caused that one are requeued, and are followed when they run again.
 */
export class UnhandledErrorTracker {
  /** Weak, because a socket keeps the context in which it was opened, and must not keep a spider's code. */
  readonly #current = new AsyncLocalStorage<WeakRef<Attempt>>();
  readonly #followed = new WeakSet<Attempt>();
  readonly #found = new WeakMap<Attempt, Error>();
  readonly #turnEnd = new TurnEnd();
  #following = false;

  constructor(
    private readonly attempts: ReadonlySet<Attempt>,
    private readonly tasks: ReadonlyMap<number, Task>,
    private readonly log: Logger,
  ) {}

  /** Takes all of the process's unhandled errors, for good. */
  listen(): void {
    process.on('unhandledRejection', (error) => this.#attribute('unhandled rejection', error));
    process.on('uncaughtException', (error) => this.#attribute('uncaught exception', error));
  }

  /** Settles as `work` does, unless it leaves an unhandled error. */
  async watch<Result>(attempt: Attempt, work: () => Promise<Result>): Promise<Result> {
    if (this.#following) this.#followed.add(attempt);
    const result = await (this.#following ? this.#current.run(new WeakRef(attempt), work) : work());
    // Node reports a rejection only once the handler's last promise has run.
    await this.#turnEnd.wait();
    const unhandled = this.#found.get(attempt);
    if (unhandled) throw unhandled;
    return result;
  }

  #attribute(kind: string, error: unknown): void {
    this.#following = true;
    const message = `${kind}: ${describeCause(error)}`;
    const authors = [...this.tasks.values()].filter(({ spider }) => spider.trace(error));
    const possible = ({ task }: Attempt): boolean => !authors.length || authors.includes(task);
    const cause = this.#current.getStore()?.deref();
    if (cause && possible(cause) && this.attempts.has(cause)) {
      const failure = new FailRequest(message);
      if (error instanceof Error) failure.stack = error.stack;
      this.#end(cause, failure);
      return;
    }
    (authors[0]?.log ?? this.log).error({ stack: authors[0]?.spider.trace(error) }, message);
    for (const attempt of this.attempts) {
      if (possible(attempt) && !this.#followed.has(attempt)) this.#end(attempt, new Requeue());
    }
  }

  #end(attempt: Attempt, error: Error): void {
    if (!this.#found.has(attempt)) this.#found.set(attempt, error);
    attempt.cancel(error);
  }
}
