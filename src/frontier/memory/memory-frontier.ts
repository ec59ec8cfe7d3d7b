import { Readable } from 'node:stream';
import TinyQueue from 'tinyqueue';
import type { ItemOutbox } from '../../store/item-outbox.js';
import type { HeldItems } from '../../store/stage/held-items.js';
import type { KeyedItems } from '../../store/stage/keyed-items.js';
import type {
  AttemptResult,
  Claim,
  Claimed,
  Command,
  CommitRequest,
  Failure,
  Frontier,
  FrontierRules,
  Lease,
  PageOutput,
  Receipt,
  SkipListener,
  Stats,
  Status,
} from '../frontier.js';
import type { Guesses } from '../guesses.js';
import type { HistoryRow, Span } from '../history.js';
import { LEASE_EXPIRED, STAT } from '../messages.js';
import { isPage } from '../queue-names.js';
import { type ChangeLog, MAX_EARLY_WARNINGS, type RunReview } from '../review.js';
import { toStatus } from '../run-state.js';
import { AttemptResults } from './attempt-results.js';
import { FrontierState } from './frontier-state.js';
import { byTime, type Pending, type Timed } from './host-queues.js';
import { MemoryTaskKv } from './memory-task-kv.js';
import { Runs } from './runs.js';
import { Tables } from './tables.js';

/**
 * The frontier of `crawl-cluster run`. Given the tables of a state folder, it continues where that run stopped. Its
 * filters are always exact, and are never shared.
 */
export class MemoryFrontier implements Frontier {
  readonly items: ItemOutbox;
  readonly kv: MemoryTaskKv;
  readonly changes: ChangeLog;
  readonly keyed: KeyedItems;
  readonly held: HeldItems = {
    groups: async () => this.#frontier.stage.held.groups(),
    read: () => Readable.from(this.#frontier.stage.held.read()),
    decide: async (decision, group, options) => {
      this.#frontier.stage.decide(decision, group, options?.olderThanMs);
      this.#frontier.save();
    },
  };
  readonly guesses: Guesses = {
    batches: async () => this.#frontier.guesses.batches(),
    last: async (batch) => this.#frontier.guesses.last(batch),
    decide: async (decision, batch, upTo) => {
      const guesses = this.#frontier.state.phase === 'running' ? this.#frontier.guesses.take(batch, upTo) : [];
      for (const guess of guesses) this.#results.decide(decision, guess);
      this.#frontier.save();
      return guesses.length;
    },
  };
  readonly review: RunReview = {
    tally: async () => Object.fromEntries(this.#frontier.tally),
    warn: async (run, subject, warning) => {
      const { state, warnings } = this.#frontier;
      if (state.run !== run || warnings.has(subject) || warnings.size >= MAX_EARLY_WARNINGS) return false;
      warnings.set(subject, JSON.stringify(warning));
      this.#frontier.save();
      return true;
    },
    departures: (run) => Readable.from(this.#results.departures(run)),
    doubt: async (ids, error) => {
      for (const id of ids) this.#results.doubt(id, error);
      this.#frontier.save();
    },
    accept: async ({ token }, listsComplete) => {
      if (!this.#leases.has(token) || this.#frontier.state.phase !== 'running') return false;
      this.#frontier.stage.accept(listsComplete);
      this.#frontier.save();
      return false;
    },
  };
  readonly #frontier: FrontierState;
  readonly #runs: Runs;
  readonly #results: AttemptResults;
  readonly #leases = new Map<string, Timed>();
  readonly #delayed = new TinyQueue<Timed>([], byTime);
  readonly #receipts = new Map<string, string>();
  #tokens = 0;

  constructor(
    private readonly rules: FrontierRules,
    tables = new Tables(),
    onSkip?: SkipListener,
  ) {
    this.#frontier = new FrontierState(tables, rules, onSkip);
    this.#runs = new Runs(this.#frontier, rules);
    this.#results = new AttemptResults(this.#frontier, rules, (entry, due) => this.#delayed.push({ entry, due }));
    this.items = this.#frontier.items;
    this.changes = this.#frontier.stage.changes;
    this.keyed = this.#frontier.stage;
    this.kv = new MemoryTaskKv(tables);
  }

  async claim({ queues, limit, leaseMs, quarantined = false }: Claim): Promise<Claimed> {
    const { state, hostQueues, budgets } = this.#frontier;
    const leases: Lease[] = [];
    if (state.phase !== 'running' || state.paused !== undefined) return { leases };
    const now = Date.now();
    for (let next = this.#delayed.peek(); next && next.due <= now; next = this.#delayed.peek()) {
      this.#delayed.pop();
      this.#frontier.enqueue(next.entry);
      // It may have been parked, and been all that the run was waiting for.
      if (state.parked) this.#endStep();
    }
    const wanted = (queue: string): boolean => queues.includes(queue) && this.#runs.givesWork(queue);
    const hasQuarantined = hostQueues.hasQuarantined(wanted) || undefined;
    while (leases.length < limit) {
      const entry = hostQueues.take(wanted, (place) => budgets.hasRoom(place), quarantined, now);
      if (!entry) {
        const readyAt = Math.min(this.#delayed.peek()?.due ?? Number.POSITIVE_INFINITY, hostQueues.nextBackoffEnd(now));
        return { leases, hasQuarantined, ...(Number.isFinite(readyAt) && { readyInMs: readyAt - now }) };
      }
      leases.push(this.#lease(entry, now + leaseMs));
    }
    return { leases, hasQuarantined };
  }

  async renew(leases: readonly Lease[], leaseMs: number): Promise<string[]> {
    return leases.flatMap(({ token }) => {
      const held = this.#leases.get(token);
      if (!held || this.#frontier.state.phase !== 'running') return token;
      held.due = Date.now() + leaseMs;
      return [];
    });
  }

  async commit(request: CommitRequest): Promise<boolean> {
    const held = this.#leases.get(request.lease.token);
    if (!held || this.#frontier.state.phase !== 'running') return false;
    this.#frontier.countAll(request);
    if (request.result !== 'done' || !request.guess) this.#frontier.countTally(request.tally);
    this.#endLease(request.lease.token, held.entry, request);
    this.#endStep();
    return true;
  }

  async add(output: PageOutput, receipt?: Receipt): Promise<boolean> {
    const { phase } = this.#frontier.state;
    if (phase === 'cancelled') return false;
    if (receipt && receipt.serial <= (this.#receipts.get(receipt.sender) ?? '')) return true;
    if (receipt) this.#receipts.set(receipt.sender, receipt.serial);
    const first = output.entries?.[0];
    if (first?.origin === 'push') this.#runs.beforePush();
    if (!first || phase === 'running') this.#frontier.apply(output);
    else if (first.origin === 'push') this.#runs.start({ first: () => this.#frontier.apply(output) });
    else return false;
    this.#endStep();
    return true;
  }

  async maintain(): Promise<{ more: boolean; status: Status }> {
    if (this.#frontier.state.phase === 'running') {
      const expired = [...this.#leases].filter(([, { due }]) => due <= Date.now());
      for (const [token, { entry }] of expired.sort(([, a], [, b]) => byTime(a, b))) {
        this.#endLease(token, entry, { result: 'crashed', error: LEASE_EXPIRED });
      }
      this.#endStep();
    }
    return { more: false, status: await this.status() };
  }

  async control(command: Command): Promise<boolean> {
    const allowed = this.#runs.control(command);
    if (allowed) this.#endStep();
    return allowed;
  }

  async status(): Promise<Status> {
    const { state, failed, gone, tooDeep, items, warnings } = this.#frontier;
    const refusals = items.refusals.get(`${state.run}`);
    const counts = { failed: failed.size + items.rejected.size, gone: gone.size, tooDeep: tooDeep.size, refusals };
    return toStatus(state, counts, [...warnings.values()], this.rules);
  }

  async stats(): Promise<Stats> {
    return { ...this.#frontier.stats };
  }

  async history(span: Span): Promise<HistoryRow[]> {
    return this.#frontier.history.read(span);
  }

  async *failures(): AsyncIterable<Failure> {
    for (const { data, queue, error, detail, attempts, run, gone } of this.#frontier.failed.values()) {
      yield { data, queue, error, detail, attempts, run, gone };
    }
  }

  #lease(entry: Pending, expiresAt: number): Lease {
    const { id, queue, host, depth, data, attempts, crashes } = entry;
    const token = String(this.#tokens++);
    this.#leases.set(token, { entry, due: expiresAt });
    this.#frontier.countLease(entry, 1);
    if (isPage(entry)) this.#frontier.count(STAT.dequeued);
    return { id, token, run: this.#frontier.state.run, queue, host, depth, data, attempts, crashes };
  }

  #endLease(token: string, entry: Pending, result: AttemptResult): void {
    this.#leases.delete(token);
    this.#frontier.hostQueues.free(entry.host);
    this.#frontier.countLease(entry, -1);
    this.#results.apply(entry, result);
  }

  #endStep(): void {
    this.#runs.endIfIdle();
    this.#frontier.save();
  }
}
