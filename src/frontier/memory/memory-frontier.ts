import TinyQueue from 'tinyqueue';
import type { ItemOutbox } from '../../store/item-outbox.js';
import {
  type Claim,
  type Claimed,
  type Command,
  type Done,
  EVENT_HOOK_QUEUE,
  type Failure,
  type Frontier,
  isFetched,
  isPage,
  jobOf,
  type Lease,
  MAX_CRASHES,
  type Outcome,
  type Parcel,
  type Receipt,
  RUN_HOOK_QUEUE,
  type Rules,
  type SkipListener,
  type Stats,
  type Status,
  type Verdict,
} from '../frontier.js';
import type { Span, Tally } from '../history.js';
import { statusOf } from '../run-state.js';
import { byTime, type Pending, type Timed } from './lanes.js';
import { Ledger } from './ledger.js';
import { MemoryNotes } from './memory-notes.js';
import { Runs } from './runs.js';
import { Tables } from './tables.js';

/**
 * The frontier of `crawl-cluster run`. Given tables from a state folder, it carries on where they stopped.
 * Its filters are always exact, and its own.
 */
export class MemoryFrontier implements Frontier {
  readonly items: ItemOutbox;
  readonly notes: MemoryNotes;
  readonly #ledger: Ledger;
  readonly #runs: Runs;
  readonly #leases = new Map<string, Timed>();
  readonly #delayed = new TinyQueue<Timed>([], byTime);
  readonly #receipts = new Map<string, string>();
  #tokens = 0;

  constructor(
    private readonly rules: Rules,
    tables = new Tables(),
    onSkip?: SkipListener,
  ) {
    this.#ledger = new Ledger(tables, rules, onSkip);
    this.#runs = new Runs(this.#ledger, rules);
    this.items = this.#ledger.items;
    this.notes = new MemoryNotes(tables);
  }

  async claim({ queues, limit, leaseMs, alone = false }: Claim): Promise<Claimed> {
    const { state, lanes } = this.#ledger;
    const leases: Lease[] = [];
    if (state.phase !== 'running' || state.paused !== undefined) return { leases };
    const now = Date.now();
    for (let next = this.#delayed.peek(); next && next.due <= now; next = this.#delayed.peek()) {
      this.#delayed.pop();
      this.#ledger.enqueue(next.entry);
    }
    const wanted = (queue: string): boolean => queues.includes(queue) && this.#runs.givesWork(queue);
    const suspects = lanes.hasSuspects(wanted) || undefined;
    while (leases.length < limit) {
      const entry = lanes.take(wanted, alone, now);
      if (!entry) {
        const readyAt = Math.min(this.#delayed.peek()?.due ?? Number.POSITIVE_INFINITY, lanes.nextOpening(now));
        return Number.isFinite(readyAt) ? { leases, suspects, readyInMs: readyAt - now } : { leases, suspects };
      }
      leases.push(this.#lease(entry, now + leaseMs));
    }
    return { leases, suspects };
  }

  async renew(leases: readonly Lease[], leaseMs: number): Promise<string[]> {
    return leases.flatMap(({ token }) => {
      const held = this.#leases.get(token);
      if (!held || this.#ledger.state.phase !== 'running') return token;
      held.due = Date.now() + leaseMs;
      return [];
    });
  }

  async commit(outcome: Outcome): Promise<boolean> {
    const held = this.#leases.get(outcome.lease.token);
    if (!held || this.#ledger.state.phase !== 'running') return false;
    for (const [stat, amount] of Object.entries(outcome.stats ?? {})) this.#ledger.count(stat, amount);
    this.#endLease(outcome.lease.token, held.entry, outcome);
    this.#endStep();
    return true;
  }

  async add(parcel: Parcel, receipt?: Receipt): Promise<boolean> {
    const { phase } = this.#ledger.state;
    if (phase === 'cancelled') return false;
    if (receipt && receipt.serial <= (this.#receipts.get(receipt.sender) ?? '')) return true;
    if (receipt) this.#receipts.set(receipt.sender, receipt.serial);
    const first = parcel.entries?.[0];
    if (first?.origin === 'push') this.#runs.notePush();
    if (!first || phase === 'running') this.#ledger.open(parcel);
    else if (first.origin === 'push') this.#runs.start(() => this.#ledger.open(parcel));
    else return false;
    this.#endStep();
    return true;
  }

  async tend(): Promise<{ more: boolean; status: Status }> {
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

  async history(span: Span): Promise<Tally[]> {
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

  #endLease(token: string, entry: Pending, verdict: Verdict): void {
    const ledger = this.#ledger;
    this.#leases.delete(token);
    ledger.lanes.free(entry.host);
    ledger.state.leased--;
    if (isPage(entry)) ledger.leasedPages--;
    if (isPage(entry)) ledger.state.spent = Math.max(0, ledger.state.spent - 1);
    switch (verdict.result) {
      case 'done':
        this.#done(entry, verdict);
        break;
      case 'skipped':
        this.#settle(entry);
        if (isPage(entry)) ledger.state.spent--;
        if (isFetched(entry)) ledger.filters.skipped.set(entry.id, 1);
        if (entry.origin === 'revisit') ledger.revisitAfter(entry, 1);
        break;
      case 'failed':
        this.#fail(entry, verdict);
        break;
      case 'retry': {
        const retried = { ...entry, attempts: entry.attempts + 1 };
        ledger.pending.set(entry.id, retried);
        this.#delayed.push({ entry: retried, due: Date.now() + verdict.afterMs });
        ledger.count('retry/count');
        break;
      }
      case 'crashed':
        ledger.count('scheduler/recovered');
        if (entry.crashes + 1 < MAX_CRASHES) ledger.requeue({ ...entry, crashes: entry.crashes + 1 });
        else this.#fail(entry, { error: `given up after ${MAX_CRASHES} crashes: ${verdict.error}` });
        break;
      case 'released':
        if (isPage(entry)) ledger.count('scheduler/dequeued', -1);
        if (verdict.restMs !== undefined) ledger.lanes.rest(entry, Date.now() + verdict.restMs);
        ledger.requeue({ ...entry, queue: verdict.queue ?? entry.queue });
    }
  }

  #done(entry: Pending, { landedOn = entry.id, revisitMs, marks, entries = [], ...parcel }: Done): void {
    const ledger = this.#ledger;
    this.#settle(entry);
    if (isFetched(entry)) ledger.state.progress.pages++;
    if (revisitMs && entry.filter === 'task') ledger.revisitAfter(entry, revisitMs);
    const own = ledger.visit(entry, entry.id);
    const { first, newToTask } = landedOn === entry.id ? own : ledger.visit(entry, landedOn);
    const counts = { category: entry.category ?? '', fetched: 1, new: Number(newToTask) };
    if (isFetched(entry)) ledger.history.add(ledger.state.run, counts);
    if (!first) {
      ledger.skip(entry, 'dupefilter/filtered', 'the same page as one already fetched');
      return;
    }
    const stops = marks && !ledger.holdsNews(marks) && ledger.rounds.mayStop(entry);
    for (const link of entries)
      if (stops && link.paging) ledger.skip(link, 'paging/stopped', 'the list holds nothing new');
    ledger.changedItems = 0;
    ledger.open({ ...parcel, entries: stops ? entries.filter(({ paging }) => !paging) : entries });
    if (this.rules.adaptive) ledger.rounds.noteFound(entry, entry.filter === 'run' ? ledger.changedItems : counts.new);
  }

  #fail(entry: Pending, { error, detail, lasting }: { error: string; detail?: string; lasting?: boolean }): void {
    const { id, data, queue, attempts } = entry;
    this.#settle(entry);
    this.#ledger.rounds.noteList(entry, 0, 'broken');
    if (lasting) this.#ledger.roots.delete(id);
    const failure = { data, queue, error, detail, attempts: attempts + 1 };
    // The next run has hooks of its own.
    this.#ledger.recordFailure(id, { ...failure, entry, lasting: lasting || queue === RUN_HOOK_QUEUE });
    if (this.rules.hooks?.requestFailed && isFetched(entry)) {
      const { run, sequence } = this.#ledger.state;
      this.#ledger.admit(jobOf(EVENT_HOOK_QUEUE, `failed:${id}:${sequence}`, { failure: { ...failure, run } }));
    }
    this.#ledger.state.progress.failures++;
    this.#ledger.count('request_failed_count');
  }

  #settle(entry: Pending): void {
    this.#ledger.pending.delete(entry.id);
    this.#ledger.countPending(entry, -1);
    if (isPage(entry)) this.#ledger.state.spent++;
  }

  #endStep(): void {
    this.#runs.endIfIdle();
    this.#ledger.save();
  }
}
