import TinyQueue from 'tinyqueue';
import type { ItemOutbox } from '../../store/item-outbox.js';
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
import type { HistoryRow, Span } from '../history.js';
import { isPage } from '../queue-names.js';
import { statusOf } from '../run-state.js';
import { FrontierState } from './frontier-state.js';
import { byTime, type Pending, type Timed } from './host-queues.js';
import { MemoryTaskKv } from './memory-task-kv.js';
import { Outcomes } from './outcomes.js';
import { Runs } from './runs.js';
import { Tables } from './tables.js';

/**
 * The frontier of `crawl-cluster run`. Given tables from a state folder, it carries on where they stopped.
 * Its filters are always exact, and its own.
 */
export class MemoryFrontier implements Frontier {
  readonly items: ItemOutbox;
  readonly kv: MemoryTaskKv;
  readonly #ledger: FrontierState;
  readonly #runs: Runs;
  readonly #outcomes: Outcomes;
  readonly #leases = new Map<string, Timed>();
  readonly #delayed = new TinyQueue<Timed>([], byTime);
  readonly #receipts = new Map<string, string>();
  #tokens = 0;

  constructor(rules: FrontierRules, tables = new Tables(), onSkip?: SkipListener) {
    this.#ledger = new FrontierState(tables, rules, onSkip);
    this.#runs = new Runs(this.#ledger, rules);
    this.#outcomes = new Outcomes(this.#ledger, rules, (entry, due) => this.#delayed.push({ entry, due }));
    this.items = this.#ledger.items;
    this.kv = new MemoryTaskKv(tables);
  }

  async claim({ queues, limit, leaseMs, quarantined = false }: Claim): Promise<Claimed> {
    const { state, hostQueues } = this.#ledger;
    const leases: Lease[] = [];
    if (state.phase !== 'running' || state.paused !== undefined) return { leases };
    const now = Date.now();
    for (let next = this.#delayed.peek(); next && next.due <= now; next = this.#delayed.peek()) {
      this.#delayed.pop();
      this.#ledger.enqueue(next.entry);
    }
    const wanted = (queue: string): boolean => queues.includes(queue) && this.#runs.givesWork(queue);
    const hasQuarantined = hostQueues.hasSuspects(wanted) || undefined;
    while (leases.length < limit) {
      const entry = hostQueues.take(wanted, quarantined, now);
      if (!entry) {
        const readyAt = Math.min(this.#delayed.peek()?.due ?? Number.POSITIVE_INFINITY, hostQueues.nextOpening(now));
        return Number.isFinite(readyAt)
          ? { leases, hasQuarantined, readyInMs: readyAt - now }
          : { leases, hasQuarantined };
      }
      leases.push(this.#lease(entry, now + leaseMs));
    }
    return { leases, hasQuarantined };
  }

  async renew(leases: readonly Lease[], leaseMs: number): Promise<string[]> {
    return leases.flatMap(({ token }) => {
      const held = this.#leases.get(token);
      if (!held || this.#ledger.state.phase !== 'running') return token;
      held.due = Date.now() + leaseMs;
      return [];
    });
  }

  async commit(outcome: CommitRequest): Promise<boolean> {
    const held = this.#leases.get(outcome.lease.token);
    if (!held || this.#ledger.state.phase !== 'running') return false;
    for (const [stat, amount] of Object.entries(outcome.stats ?? {})) this.#ledger.count(stat, amount);
    this.#endLease(outcome.lease.token, held.entry, outcome);
    this.#endStep();
    return true;
  }

  async add(parcel: PageOutput, receipt?: Receipt): Promise<boolean> {
    const { phase } = this.#ledger.state;
    if (phase === 'cancelled') return false;
    if (receipt && receipt.serial <= (this.#receipts.get(receipt.sender) ?? '')) return true;
    if (receipt) this.#receipts.set(receipt.sender, receipt.serial);
    const first = parcel.entries?.[0];
    if (first?.origin === 'push') this.#runs.notePush();
    if (!first || phase === 'running') this.#ledger.open(parcel);
    else if (first.origin === 'push') this.#runs.start({ first: () => this.#ledger.open(parcel) });
    else return false;
    this.#endStep();
    return true;
  }

  async maintain(): Promise<{ more: boolean; status: Status }> {
    if (this.#ledger.state.phase === 'running') {
      const expired = [...this.#leases].filter(([, { due }]) => due <= Date.now());
      for (const [token, { entry }] of expired.sort(([, a], [, b]) => byTime(a, b))) {
        this.#endLease(token, entry, { result: 'crashed', error: 'its worker died or froze' });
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
    const { state, failed, tooDeep } = this.#ledger;
    return statusOf(state, {
      failed: failed.rows.size + this.#ledger.items.refused.rows.size,
      tooDeep: tooDeep.rows.size,
    });
  }

  async stats(): Promise<Stats> {
    return { ...this.#ledger.stats };
  }

  async history(span: Span): Promise<HistoryRow[]> {
    return this.#ledger.history.read(span);
  }

  async *failures(): AsyncIterable<Failure> {
    for (const { data, queue, error, detail, attempts, run } of this.#ledger.failed.rows.values()) {
      yield { data, queue, error, detail, attempts, run };
    }
  }

  #lease(entry: Pending, expiresAt: number): Lease {
    const { id, queue, host, depth, data, attempts, crashes } = entry;
    const { state } = this.#ledger;
    const token = String(this.#tokens++);
    this.#leases.set(token, { entry, due: expiresAt });
    state.leased++;
    if (isPage(entry)) {
      state.spent++;
      this.#ledger.leasedPages++;
      this.#ledger.count('scheduler/dequeued');
    }
    return { id, token, run: state.run, queue, host, depth, data, attempts, crashes };
  }

  #endLease(token: string, entry: Pending, verdict: AttemptResult): void {
    const ledger = this.#ledger;
    this.#leases.delete(token);
    ledger.hostQueues.free(entry.host);
    ledger.state.leased--;
    if (isPage(entry)) {
      ledger.leasedPages--;
      ledger.state.spent = Math.max(0, ledger.state.spent - 1);
    }
    this.#outcomes.apply(entry, verdict);
  }

  #endStep(): void {
    this.#runs.endIfIdle();
    this.#ledger.save();
  }
}
