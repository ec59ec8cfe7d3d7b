import type { Logger } from 'pino';
import { type BrowserSource, createProvider } from '../fetch/browser/launch/providers.js';
import { NoBrowser, Requeue, Throttled } from '../fetch/errors.js';
import { Fetcher, type FetcherOptions } from '../fetch/fetcher.js';
import type { AttemptResult, Lease, Stats } from '../frontier/frontier.js';
import { isPage } from '../frontier/queue-names.js';
import { isOutOfMemory } from '../redis/out-of-memory.js';
import { succeedsWithin } from '../util/async.js';
import { extended } from '../util/objects.js';
import { Attempt } from './attempt.js';
import { ExclusiveRunner } from './isolation/exclusive-runner.js';
import { UnhandledErrorTracker } from './isolation/unhandled-error-tracker.js';
import { finishFailure } from './page/finish-page.js';
import { hasGiven } from './page/given.js';
import { keepSnapshot } from './page/snapshots.js';
import { putBack } from './postponements.js';
import { mayBeOutage, pauseAfterShortage, resultOfError } from './retry-policy.js';
import { BrowserRecovery } from './scheduling/browser-recovery.js';
import { BrowserSlots } from './scheduling/browser-slots.js';
import { Dispatcher } from './scheduling/dispatcher.js';
import { chooseLeaseTerms, commit, renewLeases } from './scheduling/leases.js';
import { kindOf } from './system/kind.js';
import type { Task } from './task.js';
import { queuesServedBy, runAttempt, type SlotKind, slotKindsFor } from './work.js';

/** For system requests: start URLs, sitemaps and hooks. */
const SYSTEM_SLOTS = 16;
/** For the shards of jobs. */
const SHARD_SLOTS = 4;
const SHARD_PACE_MS = 100;
const REQUEUE_WITHIN_MS = 3000;
const STORE_ANSWERS_WITHIN_MS = 1000;
const STORE_FULL_BACKOFF_MS = 5000;

export interface EngineOptions extends FetcherOptions, BrowserSource {
  /** Plain HTTP requests in flight. */
  concurrency: number;
  leaseMs: number;
  /** How long the process may be unresponsive before it is killed. */
  stallMs?: number;
  /** The process is another program's, and so are its unhandled errors. */
  sharesProcess?: boolean;
}

/** How an attempt ended. One whose lease was lost counts as released. */
export interface AttemptMetrics {
  kind: SlotKind;
  result: AttemptResult['result'] | 'gone';
  tookMs: number;
  items: number;
  /** The stats of the task's bytes on the wire that it committed. */
  traffic?: Stats;
}

interface EngineEvents {
  /** Chromium can't be started. Browser work is left in the queue until it can. */
  noBrowser(error: NoBrowser): void;
  committed?(metrics: AttemptMetrics): void;
  /** Whether Redis has been unreachable at any moment since `time`. */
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
  readonly #browserSlots: BrowserSlots;
  readonly #renewal: NodeJS.Timeout;
  #draining = false;
  #stopping = false;

  constructor(
    private readonly options: EngineOptions,
    private readonly events: EngineEvents,
    log: Logger,
  ) {
    const { browsers, tabs, concurrency, leaseMs } = options;
    this.#fetcher = new Fetcher(options, createProvider(options, log));
    const resumeBrowsers = (): void => this.#dispatchers.get('browser')?.resume();
    this.#browserSlots = new BrowserSlots(browsers * tabs, this.#fetcher.browsers, resumeBrowsers);
    this.#browserRecovery = new BrowserRecovery(
      () => this.#fetcher.browsers.canLaunch(),
      () => {
        log.info('Chromium starts again, so this worker takes browser work');
        resumeBrowsers();
      },
    );
    this.#unhandledErrors = new UnhandledErrorTracker(this.#attempts, this.#tasks, log);
    if (!options.sharesProcess) this.#unhandledErrors.listen();
    this.#exclusiveRunner = new ExclusiveRunner({
      drained: () => Promise.all(this.#eachDispatcher((dispatcher) => dispatcher.drained())),
      requeueAll: () => this.#requeueAll(),
      resume: () => this.#eachDispatcher((dispatcher) => dispatcher.resume()),
    });
    const terms = { ...chooseLeaseTerms(options), exclusiveRunner: this.#exclusiveRunner };
    const capacities = [
      ['browser', () => this.browserSlots],
      ['static', () => concurrency],
      ['shards', () => SHARD_SLOTS, SHARD_PACE_MS],
      ['system', () => SYSTEM_SLOTS],
    ] as const;
    for (const [slot, capacity, paceMs] of capacities) {
      const work = async (task: Task, lease: Lease): Promise<number> =>
        (await this.#work(new Attempt(task, lease), slot)).tookMs;
      const limit = slot === 'browser' ? browsers * tabs : undefined;
      if (capacity() > 0) this.#dispatchers.set(slot, new Dispatcher({ ...terms, capacity, limit, paceMs, work }));
    }
    this.#renewal = setInterval(() => renewLeases([...this.#attempts], terms), leaseMs / 4);
  }

  get inFlight(): number {
    return this.#attempts.size;
  }

  get browserUse(): { openBrowsers: number; browserMemoryBytes: number } {
    const { size, load } = this.#fetcher.browsers;
    return { openBrowsers: size, browserMemoryBytes: load.memoryBytes };
  }

  /** How many pages it would render at once just now. */
  get browserSlots(): number {
    return this.browserDown ? 0 : this.#browserSlots.count;
  }

  /** Whether Chromium failed to start, and has not started since. */
  get browserDown(): boolean {
    return this.#browserRecovery.down;
  }

  /** Whether `workAhead` may be called. */
  get takesPages(): boolean {
    return this.#dispatchers.has('browser') && !this.browserDown && !this.#draining && !this.#exclusiveRunner.wanted;
  }

  /** Makes one attempt at a browser page that is in no queue, before all that are. `signal` releases it. */
  async workAhead(task: Task, lease: Lease, signal: AbortSignal): Promise<AttemptResult> {
    const work = async (): Promise<AttemptResult | undefined> => {
      if (signal.aborted || !this.takesPages) return undefined;
      const attempt = new Attempt(task, lease);
      const release = (): void => attempt.cancel(new Requeue());
      signal.addEventListener('abort', release);
      const { result } = await this.#work(attempt, 'browser');
      signal.removeEventListener('abort', release);
      return result;
    };
    return (await this.#dispatchers.get('browser')?.runAhead(work)) ?? { result: 'released' };
  }

  slotsInUse(slot: SlotKind): number {
    return this.#dispatchers.get(slot)?.busy ?? 0;
  }

  /** Runs `work` with no request beside it. */
  runExclusively<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#exclusiveRunner.run((requeueOthers) => requeueOthers().then(work));
  }

  isWorkingOn(task: Task): boolean {
    return [...this.#attempts].some((attempt) => attempt.task === task);
  }

  /** Adds a task, or replaces it with a later version. Running attempts keep the earlier one. */
  add(task: Task, slots = slotKindsFor(task)): void {
    this.#tasks.set(task.id, task);
    for (const slot of slots) {
      this.#dispatchers.get(slot)?.add(task, () => queuesServedBy(slot, task, this.options.concurrency > 0));
    }
  }

  remove(taskId: number): void {
    this.#tasks.delete(taskId);
    this.#eachDispatcher((dispatcher) => dispatcher.remove(taskId));
  }

  /** Says that a task may have new work. `atOnce` skips the pause after a claim that found nothing. */
  wake(taskId: number, atOnce = false): void {
    this.#eachDispatcher((dispatcher) => dispatcher.wake(taskId, atOnce));
  }

  /** Says that a task will have no new work before the next `wake`, so that it need not be polled. */
  stopPolling(taskId: number): void {
    this.#eachDispatcher((dispatcher) => dispatcher.stopPolling(taskId));
  }

  /** Takes no more work, and lets the running attempts finish. Those left after `gracePeriod` are requeued. */
  async stop(gracePeriod: Promise<unknown>): Promise<void> {
    const drained = Promise.all(this.#eachDispatcher((dispatcher) => dispatcher.stop()));
    this.#draining = true;
    // These would not finish, since they wait for the queue to empty.
    for (const attempt of this.#attempts) if (kindOf(attempt.lease) === 'startReader') attempt.cancel(new Requeue());
    await Promise.race([drained, gracePeriod]);
    this.#stopping = true;
    this.#requeueAll();
    await succeedsWithin(REQUEUE_WITHIN_MS, drained);
    clearInterval(this.#renewal);
    this.#browserRecovery.stop();
    await this.#fetcher.close();
  }

  /**
   * The life of a request that a dispatcher has claimed. For a page, `runAttempt` leads to run-page.ts, which
   * fetches it and runs its handler. The time that it took is charged to its task.
   */
  async #work(attempt: Attempt, slot: SlotKind): Promise<{ result: AttemptResult; tookMs: number }> {
    const { task, lease } = attempt;
    this.#attempts.add(attempt);
    task.traffic.beginAttempt();
    if (slot === 'browser') this.#browserSlots.begin(attempt);
    const began = Date.now();
    let result: AttemptResult;
    try {
      if (this.#stopping || (this.#draining && kindOf(lease) === 'startReader')) throw new Requeue();
      result = await this.#unhandledErrors.watch(attempt, () => runAttempt(attempt, slot, this.#fetcher));
    } catch (error) {
      // The page will be fetched again or counted as failed, so what it gave must not count.
      attempt.tally = {};
      attempt.incidents = undefined;
      result = await this.#resultOfError(error, attempt, began);
      keepSnapshot(attempt, result);
    }
    if (slot === 'browser') this.#browserSlots.end(attempt, result.result === 'done');
    const tookMs = Date.now() - began;
    if (slot === 'browser' || slot === 'static') attempt.count(`slot_time/${slot}_ms`, tookMs);
    const traffic = task.traffic.endAttempt();
    Object.assign(attempt.stats, traffic);
    const gave = hasGiven(attempt, result);
    const { stats, tally, incidents } = attempt;
    const applied = await commit(
      task,
      extended(result, { lease, stats, tally, incidents, gave }),
      () => this.#stopping,
    );
    this.#attempts.delete(attempt);
    // With nothing left in flight, a pause before its links are claimed would be time lost.
    this.wake(task.id, !this.#attempts.size && result.result === 'done');
    // That may have been the last page, whose commit queues the run's last spot check or its review.
    if (!this.#attempts.size && applied && result.result !== 'released')
      this.#dispatchers.get('guess' in result ? 'browser' : 'system')?.wake(task.id, true);
    const items = applied && result.result === 'done' ? (result.items?.length ?? 0) : 0;
    if (items || !isPage(lease)) task.delivery.notify();
    const ending = result.result === 'failed' && result.permanent ? 'gone' : result.result;
    this.events.committed?.({ kind: slot, result: applied ? ending : 'released', tookMs, items, traffic });
    return { result, tookMs };
  }

  async #resultOfError(error: unknown, attempt: Attempt, began: number): Promise<AttemptResult> {
    if (error instanceof NoBrowser && this.#browserRecovery.begin()) this.events.noBrowser(error);
    // Aborts the signal of a handler that is still running, since its output will be discarded.
    attempt.cancel(error);
    await pauseAfterShortage(error);
    // The page is not at fault if Redis was down, so it is requeued with no retry spent.
    if (mayBeOutage(error) && (await this.#sawOutage(attempt, began))) return { result: 'released' };
    if (mayBeOutage(error) && this.#browserSlots.excuse(attempt)) return { result: 'released' };
    if (isOutOfMemory(error)) {
      attempt.log.warn('Redis is full and refused a write, so the request is queued again with no retry spent');
      return { result: 'released', backoffMs: STORE_FULL_BACKOFF_MS };
    }
    const waiting = error instanceof Throttled ? await putBack(attempt, error) : undefined;
    const result = waiting ?? resultOfError(error, attempt);
    return result.result === 'failed' ? finishFailure(attempt, result, error) : result;
  }

  /** Renewing the lease tests the task's own Redis Cluster node, which can be down while the others answer. */
  async #sawOutage({ task, lease }: Attempt, began: number): Promise<boolean> {
    if (!this.events.outageSince) return false;
    if (this.events.outageSince(began)) return true;
    return !(await succeedsWithin(STORE_ANSWERS_WITHIN_MS, task.frontier.renew([lease], this.options.leaseMs)));
  }

  #requeueAll(): void {
    for (const attempt of this.#attempts) attempt.cancel(new Requeue());
  }

  #eachDispatcher<Result>(call: (dispatcher: Dispatcher) => Result): Result[] {
    return Array.from(this.#dispatchers.values(), call);
  }
}
