import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import type { Claim, Claimed, Lease } from '../../frontier/frontier.js';
import { TaskGone } from '../../store/task-gone.js';
import { readMessage } from '../../util/errors.js';
import { Wakeup } from '../../util/wakeup.js';
import type { ExclusiveRunner } from '../isolation/exclusive-runner.js';
import { kindOf } from '../system/kind.js';
import type { Task } from '../task.js';
import { FairScheduler, Flow } from './fair-scheduler.js';
import type { LeaseTerms } from './leases.js';

/** Wake-ups are hints; this is how often a task with no work is asked anyway. */
const POLL_MS = 1000;
const NO_TASK_MS = 60_000;
const NEVER = Number.POSITIVE_INFINITY;
/** However many wake-ups come, a task that had nothing is not asked again sooner. It doubles while that goes on. */
const POLL_BACKOFF_MS = { first: 5, most: 160 };

/** Once the process is empty, quarantined requests follow one another for this long. */
const QUARANTINE_TURN_MS = 1000;

interface DispatcherOptions extends LeaseTerms {
  exclusiveRunner: ExclusiveRunner;
  /** Claims one at a time, this long apart, so that a few long requests spread over the fleet. */
  paceMs?: number;
  /** How many requests may run just now. After it has risen, call `resume`. */
  capacity(): number;
  /** The most that `capacity` can be, if requests may run ahead. */
  limit?: number;
  /** Runs and commits one request: this is `Engine.#work`. Returns the slot time that the task is charged. */
  work(task: Task, lease: Lease): Promise<number>;
}

class PolledFlow extends Flow {
  queues = (): string[] => [];
  /** When to ask for work next. */
  askAt = 0;
  emptyAt = 0;
  backoffMs = 0;
  polled = true;
}

/** Keeps the slots of one kind full, from all tasks. It claims only what it can start at once. */
export class Dispatcher {
  readonly #slots: PQueue;
  readonly #flows = new Map<number, PolledFlow>();
  readonly #scheduler = new FairScheduler();
  readonly #wakeup = new Wakeup();
  readonly #loop: Promise<void>;
  #claiming: Promise<void> | undefined;
  #extraSlots = 0;
  #stopped = false;

  constructor(private readonly options: DispatcherOptions) {
    this.#slots = new PQueue({ concurrency: options.limit ?? Number.POSITIVE_INFINITY });
    this.#slots.on('next', () => this.#wakeup.notify());
    this.#loop = this.#fill();
  }

  get busy(): number {
    return this.#slots.pending;
  }

  /** Adds a task, or replaces it with a later version. */
  add(task: Task, queues: () => string[]): void {
    const flow = this.#flows.get(task.id);
    // Slot time is compared only among tasks of one priority, so a change of priority resets it.
    const kept = flow?.priority === (task.cluster?.priority ?? 0) ? flow : new PolledFlow(task);
    this.#flows.set(task.id, Object.assign(kept, { task, queues, askAt: 0, polled: true }));
    this.#wakeup.notify();
  }

  remove(taskId: number): void {
    this.#flows.delete(taskId);
  }

  /** `atOnce` skips the pause after a claim that found nothing. */
  wake(taskId: number, atOnce = false): void {
    const flow = this.#flows.get(taskId);
    if (!flow) return;
    flow.polled = true;
    flow.askAt = Math.min(flow.askAt, atOnce ? 0 : flow.emptyAt + flow.backoffMs);
    this.#wakeup.notify();
  }

  /** The task is asked once more, and after that only when it is woken or has said that something will be ready. */
  stopPolling(taskId: number): void {
    const flow = this.#flows.get(taskId);
    if (flow) flow.polled = false;
  }

  /** Looks again at whether it may claim. */
  resume(): void {
    this.#wakeup.notify();
  }

  /** Runs work that was not claimed: at once, or at the `limit` in the next free slot. Less is claimed meanwhile. */
  runAhead<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#slots.add(work);
  }

  async drained(): Promise<void> {
    await this.#claiming;
    await this.#slots.onIdle();
  }

  /** Stops claiming, and resolves when the running attempts have ended. */
  async stop(): Promise<void> {
    this.#stopped = true;
    this.#wakeup.notify();
    await this.#loop;
    await this.#slots.onIdle();
    await this.options.exclusiveRunner.idle;
  }

  async #fill(): Promise<void> {
    while (!this.#stopped) {
      const now = Date.now();
      const flows = [...this.#flows.values()];
      const free = this.options.exclusiveRunner.wanted ? 0 : this.options.capacity() + this.#extraSlots - this.busy;
      const due = flows.filter(({ askAt }) => askAt <= now);
      const turn = free > 0 && this.#scheduler.choose(due, free);
      if (turn) {
        this.#claiming = this.#claim(turn.flow, this.options.paceMs ? 1 : turn.slots);
        await this.#claiming;
      } else {
        const waits = free > 0 ? flows.map(({ askAt }) => askAt - now) : [];
        await this.#wakeup.wait(Math.min(flows.length ? POLL_MS : NO_TASK_MS, ...waits));
      }
      // One turn of the event loop may free many slots. Waiting for its end turns several claims into one.
      await nextTurn();
    }
  }

  async #claim(flow: PolledFlow, limit: number): Promise<void> {
    const { leaseMs, exclusiveRunner, paceMs, work } = this.options;
    const { task } = flow;
    // Set before the claim, so that a wake-up during it is kept.
    flow.askAt = flow.polled ? Date.now() + POLL_MS : NEVER;
    const { leases, readyInMs = NEVER, hasQuarantined } = await claimFor(flow, { limit, leaseMs });
    flow.wanting = leases.length === limit;
    const waitMs = Math.min(readyInMs, leases.length || hasQuarantined ? POLL_MS : NEVER);
    flow.askAt = flow.wanting ? Date.now() : Math.min(flow.askAt, Date.now() + waitMs);
    if (!leases.length) flow.emptyAt = Date.now();
    flow.backoffMs = leases.length ? 0 : Math.min(POLL_BACKOFF_MS.most, 2 * flow.backoffMs || POLL_BACKOFF_MS.first);
    for (const lease of leases) {
      if (kindOf(lease) === 'startReader') this.#inExtraSlot(() => work(task, lease));
      else void this.#slots.add(() => flow.occupy(() => work(task, lease)));
    }
    if (hasQuarantined && exclusiveRunner.due)
      void exclusiveRunner.run((requeueOthers) => this.#runQuarantined(flow, requeueOthers));
    if (paceMs && leases.length) await sleep(paceMs);
  }

  /** For work that waits for other requests, and so must not keep a slot from them. */
  #inExtraSlot(work: () => Promise<unknown>): void {
    this.#extraSlots++;
    void this.#slots.add(() => work().finally(() => this.#extraSlots--));
  }

  /** A quarantined request is claimed only after the drain, so that a neighbour's crash is never counted against it. */
  async #runQuarantined(flow: PolledFlow, requeueOthers: () => Promise<unknown>): Promise<void> {
    const { quarantineLeaseMs: leaseMs, work } = this.options;
    for (const end = Date.now() + QUARANTINE_TURN_MS; Date.now() < end && !this.#stopped; ) {
      const [lease] = (await claimFor(flow, { limit: 1, leaseMs, quarantined: true })).leases;
      if (!lease) return;
      await requeueOthers();
      await work(flow.task, lease);
    }
  }
}

async function claimFor({ task, queues }: PolledFlow, claim: Omit<Claim, 'queues'>): Promise<Claimed> {
  const names = queues();
  if (!names.length) return { leases: [] };
  return task.frontier.claim({ ...claim, queues: names }).catch((error): Claimed => {
    if (!(error instanceof TaskGone)) task.log.warn(`could not claim work: ${readMessage(error)}`);
    return { leases: [], readyInMs: POLL_MS };
  });
}
