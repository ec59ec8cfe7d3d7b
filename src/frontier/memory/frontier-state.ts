import type { Entry } from '../../store/entry.js';
import { FAILURE_KIND, type IncidentKind, sumIncidents } from '../../store/incidents.js';
import type { Yield } from '../../store/stage/stage-step.js';
import { REVALIDATION_NAMESPACE } from '../../store/task-kv.js';
import { extended } from '../../util/objects.js';
import type {
  CommitRequest,
  Failure,
  FrontierRules,
  InvalidInput,
  PageOutput,
  SkipListener,
  Stats,
} from '../frontier.js';
import { SKIP_REASON, STAT } from '../messages.js';
import {
  EVENT_HOOK_QUEUE,
  isPage,
  REPARSE_QUEUE,
  RUN_HOOK_QUEUE,
  SPOT_CHECK_QUEUE,
  START_QUEUE,
} from '../queue-names.js';
import { initialState, type RunState } from '../run-state.js';
import { CategoryVisits } from './category-visits.js';
import { HostQueues, type Pending, type Timed } from './host-queues.js';
import { MemoryHistory } from './memory-history.js';
import { MemoryItemOutbox } from './memory-item-outbox.js';
import { MemoryStage } from './memory-stage.js';
import { openNamespace } from './memory-task-kv.js';
import { PageBudgets } from './page-budgets.js';
import type { Table, Tables } from './tables.js';
import { WaitingGuesses } from './waiting-guesses.js';

export interface StoredFailure extends Failure, Pick<InvalidInput, 'keptUntil' | 'retry'> {
  pass: number;
  /** Whether the failure is permanent. */
  lasting?: boolean;
  /** Whether it was dropped from the seeds. */
  root?: boolean;
  landing?: string;
  entry?: Entry;
}

type Scope = 'task' | 'run' | 'skipped' | 'listed' | 'noticed';

/** What a task knows about each request, which decides what may be queued. `lua/include/admit.lua` is its twin. */
export class FrontierState {
  readonly state: RunState;
  readonly stats: Stats;
  readonly hostQueues: HostQueues;
  readonly budgets: PageBudgets;
  readonly items: MemoryItemOutbox;
  readonly pending: Table<Pending>;
  readonly failed: Table<StoredFailure>;
  /** The ids of the failures that are `gone`. */
  readonly gone: Table<1>;
  /** The pages of this run that left their route. */
  readonly moved: Table<{ entry: Pending; landing: string }>;
  readonly seeds: Table<Entry>;
  readonly tooDeep: Table<Entry>;
  readonly revisits: Table<Timed<Entry>>;
  /** By the id of each page: the time up to which its changes have been fetched or queued. */
  readonly #lastmods: Table<number>;
  readonly filters: Record<Scope, Table<1>>;
  readonly visits: CategoryVisits;
  readonly history: MemoryHistory;
  readonly stage: MemoryStage;
  readonly guesses: WaitingGuesses;
  /** By the id of each page. */
  readonly archive: Table<{ fetchedIn: number; archived: string }>;
  readonly tally: Table<number>;
  /** The run's early warnings as JSON, by their subjects. */
  readonly warnings: Table<string>;
  #leasedPages = 0;

  constructor(
    private readonly tables: Tables,
    private readonly rules: FrontierRules,
    private readonly onSkip?: SkipListener,
  ) {
    this.state = { ...(tables.table<RunState>('task').get('state') ?? initialState(rules)) };
    this.stats = { ...tables.table<Stats>('task').get('stats') };
    this.hostQueues = new HostQueues(rules);
    this.budgets = new PageBudgets(tables, this.state, this.hostQueues, rules.budgets);
    this.items = new MemoryItemOutbox(tables, this, rules);
    this.stage = new MemoryStage(tables, this, rules);
    this.guesses = new WaitingGuesses(tables);
    this.archive = tables.table('archive');
    this.tally = tables.table('tally');
    this.warnings = tables.table('warnings');
    this.pending = tables.table('pending');
    this.failed = tables.table('failed');
    this.gone = tables.table('gone');
    this.moved = tables.table('moved');
    // The seeds are stored as "roots".
    this.seeds = tables.table('roots');
    this.tooDeep = tables.table('too-deep');
    this.revisits = tables.table('revisits');
    this.#lastmods = tables.table('lastmods');
    this.filters = {
      task: tables.table('seen'),
      run: tables.table('seen-in-run'),
      skipped: tables.table('skipped'),
      listed: tables.table('listed'),
      noticed: tables.table('noticed'),
    };
    this.visits = new CategoryVisits(tables, this.state, rules);
    this.history = new MemoryHistory(tables);
    for (const entry of this.pending.values()) this.budgets.place(entry);
  }

  /** Ends an atomic step. No lease outlives the process, so the state is saved as if there were none. */
  save(): void {
    this.tables.table('task').set('state', { ...this.state, leased: 0, spent: this.state.spent - this.#leasedPages });
    this.tables.table('task').set('stats', this.stats);
    this.tables.endStep();
  }

  count(stat: string, amount = 1): void {
    this.stats[stat] = (this.stats[stat] ?? 0) + amount;
  }

  countFailure(kind: IncidentKind, example: string, count = 1): void {
    if (kind !== FAILURE_KIND.gone) this.state.progress.failures += count;
    this.state.failedBy = sumIncidents([this.state.failedBy, { [kind]: { count, example } }]);
  }

  countAll({ stats = {}, incidents, gave }: CommitRequest): void {
    if (gave) this.state.gave = true;
    if (incidents) this.state.incidents = sumIncidents([this.state.incidents, incidents]);
    for (const [stat, amount] of Object.entries(stats)) this.count(stat, amount);
  }

  countTally(tally: Stats = {}): void {
    for (const [name, amount] of Object.entries(tally)) {
      this.state.tallied = true;
      this.tally.set(name, (this.tally.get(name) ?? 0) + amount);
    }
  }

  skip(entry: Entry, stat: string, reason: string): void {
    this.count(stat);
    this.onSkip?.(entry.data, reason);
  }

  apply({ entries = [], items, page, from, rejects = [] }: PageOutput): Yield {
    for (const entry of entries) this.admit(entry);
    for (const { id, kind = FAILURE_KIND.url, example, ...invalid } of rejects) {
      this.recordFailure(id, { ...invalid, attempts: 0 });
      if (this.state.phase === 'running') this.countFailure(kind, example ?? invalid.error);
    }
    return this.stage.take({ items, page, from });
  }

  admit({ root: isSeed, lastmod, ...entry }: Entry): void {
    if (isSeed && (entry.origin === 'push' || !this.seeds.has(entry.id))) {
      this.seeds.set(entry.id, { ...entry, origin: 'link' });
    }
    if (lastmod !== undefined && this.#noteLastmod(entry.id, lastmod)) entry.origin = 'revisit';
    const isBack = this.#mayBeBack(entry);
    if (isBack) entry.origin = 'revisit';
    const skipCause = this.#skipCause(entry, isSeed, isBack);
    if (skipCause) {
      this.skip(entry, ...skipCause);
      return;
    }
    const again = entry.origin === 'push' && this.#seen('run', entry.id);
    this.tooDeep.delete(entry.id);
    if (this.failed.has(entry.id)) this.forgetFailure(entry.id);
    const filter = again ? 'none' : entry.filter;
    const pending: Pending = extended(entry, { filter, attempts: 0, crashes: 0, sequence: 0 });
    this.countPending(pending, 1);
    if (isPage(entry)) this.count(STAT.enqueued);
    this.enqueue(pending);
  }

  countLease(entry: Entry, change: 1 | -1): void {
    this.state.leased += change;
    this.budgets.countLease(entry, change);
    if (!isPage(entry)) return;
    this.#leasedPages += change;
    this.state.spent = Math.max(0, this.state.spent + change);
  }

  countPending(entry: Entry, change: 1 | -1): void {
    const { state } = this;
    const { queue } = entry;
    state.pending += change;
    this.visits.trackList(entry, change);
    if (queue === START_QUEUE) state.starting = change > 0 || undefined;
    if (queue === RUN_HOOK_QUEUE) state.runHooks = (state.runHooks ?? 0) + change;
    if (queue === REPARSE_QUEUE) state.reparsing = (state.reparsing ?? 0) + change;
    if (queue === EVENT_HOOK_QUEUE || queue === SPOT_CHECK_QUEUE) state.eventHooks = (state.eventHooks ?? 0) + change;
  }

  forgetPages(): void {
    this.state.freshRun = this.state.run + 1;
    this.filters.task.clear();
    this.filters.listed.clear();
    if (!this.rules.changes) this.revisits.clear();
    this.#lastmods.clear();
    this.stage.tables.itemKeys.clear();
    openNamespace(this.tables, REVALIDATION_NAMESPACE).clear();
  }

  enqueue(entry: Pending): void {
    this.requeue({ ...entry, sequence: ++this.state.sequence });
  }

  /** Puts an entry back at the place that it had. */
  requeue(entry: Pending): void {
    this.pending.set(entry.id, entry);
    this.budgets.place(entry);
  }

  /** Adds a page to the filters. `first` is false if it was already done. */
  markDone(entry: Entry, id: string): { first: boolean; newToTask: boolean } {
    if (entry.filter === 'none' && entry.origin !== 'start') return { first: true, newToTask: false };
    const forced = entry.origin !== 'link';
    const newToTask = entry.filter === 'task' && this.#remember('task', id);
    const inRunFilter = entry.filter === 'run' || forced || id !== entry.id || !!this.state.starting;
    const newToRun = inRunFilter && this.#remember('run', id);
    return { first: entry.filter === 'task' && !forced ? newToTask : newToRun, newToTask };
  }

  /** An id that this run was the first to see counts as new all run, because a list may shift while it is paged. */
  hasNewIds(listedIds: string[]): boolean {
    for (const id of listedIds) if (this.#remember('listed', id)) this.#remember('noticed', id);
    return listedIds.some((id) => this.filters.noticed.has(id));
  }

  revisitAfter(entry: Entry, ms: number): void {
    const { startedAt = 0, dueAt = startedAt } = this.state;
    this.revisits.set(entry.id, { entry: { ...entry, origin: 'revisit' }, due: dueAt + ms });
  }

  recordFailure(id: string, failure: Omit<StoredFailure, 'run' | 'pass'>): void {
    this.saveFailure(id, { ...failure, run: this.state.run, pass: this.state.pass });
  }

  saveFailure(id: string, failure: StoredFailure): void {
    this.failed.set(id, failure);
    if (failure.gone) this.gone.set(id, 1);
    else this.gone.delete(id);
  }

  forgetFailure(id: string): void {
    this.failed.delete(id);
    this.gone.delete(id);
  }

  isTooDeep({ depth }: Entry): boolean {
    return depth > (this.rules.maxDepth ?? Number.POSITIVE_INFINITY);
  }

  awaitsFetch(id: string): boolean {
    return this.pending.has(id) || (this.failed.has(id) && !this.failed.get(id)?.lasting);
  }

  /** Returns whether a page that is done has changed since. `note_lastmod` in `admit.lua` gives the reasons. */
  #noteLastmod(id: string, lastmod: number): boolean {
    const { startedAt = 0 } = this.state;
    const [known, isDone] = [this.#lastmods.get(id), this.filters.task.has(id)];
    if (!lastmod) {
      if (known === undefined && !isDone) this.#lastmods.set(id, startedAt);
      return false;
    }
    const time = Math.min(lastmod, startedAt);
    const isLater = known === undefined || time > known;
    if (isLater || known === startedAt) this.#lastmods.set(id, time);
    return isLater && isDone;
  }

  /** A link to a page that was gone in an earlier run may mean that it is back. */
  #mayBeBack({ id, origin, filter }: Entry): boolean {
    const failure = origin === 'link' && filter === 'task' ? this.failed.get(id) : undefined;
    return !!failure?.lasting && failure.pass !== this.state.pass && this.#seen('task', id);
  }

  #skipCause(entry: Entry, isSeed: boolean | undefined, isBack: boolean): [stat: string, reason: string] | undefined {
    if (this.pending.has(entry.id)) return [STAT.duplicate, SKIP_REASON.queued];
    const scope = entry.origin === 'link' ? entry.filter : 'run';
    if (scope !== 'none' && !isBack && this.#seen(scope, entry.id)) {
      if (entry.origin !== 'push') return [STAT.duplicate, SKIP_REASON.fetched];
      this.state.followUp ||= isSeed;
      if (isSeed) return [STAT.held, SKIP_REASON.held];
    }
    if (entry.origin !== 'push' && this.failed.get(entry.id)?.pass === this.state.pass) {
      return [STAT.duplicate, SKIP_REASON.failed];
    }
    if (this.visits.isNotDue(entry)) return [STAT.notDue, SKIP_REASON.notDue];
    if (!this.isTooDeep(entry)) return undefined;
    this.visits.trackList(entry, 0, 'shallow');
    this.tooDeep.set(entry.id, entry);
    return [STAT.tooDeep, SKIP_REASON.tooDeep];
  }

  #seen(scope: 'task' | 'run', id: string): boolean {
    return this.filters[scope].has(id) || this.filters.skipped.has(id);
  }

  #remember(scope: Scope, id: string): boolean {
    if (this.filters[scope].has(id)) return false;
    this.filters[scope].set(id, 1);
    return true;
  }
}
