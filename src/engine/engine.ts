import type { Logger } from 'pino';
import type { BrowserOptions, BrowserUse } from '../fetch/browser/pool/browser-pool.js';
import { NoBrowser, Requeue } from '../fetch/errors.js';
import { Fetcher } from '../fetch/fetcher.js';
import type { AttemptResult, Lease } from '../frontier/frontier.js';
import { succeedsWithin } from '../util/async.js';
import type { Attempt } from './attempt.js';
import { ExclusiveRunner } from './isolation/exclusive-runner.js';
import { UnhandledErrorTracker } from './isolation/unhandled-error-tracker.js';
import { keepSnapshot } from './page/snapshots.js';
import { mayBeOutage, resultOfError } from './retry-policy.js';
import { BrowserRecovery } from './scheduling/browser-recovery.js';
import { Dispatcher } from './scheduling/dispatcher.js';
import { commit, leaseTermsOf, renewLeases } from './scheduling/leases.js';
import type { Task } from './task.js';
import { carryOut, kindsOf, queuesServedBy, type SlotKind } from './work.js';

const CHORE_SLOTS = 16;
const SHARD_SLOTS = 4;
const SHARD_PACE_MS = 100;
const HAND_BACK_WITHIN_MS = 3000;
const STORE_ANSWERS_WITHIN_MS = 1000;

export interface EngineOptions extends BrowserOptions {
  browsers: number;
  /** Plain HTTP requests in flight. */
  concurrency: number;
  leaseMs: number;
  /** How long the process may be unresponsive before it is killed. */
  stallMs?: number;
}

/** How an attempt ended. One whose lease was lost counts as released. */
export interface AttemptMetrics {
  kind: SlotKind;
  result: AttemptResult['result'];
  tookMs: number;
  items: number;
}

interface EngineEvents {
  /** Chromium can't be started. Browser work is left in the queue until it can. */
  noBrowser(error: NoBrowser): void;
  committed?(ending: AttemptMetrics): void;
  /** Whether the store has been out of reach at any moment since `time`. */
  outageSince?(time: number): boolean;
}

/** Works on the requests of any number of tasks, within one process's slots. */
export class Engine {
  readonly #fetcher: Fetcher;
  readonly #dispatchers = new Map<SlotKind, Dispatcher>();
  readonly #attempts = new Set<Attempt>();
  readonly #tasks = new Map<number, Task>();
  readonly #unhandledErrors: UnhandledErrorTracker;
  readonly #exclusiveRunner: ExclusiveRunner;
  readonly #browserRecovery: BrowserRecovery;
  readonly #renewal: NodeJS.Timeout;
  #handingBack = false;

  constructor(
    private readonly options: EngineOptions,
    private readonly events: EngineEvents,
    log: Logger,
  ) {
    const { browsers, tabs, concurrency, leaseMs } = options;
    this.#fetcher = new Fetcher(options, log);
    this.#browserRecovery = new BrowserRecovery(
      () => this.#fetcher.browsers.canLaunch(),
      () => {
        log.info('Chromium starts again, so this worker takes browser work');
        this.#dispatchers.get('browser')?.resume();
      },
    );
    this.#unhandledErrors = new UnhandledErrorTracker(this.#attempts, this.#tasks, log);
    this.#exclusiveRunner = new ExclusiveRunner({
      drained: () => Promise.all(this.#each((dispatcher) => dispatcher.drained())),
      handBack: () => this.#handBack(),
      resume: () => this.#each((dispatcher) => dispatcher.resume()),
    });
    const terms = { ...leaseTermsOf(options), exclusiveRunner: this.#exclusiveRunner };
    const capacities = [
      ['browser', browsers * tabs],
      ['static', concurrency],
      ['shards', SHARD_SLOTS, SHARD_PACE_MS],
      ['chores', CHORE_SLOTS],
    ] as const;
    for (const [kind, slots, paceMs] of capacities) {
      const work = (task: Task, lease: Lease): Promise<number> => this.#work(task, lease, kind);
      const isSuspended = (): boolean => kind === 'browser' && this.browserDown;
      if (slots > 0) this.#dispatchers.set(kind, new Dispatcher(slots, { ...terms, paceMs, work, isSuspended }));
    }
    this.#renewal = setInterval(() => renewLeases([...this.#attempts], terms), leaseMs / 4);
  }

  get inFlight(): number {
    return this.#attempts.size;
  }

  get browserUse(): BrowserUse {
    return this.#fetcher.browsers.use;
  }

  /** Whether Chromium failed to start, and has not started since. */
  get browserDown(): boolean {
    return this.#browserRecovery.down;
  }

  slotsInUse(kind: SlotKind): number {
    return this.#dispatchers.get(kind)?.busy ?? 0;
  }

  /** Runs `work` with no request beside it. */
  alone<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#exclusiveRunner.run((clear) => clear().then(work));
  }

  isWorkingOn(task: Task): boolean {
    return [...this.#attempts].some((attempt) => attempt.task === task);
  }

  /** Adds a task, or replaces it with a later version. Requests in hand end as they began. */
  add(task: Task): void {
    this.#tasks.set(task.id, task);
    for (const kind of kindsOf(task)) {
      this.#dispatchers.get(kind)?.add(task, () => queuesServedBy(kind, task, this.options.concurrency > 0));
    }
  }

  remove(taskId: number): void {
    this.#tasks.delete(taskId);
    this.#each((dispatcher) => dispatcher.remove(taskId));
  }

  /** Says that a task may have new work. */
  wake(taskId: number): void {
    this.#each((dispatcher) => dispatcher.wake(taskId));
  }

  /** Takes no more work, and lets what is in hand finish. What is left when `patience` ends is handed back. */
  async stop(patience: Promise<unknown>): Promise<void> {
    const drained = Promise.all(this.#each((dispatcher) => dispatcher.stop()));
    await Promise.race([drained, patience]);
    this.#handingBack = true;
    this.#handBack();
    await succeedsWithin(HAND_BACK_WITHIN_MS, drained);
    clearInterval(this.#renewal);
    this.#browserRecovery.stop();
    await this.#fetcher.close();
  }

  /** The life of a claimed request: fetch and handle it, then commit what came of it. */
  async #work(task: Task, lease: Lease, kind: SlotKind): Promise<number> {
    const attempt: Attempt = { task, lease, control: new AbortController(), stats: {} };
    this.#attempts.add(attempt);
    const began = Date.now();
    const verdict = await this.#unhandledErrors
      .watch(attempt, () =>
        this.#handingBack ? Promise.reject(new Requeue()) : carryOut(attempt, kind, this.#fetcher),
      )
      .catch((error) => this.#setback(error, attempt, began));
    if (attempt.snapshot) await keepSnapshot(attempt, verdict);
    const tookMs = Date.now() - began;
    if (kind === 'browser' || kind === 'static') attempt.stats[`slot_time/${kind}_ms`] = tookMs;
    const applied = await commit(task, { ...verdict, lease, stats: attempt.stats }, () => this.#handingBack);
    this.#attempts.delete(attempt);
    this.wake(task.id);
    const items = applied && verdict.result === 'done' ? (verdict.items?.length ?? 0) : 0;
    if (items) task.delivery.notify();
    this.events.committed?.({ kind, result: applied ? verdict.result : 'released', tookMs, items });
    return tookMs;
  }

  async #setback(error: unknown, attempt: Attempt, began: number): Promise<AttemptResult> {
    if (error instanceof NoBrowser && this.#browserRecovery.begin()) this.events.noBrowser(error);
    // Tells a handler that is still running that nobody is listening.
    attempt.control.abort(error);
    if (mayBeOutage(error) && (await this.#sawOutage(attempt, began))) return { result: 'released' };
    return resultOfError(error, attempt);
  }

  /** The task's own shard is asked too, since it can be down while the rest of the store answers. */
  async #sawOutage({ task, lease }: Attempt, began: number): Promise<boolean> {
    if (!this.events.outageSince) return false;
    if (this.events.outageSince(began)) return true;
    return !(await succeedsWithin(STORE_ANSWERS_WITHIN_MS, task.frontier.renew([lease], this.options.leaseMs)));
  }

  #handBack(): void {
    for (const { control } of this.#attempts) control.abort(new Requeue());
  }

  #each<Result>(visit: (dispatcher: Dispatcher) => Result): Result[] {
    return Array.from(this.#dispatchers.values(), visit);
  }
}
