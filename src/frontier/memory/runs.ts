import { type Command, type FrontierRules, makeSystemRequest, REPARSE_HOSTS } from '../frontier.js';
import { createSpotCheck } from '../guesses.js';
import { NOT_REVIEWED, REASON, STAT } from '../messages.js';
import { isFetched, REPARSE_QUEUE, RUN_HOOK_QUEUE, START_QUEUE, SYSTEM_ID } from '../queue-names.js';
import { LOOK_AHEAD, type RunState } from '../run-state.js';
import type { FrontierState, StoredFailure } from './frontier-state.js';
import { byTime } from './host-queues.js';

interface StartOptions {
  /** Queues requests ahead of those that earlier runs left. */
  first?: () => void;
  idempotencyKey?: number;
  retrying?: boolean;
  reparse?: true;
}

/** Format 1 took every 4xx as permanent, and dropped the page from the seeds without noting that it was one. */
function wasOnlyRefused({ lasting, entry, error }: StoredFailure): boolean {
  return !!lasting && !!entry && isFetched(entry) && /^HTTP (?!404|410)4\d\d/.test(error);
}

/** Starts and ends runs. `lua/include/runs.lua` and `lua/control.lua` are its twins. */
export class Runs {
  readonly #state: RunState;

  constructor(
    private readonly frontier: FrontierState,
    private readonly rules: FrontierRules,
  ) {
    this.#state = frontier.state;
  }

  get #outOfPages(): boolean {
    return this.#state.spent >= (this.rules.maxPages ?? Number.POSITIVE_INFINITY);
  }

  /** Whether pages may be claimed. If not, those that are pending wait for the next run. */
  get #takesPages(): boolean {
    return !(this.#outOfPages || this.#state.offline || this.#state.closedPass === this.#state.pass);
  }

  givesWork(queue: string): boolean {
    if (this.#state.runHooks) return queue === RUN_HOOK_QUEUE;
    if (queue === REPARSE_QUEUE) return !this.frontier.items.backedUp;
    return !isFetched({ queue }) || (this.#takesPages && !this.frontier.items.backedUp);
  }

  /** A push that arrives during a reparse, or after the run has closed, belongs to the next run. */
  beforePush(): void {
    if (this.#state.offline || this.#state.closedPass === this.#state.pass) this.#state.followUp = true;
  }

  start({ first, idempotencyKey, retrying = false, reparse }: StartOptions = {}): void {
    const state = this.#state;
    const { tally, moved, warnings, filters, budgets, stage, seeds, tooDeep } = this.frontier;
    // With no record of visits, the run reads all lists whole, and so those that were held.
    if (state.held !== undefined || state.discarded) this.frontier.visits.clear();
    for (const table of [tally, moved, warnings, filters.run, filters.skipped, filters.noticed]) table.clear();
    budgets.reset();
    if (this.rules.changes) stage.changes.forgetBefore(Date.now() - this.rules.changes.keepMs);
    if (state.pending === 0) state.sequence = 0;
    const now = Date.now();
    Object.assign(state, {
      startedAt: now,
      finishedAt: undefined,
      dueAt: Math.min(idempotencyKey ?? now, now),
      horizon: now + Math.floor(Math.max(0, now - (state.startedAt ?? now)) * LOOK_AHEAD),
      run: state.run + 1,
      followUp: undefined,
      spent: 0,
      tallied: undefined,
      changes: undefined,
      reparse,
      offline: reparse,
    });
    state.progress = { pages: 0, items: 0, failures: 0 };
    Object.assign(state, { failedBy: undefined, incidents: undefined, gave: undefined });
    Object.assign(state, { holding: undefined, released: undefined, discarded: undefined });
    this.#beginPass();
    if (this.rules.hooks?.runStarted) this.frontier.admit(makeSystemRequest(RUN_HOOK_QUEUE, SYSTEM_ID.runStarted));
    if (reparse) return void this.#admitArchive();
    if (this.rules.seeded) this.frontier.admit(makeSystemRequest(START_QUEUE, SYSTEM_ID.start));
    first?.();
    for (const entry of seeds.values()) if (!this.frontier.isTooDeep(entry)) this.frontier.admit(entry);
    this.#readmitFailed(retrying);
    for (const entry of tooDeep.values()) {
      if (this.frontier.isTooDeep(entry)) continue;
      tooDeep.delete(entry.id);
      this.frontier.admit(entry);
    }
    if (state.run !== state.freshRun) this.#admitRevisits();
    this.#admitHeldPages();
  }

  endIfIdle(): void {
    const state = this.#state;
    const { phase, leased, pending, followUp, runHooks, eventHooks, reparsing, pass, closedPass } = state;
    if (phase !== 'running' || leased > 0 || runHooks || eventHooks || reparsing) return;
    if (pending > (state.parked ?? 0) && this.#takesPages) return;
    const closed = closedPass === pass;
    if (!closed && (this.#queueSpotChecks() || this.#queueUnreached())) return;
    if (state.parked && !closed) this.frontier.count(STAT.overBudget, state.parked);
    if (!closed && this.#needsReview()) {
      Object.assign(state, { reviewing: true, verdict: this.rules.checks ? { failure: NOT_REVIEWED } : undefined });
      if (this.#queueClosing(SYSTEM_ID.review, { released: !!state.released })) return;
    }
    const isCutOff = pending > 0 && (this.#outOfPages || !!state.parked);
    state.gaveNothing = (!isCutOff && this.#gaveNothing()) || undefined;
    const failure = state.verdict?.failure ?? this.#failureOfPages();
    const reason = failure ?? (isCutOff ? REASON.maxPages : REASON.finished);
    const callsHook = this.rules.hooks?.runFinished && (state.reviewing || !closed);
    state.reviewing = undefined;
    if (callsHook && this.#queueClosing(SYSTEM_ID.runFinished, { reason })) return;
    if (followUp) this.start();
    else this.#end(failure ? 'failed' : 'finished', reason);
  }

  #failureOfPages(): string | undefined {
    const { pages, failures } = this.#state.progress;
    if (failures > 0 && this.rules.allOrNothing) return REASON.jobFailed;
    if (failures > 0 && pages === 0) return REASON.allPagesFailed;
    return this.#state.gaveNothing && REASON.gaveNothing;
  }

  /** A later run may just have nothing new, and so may one that the user has cut off or released. */
  #gaveNothing(): boolean {
    const { run, freshRun, gave, offline, released } = this.#state;
    const isExcused = offline || this.frontier.tooDeep.size > 0 || released;
    return !!this.rules.mustGive && (run === 1 || run === freshRun) && !gave && !isExcused;
  }

  /** A run that is paused as it ends is not kept open for warnings alone. */
  #needsReview(): boolean {
    const { held, tallied, paused } = this.#state;
    if (this.rules.checks || held !== undefined || (this.rules.changes && this.frontier.stage.tables.lost.size))
      return true;
    return !!tallied && paused === undefined;
  }

  /** A check is not queued again if it has failed in this pass. */
  #queueSpotChecks(): boolean {
    for (const batch of this.frontier.guesses.batches()) this.frontier.admit(createSpotCheck(batch));
    return !!this.#state.eventHooks;
  }

  /** `begin_recheck` in `runs.lua` gives the reasons. Returns whether the run goes on. */
  #queueUnreached(): boolean {
    const state = this.#state;
    const { revisits, filters } = this.frontier;
    if (!this.rules.changes || state.run !== state.freshRun || state.rechecked === state.run || !this.#takesPages)
      return false;
    state.rechecked = state.run;
    for (const [id, { entry }] of [...revisits]) {
      if (filters.task.has(id)) continue;
      revisits.delete(id);
      this.frontier.admit(entry);
    }
    return state.pending > (state.parked ?? 0);
  }

  /** Queues a request that closes the run. It is not queued again if it has failed in this pass. */
  #queueClosing(id: string, data: object): boolean {
    this.#state.closedPass = this.#state.pass;
    this.frontier.admit(makeSystemRequest(RUN_HOOK_QUEUE, id, data));
    return !!this.#state.runHooks;
  }

  control(command: Command): boolean {
    const state = this.#state;
    if (command.action === 'release' || command.action === 'discard')
      return (
        (command.run ?? state.run) === state.run && (command.action === 'release' ? this.#release() : this.#discard())
      );
    if (state.phase === 'cancelled') return command.action === 'cancel';
    const idempotencyKey = 'idempotencyKey' in command ? command.idempotencyKey : undefined;
    if (idempotencyKey !== undefined && idempotencyKey <= (state.tick ?? 0)) return true;
    switch (command.action) {
      case 'start':
        if (state.phase === 'running' || (!this.rules.seeded && state.phase === 'waiting')) return false;
        if (command.fresh) this.frontier.forgetPages();
        this.start({ idempotencyKey });
        break;
      case 'retry':
        if (state.discarded && state.phase !== 'running') this.start({ retrying: true });
        else if (state.run > 0) this.#retry();
        // No run has started, so any failures are pushed entries that were invalid.
        else if (this.frontier.failed.size) this.start({ retrying: true });
        else return false;
        break;
      case 'reparse':
        if (state.phase === 'running' || !this.frontier.archive.size) return false;
        this.start({ reparse: true });
        break;
      case 'cutOff':
        if (state.phase !== 'running' || state.run !== command.run) return false;
        state.offline = true;
        break;
      case 'pause':
        state.paused = command.reason ?? REASON.paused;
        break;
      case 'resume':
        state.paused = undefined;
        break;
      case 'cancel':
        state.paused = undefined;
        this.#end('cancelled', state.reason ?? REASON.cancelled);
        break;
      case 'abort':
        this.#end('failed', command.reason);
    }
    state.tick = idempotencyKey ?? state.tick;
    return true;
  }

  #release(): boolean {
    const state = this.#state;
    const failure = state.verdict?.failure;
    const needsNewReview =
      state.phase === 'running' ? state.reviewing || failure : state.phase === 'failed' && state.reason === failure;
    if (!needsNewReview && state.held === undefined) return false;
    if (needsNewReview) {
      this.#beginPass();
      state.releasedPass = state.pass;
    }
    if (state.phase !== 'finished') state.released = true;
    // It takes no page, and ends again when the items' hooks have been called.
    else if (state.closedPass === state.pass) Object.assign(state, { phase: 'running', reason: undefined });
    state.decided = state.held ?? 0;
    this.frontier.stage.releaseAll();
    return true;
  }

  /** `heldPages` stays, so the next run fetches the pages again. */
  #discard(): boolean {
    const state = this.#state;
    if (state.held === undefined) return false;
    Object.assign(state, { discarded: true, decided: state.held });
    this.frontier.stage.held.takeAll();
    // With nothing left to release, the run can't become the one that later runs are compared with.
    if (state.phase !== 'running') state.verdict &&= { ...state.verdict, failure: undefined };
    return true;
  }

  #retry(): void {
    const state = this.#state;
    state.followUp ||= state.discarded;
    state.spent = Math.max(0, state.spent - state.progress.failures - (state.failedBy?.gonePages?.count ?? 0));
    state.progress.failures = 0;
    state.failedBy = undefined;
    state.offline = undefined;
    this.#beginPass();
    this.#readmitFailed(true);
    this.frontier.budgets.unpark();
  }

  #beginPass(): void {
    Object.assign(this.#state, { phase: 'running', reason: undefined, errorStreak: undefined });
    Object.assign(this.#state, { verdict: undefined, reviewing: undefined, gaveNothing: undefined });
    this.#state.pass++;
  }

  #readmitFailed(retrying: boolean): void {
    // A copy, because the retry of an invalid input may take a later failure off the list.
    for (const [id, failure] of [...this.frontier.failed]) {
      if (failure.pass === this.#state.pass) continue;
      if (failure.keptUntil) this.#sweepInvalidInput(id, failure, retrying);
      const { entry } = failure;
      const isRefusal = wasOnlyRefused(failure);
      if (!entry) continue;
      if (failure.lasting && !retrying && !isRefusal) {
        if (isFetched(entry) && !failure.gone) this.frontier.saveFailure(id, { ...failure, gone: true });
        continue;
      }
      this.frontier.forgetFailure(id);
      if (failure.run === this.#state.run) this.frontier.budgets.charge(entry, -1);
      const root = failure.root || (isRefusal && entry.filter === 'run' && entry.origin !== 'start');
      this.frontier.admit({ ...entry, root });
    }
  }

  #sweepInvalidInput(id: string, { keptUntil, retry }: StoredFailure, retrying: boolean): void {
    const fresh = this.#state.freshRun === this.#state.run;
    const retried = retrying || (fresh && keptUntil === 'retry');
    if (retried || fresh || keptUntil === 'run') this.frontier.failed.delete(id);
    if (retried && retry) this.frontier.admit(retry);
  }

  #admitHeldPages(): void {
    const { heldPages } = this.frontier.stage.tables;
    for (const [id, { entry }] of heldPages) {
      heldPages.delete(id);
      this.frontier.admit({ ...entry, origin: 'revisit' });
    }
  }

  #admitArchive(): void {
    const { run } = this.#state;
    for (const [id, { fetchedIn, archived }] of this.frontier.archive) {
      const data = { run, fetchedIn, ...JSON.parse(archived) };
      const entry = makeSystemRequest(REPARSE_QUEUE, SYSTEM_ID.reparse + id, data);
      const host = `archive-${Number(id.slice(-4)) % REPARSE_HOSTS}`;
      this.frontier.admit({ ...entry, host, priority: run - fetchedIn });
    }
  }

  #admitRevisits(): void {
    const { revisits } = this.frontier;
    const { horizon = 0 } = this.#state;
    const dueNow = [...revisits.values()].filter(({ due }) => due <= horizon);
    for (const { entry } of dueNow.sort(byTime)) {
      revisits.delete(entry.id);
      this.frontier.admit(entry);
    }
  }

  #end(phase: RunState['phase'], reason: string): void {
    const now = Date.now();
    Object.assign(this.#state, { phase, reason, finishedAt: this.#state.finishedAt ?? now, stoppedAt: now });
  }
}
