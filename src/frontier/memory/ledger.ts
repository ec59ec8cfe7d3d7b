import {
  COPIES_BOOK,
  type Entry,
  EVENT_HOOK_QUEUE,
  type Failure,
  isPage,
  type Parcel,
  RUN_HOOK_QUEUE,
  type Rules,
  type SkipListener,
  type Stats,
} from '../frontier.js';
import type { NewItem } from '../item-outbox.js';
import { initialState, type RunState } from '../run-state.js';
import { Lanes, type Pending } from './lanes.js';
import { MemoryItemOutbox } from './memory-item-outbox.js';
import { bookOf } from './memory-notes.js';
import type { Table, Tables } from './tables.js';

export interface StoredFailure extends Failure {
  pass: number;
  lasting?: boolean;
  entry?: Entry;
}

/** What a task knows of each request, and so what may enter it. It is the model for `lua/include/admit.lua`. */
export class Ledger {
  readonly state: RunState;
  readonly stats: Stats;
  readonly lanes: Lanes;
  readonly items: MemoryItemOutbox;
  readonly pending: Table<Pending>;
  readonly failed: Table<StoredFailure>;
  readonly roots: Table<Entry>;
  readonly tooDeep: Table<Entry>;
  readonly filters: Record<'task' | 'run' | 'skipped', Table<1>>;
  leasedPages = 0;
  readonly #itemKeys: Table<string>;

  constructor(
    private readonly tables: Tables,
    private readonly rules: Rules,
    private readonly onSkip?: SkipListener,
  ) {
    this.state = { ...(tables.table<RunState>('task').get('state') ?? initialState(rules)) };
    this.stats = { ...tables.table<Stats>('task').get('stats') };
    this.lanes = new Lanes(rules);
    this.items = new MemoryItemOutbox(tables, this, rules);
    this.#itemKeys = tables.table('item-keys');
    this.pending = tables.table('pending');
    this.failed = tables.table('failed');
    this.roots = tables.table('roots');
    this.tooDeep = tables.table('too-deep');
    this.filters = { task: tables.table('seen'), run: tables.table('seen-in-run'), skipped: tables.table('skipped') };
    for (const entry of this.pending.rows.values()) this.lanes.push(entry);
  }

  /** Ends an atomic step. No lease outlives the process, so the state is saved as if there were none. */
  save(): void {
    const { leasedPages } = this;
    this.tables.table('task').set('state', { ...this.state, leased: 0, spent: this.state.spent - leasedPages });
    this.tables.table('task').set('stats', this.stats);
    this.tables.endStep();
  }

  count(stat: string, amount = 1): void {
    this.stats[stat] = (this.stats[stat] ?? 0) + amount;
  }

  skip(entry: Entry, stat: string, reason: string): void {
    this.count(stat);
    this.onSkip?.(entry.data, reason);
  }

  open({ entries = [], items = [], rejects = [] }: Parcel): void {
    for (const entry of entries) this.admit(entry);
    for (const item of items) this.#store(item);
    for (const { id, data, error } of rejects) {
      this.recordFailure(id, { data, error, attempts: 0 });
      if (this.state.phase === 'running') this.state.progress.failures++;
    }
  }

  admit({ root, ...entry }: Entry): void {
    if (root && (entry.origin === 'push' || !this.roots.has(entry.id))) {
      this.roots.set(entry.id, { ...entry, origin: 'link' });
    }
    const refusal = this.#refusal(entry, root);
    if (refusal) {
      this.skip(entry, ...refusal);
      return;
    }
    const again = entry.origin === 'push' && this.#seen('run', entry.id);
    this.tooDeep.delete(entry.id);
    this.failed.delete(entry.id);
    this.countPending(entry, 1);
    if (isPage(entry)) this.count('scheduler/enqueued');
    this.enqueue({ ...entry, filter: again ? 'none' : entry.filter, attempts: 0, crashes: 0, sequence: 0 });
  }

  countPending({ queue }: Entry, change: 1 | -1): void {
    const { state } = this;
    state.pending += change;
    if (queue === RUN_HOOK_QUEUE) state.runHooks = (state.runHooks ?? 0) + change;
    if (queue === EVENT_HOOK_QUEUE) state.eventHooks = (state.eventHooks ?? 0) + change;
  }

  forgetPages(): void {
    this.filters.task.clear();
    this.#itemKeys.clear();
    bookOf(this.tables, COPIES_BOOK).clear();
  }

  enqueue(entry: Pending): void {
    this.requeue({ ...entry, sequence: ++this.state.sequence });
  }

  /** Puts an entry back at the place that it had. */
  requeue(entry: Pending): void {
    this.pending.set(entry.id, entry);
    this.lanes.push(entry);
  }

  /** Enters a page in the filters, and returns false if it had been done before. */
  firstVisit(entry: Entry, id: string): boolean {
    if (entry.filter === 'none' && entry.origin !== 'start') return true;
    const forced = entry.origin !== 'link';
    const newToTask = entry.filter === 'task' && this.#remember('task', id);
    const newToRun = (entry.filter === 'run' || forced || id !== entry.id) && this.#remember('run', id);
    return entry.filter === 'task' && !forced ? newToTask : newToRun;
  }

  recordFailure(id: string, failure: Omit<StoredFailure, 'run' | 'pass'>): void {
    this.failed.set(id, { ...failure, run: this.state.run, pass: this.state.pass });
  }

  isTooDeep({ depth }: Entry): boolean {
    return depth > (this.rules.maxDepth ?? Number.POSITIVE_INFINITY);
  }

  #store({ key, content = '', job, ...item }: NewItem): void {
    if (key !== undefined) {
      if (this.#itemKeys.get(key) === content) {
        this.count('item_duplicate_count');
        return;
      }
      this.#itemKeys.set(key, content);
    }
    this.items.append({ ...item, run: this.state.run });
    this.state.progress.items++;
    this.count('item_scraped_count');
    if (job) this.admit(job);
  }

  #refusal(entry: Entry, root?: boolean): [stat: string, reason: string] | undefined {
    if (this.pending.has(entry.id)) return ['dupefilter/filtered', 'already queued'];
    const scope = entry.origin === 'link' ? entry.filter : 'run';
    if (scope !== 'none' && this.#seen(scope, entry.id)) {
      if (entry.origin !== 'push') return ['dupefilter/filtered', 'already fetched'];
      this.state.followUp ||= root;
      if (root) return ['scheduler/held', 'held for the next run'];
    }
    if (entry.origin !== 'push' && this.failed.get(entry.id)?.pass === this.state.pass) {
      return ['dupefilter/filtered', 'failed in this run'];
    }
    if (!this.isTooDeep(entry)) return undefined;
    this.tooDeep.set(entry.id, entry);
    return ['depth/filtered', 'deeper than maxDepth'];
  }

  #seen(scope: 'task' | 'run', id: string): boolean {
    return this.filters[scope].has(id) || this.filters.skipped.has(id);
  }

  #remember(scope: 'task' | 'run', id: string): boolean {
    if (this.filters[scope].has(id)) return false;
    this.filters[scope].set(id, 1);
    return true;
  }
}
