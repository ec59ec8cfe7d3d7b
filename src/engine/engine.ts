import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { BrowserOptions } from '../fetch/browser/browser-pool.js';
import { succeedsWithin } from '../fetch/deadline.js';
import { HandBack, NoBrowser } from '../fetch/errors.js';
import { Fetcher } from '../fetch/fetcher.js';
import {
  EVENT_HOOK_QUEUE,
  isLarge,
  type Lease,
  type Outcome,
  RUN_HOOK_QUEUE,
  SITEMAP_QUEUE,
  START_QUEUE,
  SUSPECT_CRASHES,
  type Verdict,
} from '../frontier/frontier.js';
import { messageOf } from '../spider/errors.js';
import { JOB_ROUTE, type JobRun } from '../spider/job.js';
import { TaskGone } from '../store/task-gone.js';
import type { Attempt } from './attempt.js';
import { isAuto, queuesFor, type Slot } from './auto/queues.js';
import { visitAuto } from './auto/visit-auto.js';
import { Dispatcher } from './dispatcher.js';
import { callEventHook, callRunHook } from './hooks.js';
import { runShard, seedShards } from './job.js';
import { rehome } from './rehome.js';
import { mayBeOutage, verdictOn } from './setbacks.js';
import { readSitemap } from './sitemap.js';
import { Solitude } from './solitude.js';
import { seed } from './starts.js';
import { routeNameOf } from './stored-request.js';
import { Strays } from './strays.js';
import { carryOutSubmission, isSubmission } from './submissions.js';
import type { Task } from './task.js';
import { visit } from './visit.js';

const CHORE_SLOTS = 16;
const SHARD_SLOTS = 4;
const SHARD_PACE_MS = 100;
const RETRY_BROWSER_MS = 60_000;
const HAND_BACK_WITHIN_MS = 3000;
const STORE_ANSWERS_WITHIN_MS = 1000;
/** A suspect's lease outlasts a stall by this factor, so that it ends with the real cause and does not just run out. */
const STALL_MARGIN = 1.4;

/** The engine's own work, by queue. Every other queue is a route's. */
const CHORES = new Map<string, (attempt: Attempt, fetcher: Fetcher) => Promise<Verdict>>([
  [START_QUEUE, (attempt) => (attempt.task.spider.job ? seedShards : seed)(attempt)],
  [SITEMAP_QUEUE, readSitemap],
  [RUN_HOOK_QUEUE, callRunHook],
  [EVENT_HOOK_QUEUE, (attempt) => (isSubmission(attempt.lease) ? carryOutSubmission : callEventHook)(attempt)],
]);

/** The kinds of slot. Each is shared out apart from the others. */
type Kind = Slot | 'shards' | 'chores';

export interface EngineOptions extends BrowserOptions {
  browsers: number;
  /** Plain HTTP requests in flight. */
  concurrency: number;
  leaseMs: number;
  /** How long the process may be unresponsive before it is killed. */
  stallMs?: number;
}

export interface EngineEvents {
  /** Chromium can't be started. Browser work is left in the queue for a while. */
  noBrowser(error: NoBrowser): void;
  committed?(): void;
  /** Whether the store has been out of reach at any moment since `time`. */
  outageSince?(time: number): boolean;
}

/** Works on the requests of any number of tasks, within one process's slots. */
export class Engine {
  readonly #fetcher: Fetcher;
  readonly #dispatchers: Partial<Record<Kind, Dispatcher>> = {};
  readonly #attempts = new Set<Attempt>();
  readonly #tasks = new Map<number, Task>();
  readonly #strays: Strays;
  readonly #solitude: Solitude;
  readonly #suspectLeaseMs: number;
  readonly #renewal: NodeJS.Timeout;
  #handingBack = false;

  constructor(
    private readonly options: EngineOptions,
    private readonly events: EngineEvents,
    log: Logger,
  ) {
    const { browsers, tabs, concurrency, leaseMs, stallMs = 0 } = options;
    this.#fetcher = new Fetcher(options, log);
    this.#strays = new Strays(this.#attempts, this.#tasks, log);
    this.#suspectLeaseMs = Math.max(leaseMs, Math.ceil(stallMs * STALL_MARGIN));
    this.#solitude = new Solitude({
      drained: () => Promise.all(Object.values(this.#dispatchers).map((dispatcher) => dispatcher.drained())),
      handBack: () => this.#handBack(),
      resume: () => {
        for (const dispatcher of Object.values(this.#dispatchers)) dispatcher.resume();
      },
    });
    const terms = {
      leaseMs,
      suspectLeaseMs: this.#suspectLeaseMs,
      solitude: this.#solitude,
    };
    const capacities = [
      ['browser', browsers * tabs],
      ['static', concurrency],
      ['shards', SHARD_SLOTS, SHARD_PACE_MS],
      ['chores', CHORE_SLOTS],
    ] as const;
    for (const [kind, slots, paceMs] of capacities) {
      const work = (task: Task, lease: Lease): Promise<number> => this.#work(task, lease, kind);
      if (slots > 0) this.#dispatchers[kind] = new Dispatcher(slots, { ...terms, paceMs, work });
    }
    this.#renewal = setInterval(() => this.#renew(), leaseMs / 4);
  }

  get inFlight(): number {
    return this.#attempts.size;
  }

  /** Runs `work` with no request beside it. */
  alone<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#solitude.run((clear) => clear().then(work));
  }

  isWorkingOn(task: Task): boolean {
    return [...this.#attempts].some((attempt) => attempt.task === task);
  }

  /** Adds a task, or replaces it with a later version. Requests in hand end as they began. */
  add(task: Task): void {
    this.#tasks.set(task.id, task);
    if (task.spider.job) this.#dispatchers.shards?.add(task, () => [JOB_ROUTE]);
    else {
      for (const slot of ['browser', 'static'] as const) {
        this.#dispatchers[slot]?.add(task, () => queuesFor(slot, task, this.options.concurrency > 0));
      }
    }
    this.#dispatchers.chores?.add(task, () => [...CHORES.keys(), ...(task.standing?.formerQueues ?? [])]);
  }

  remove(taskId: number): void {
    this.#tasks.delete(taskId);
    for (const dispatcher of Object.values(this.#dispatchers)) dispatcher.remove(taskId);
  }

  /** Says that a task may have new work. */
  wake(taskId: number): void {
    for (const dispatcher of Object.values(this.#dispatchers)) dispatcher.wake(taskId);
  }

  /** Takes no more work, and lets what is in hand finish. What is left when `patience` ends is handed back. */
  async stop(patience: Promise<unknown>): Promise<void> {
    const drained = Promise.all(Object.values(this.#dispatchers).map((dispatcher) => dispatcher.stop()));
    await Promise.race([drained, patience]);
    this.#handingBack = true;
    this.#handBack();
    await succeedsWithin(HAND_BACK_WITHIN_MS, drained);
    clearInterval(this.#renewal);
    await this.#fetcher.close();
  }

  #handBack(): void {
    for (const { control } of this.#attempts) control.abort(new HandBack());
  }

  /** The life of a claimed request: fetch and handle it, then commit what came of it. */
  async #work(task: Task, lease: Lease, kind: Kind): Promise<number> {
    const attempt: Attempt = { task, lease, control: new AbortController(), stats: {} };
    this.#attempts.add(attempt);
    const began = Date.now();
    const verdict = await this.#strays
      .watch(attempt, () => this.#try(attempt, kind))
      .catch((error) => this.#setback(error, attempt, began));
    const tookMs = Date.now() - began;
    if (kind === 'browser' || kind === 'static') attempt.stats[`slot_time/${kind}_ms`] = tookMs;
    await this.#commit(task, { ...verdict, lease, stats: attempt.stats });
    this.#attempts.delete(attempt);
    this.wake(task.id);
    if (verdict.result === 'done' && verdict.items?.length) task.delivery.nudge();
    this.events.committed?.();
    return tookMs;
  }

  async #try(attempt: Attempt, kind: Kind): Promise<Verdict> {
    if (this.#handingBack) throw new HandBack();
    const { spider } = attempt.task;
    if (kind === 'chores') return (CHORES.get(attempt.lease.queue) ?? rehome)(attempt, this.#fetcher);
    if (kind === 'shards') return runShard(attempt, spider.job as JobRun);
    const route = spider.route(routeNameOf(attempt.lease));
    return isAuto(route) ? visitAuto(attempt, this.#fetcher, route, kind) : visit(attempt, this.#fetcher);
  }

  async #setback(error: unknown, attempt: Attempt, began: number): Promise<Verdict> {
    if (error instanceof NoBrowser && this.#dispatchers.browser?.suspend(RETRY_BROWSER_MS))
      this.events.noBrowser(error);
    // Tells a handler that is still running that nobody is listening.
    attempt.control.abort(error);
    if (mayBeOutage(error) && (await this.#sawOutage(attempt, began))) return { result: 'released' };
    return verdictOn(error, attempt);
  }

  /** The task's own shard is asked too, since it can be down while the rest of the store answers. */
  async #sawOutage({ task, lease }: Attempt, began: number): Promise<boolean> {
    if (!this.events.outageSince) return false;
    if (this.events.outageSince(began)) return true;
    return !(await succeedsWithin(STORE_ANSWERS_WITHIN_MS, task.frontier.renew([lease], this.options.leaseMs)));
  }

  async #commit({ frontier, log }: Task, outcome: Outcome): Promise<void> {
    for (let wait = 100; ; wait = Math.min(2 * wait, 2000)) {
      try {
        if (!(await frontier.commit(outcome))) log.debug('a lease was lost, so its result is discarded');
        // The rest of a large page would otherwise wait for the next round of upkeep.
        if (outcome.result === 'done' && isLarge(outcome)) while ((await frontier.tend()).more);
        return;
      } catch (error) {
        if (error instanceof TaskGone || this.#handingBack) return;
        log.warn(`could not commit a page, and will try again: ${messageOf(error)}`);
        await sleep(wait);
      }
    }
  }

  #renew(): void {
    const attempts = [...this.#attempts];
    for (const task of new Set(attempts.map(({ task }) => task))) {
      const own = attempts.filter((attempt) => attempt.task === task);
      const leases = own.map(({ lease }) => lease);
      const suspect = leases.some(({ crashes }) => crashes >= SUSPECT_CRASHES);
      void task.frontier
        .renew(leases, suspect ? this.#suspectLeaseMs : this.options.leaseMs)
        .catch((error) => (error instanceof TaskGone ? leases.map(({ token }) => token) : []))
        .then((lost: string[]) => {
          for (const { lease, control } of own) if (lost.includes(lease.token)) control.abort(new HandBack());
        });
    }
  }
}
