import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Child, type ChildLimits } from './child.js';
import type { ChildExit, ChildMessage, Slots, WorkerStats } from './protocol.js';

const FIRST_BACKOFF_MS = 50;
/** A child that worked and was then killed by a spider comes back soon, since other tasks are waiting for it. */
const MAX_BACKOFF_MS = { worked: 1000, neverWorked: 5000 };
/** A child that lived this long starts the back-off afresh. */
const STEADY_MS = 10_000;
/** Longer than a child takes to finish its pages and hand back the rest. */
const STOP_WITHIN_MS = 15_000;

interface SupervisorEvents {
  ready(): void;
  idle(): void;
  restarting(cause: string, index: number): void;
  vitals(vitals: WorkerStats): void;
}

/** Keeps one child alive for each share of a worker's slots. It runs no spider and never talks to Redis. */
export class Supervisor<Settings extends ChildLimits> {
  /** Resolves when every child has ended after `stop`. Rejects if the worker can't start or can't go on. */
  readonly done: Promise<void>;
  readonly #id = randomBytes(6).toString('hex');
  readonly #children = new Map<number, Child<Settings>>();
  readonly #deaths = new Map<string, ChildExit>();
  readonly #suspectLoads = new Set<number>();
  readonly #stopping = new AbortController();
  /** The seats that have not been ready yet. */
  readonly #awaited: Set<number>;
  #births = 0;
  #failure: string | undefined;

  constructor(
    private readonly entry: URL,
    private readonly settings: Settings,
    shares: Slots[],
    private readonly events: SupervisorEvents,
  ) {
    this.#awaited = new Set(shares.keys());
    this.done = Promise.all(shares.map((slots, index) => this.#keep(slots, index))).then(() => {
      if (this.#failure !== undefined) throw new Error(this.#failure);
    });
  }

  /** Lets the children finish the pages in hand. What is left when `patience` ends is handed back. */
  stop(patience: Promise<unknown>): void {
    if (this.#stopping.signal.aborted) return;
    this.#stopping.abort();
    for (const child of this.#children.values()) {
      child.send({ type: 'stop' });
      void patience.then(() => child.send({ type: 'hurry' }));
      setTimeout(() => child.kill('did not stop'), STOP_WITHIN_MS).unref();
    }
  }

  async #keep(slots: Slots, index: number): Promise<void> {
    const { signal } = this.#stopping;
    for (let backoffMs = FIRST_BACKOFF_MS; !signal.aborted; backoffMs *= 2) {
      const bornAt = Date.now();
      const child = this.#start(slots, index);
      const death = await child.ended;
      if (signal.aborted) return;
      if (this.#awaited.has(index)) return this.#fail(`a process ${death.cause} while the worker was starting`);
      this.events.restarting(death.cause, index);
      if (child.ready) this.#announce(death);
      if (Date.now() - bornAt > STEADY_MS) backoffMs = FIRST_BACKOFF_MS;
      backoffMs = Math.min(backoffMs, MAX_BACKOFF_MS[child.ready ? 'worked' : 'neverWorked']);
      await sleep(backoffMs, undefined, { signal }).catch(() => {});
    }
  }

  #start(slots: Slots, index: number): Child<Settings> {
    const herald = this.#births === 0;
    const owner = `${this.#id}-${this.#births++}`;
    const child = new Child<Settings>(this.entry, owner, this.settings, (report) => this.#hear(report, child, index));
    const past = { deaths: [...this.#deaths.values()], suspectLoads: [...this.#suspectLoads] };
    const seat = { ...slots, ...past, workerId: this.#id, index, owner, herald };
    child.send({ type: 'start', settings: this.settings, seat });
    this.#children.set(index, child);
    return child;
  }

  #hear(report: ChildMessage, child: Child<Settings>, index: number): void {
    if (report.type === 'ready') {
      child.ready = true;
      if (this.#awaited.delete(index) && !this.#awaited.size && !this.#stopping.signal.aborted) this.events.ready();
    } else if (report.type === 'failed') {
      // Once the worker has started, a Redis that can't be reached is an outage, and is waited for.
      if (report.lasting || this.#awaited.has(index)) this.#fail(report.message);
      else child.kill(`could not start: ${report.message}`);
    } else if (report.type === 'buried') this.#deaths.delete(report.owner);
    else if (report.type === 'vitals') this.events.vitals(report.vitals);
    else if (report.type === 'idle' && !this.#stopping.signal.aborted) this.events.idle();
  }

  /** Every child is told, since any of them may be stuck too. Ending a lease twice does nothing. */
  #announce(death: ChildExit): void {
    this.#deaths.set(death.owner, death);
    if (death.loading) this.#suspectLoads.add(death.loading.taskId);
    for (const child of this.#children.values()) child.send({ type: 'died', death });
  }

  #fail(message: string): void {
    this.#failure ??= message;
    this.stop(Promise.resolve());
  }
}
