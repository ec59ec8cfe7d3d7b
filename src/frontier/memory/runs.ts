import { type Command, type FrontierRules, systemRequestOf } from '../frontier.js';
import { REASON } from '../messages.js';
import { isFetched, RUN_HOOK_QUEUE, START_QUEUE, SYSTEM_ID } from '../queue-names.js';
import { type RunState, timesOfNextRun } from '../run-state.js';
import type { FrontierState, StoredFailure } from './frontier-state.js';
import { byTime } from './host-queues.js';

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

  givesWork(queue: string): boolean {
    if (this.#state.runHooks) return queue === RUN_HOOK_QUEUE;
    return !(isFetched({ queue }) && (this.#outOfPages || this.frontier.items.backedUp));
  }

  /** A push that arrives after `runFinished` was queued belongs to the next run. */
  beforePush(): void {
    if (this.#state.closedPass === this.#state.pass) this.#state.followUp = true;
  }

  /** `first` queues requests ahead of those that earlier runs left. */
  start({
    first,
    idempotencyKey,
    retrying = false,
  }: {
    first?: () => void;
    idempotencyKey?: number;
    retrying?: boolean;
  } = {}): void {
    const state = this.#state;
    this.frontier.filters.run.clear();
    this.frontier.filters.skipped.clear();
    this.frontier.filters.noticed.clear();
    if (state.pending === 0) state.sequence = 0;
    Object.assign(state, timesOfNextRun(state, Date.now(), idempotencyKey), {
      run: state.run + 1,
      followUp: undefined,
      spent: 0,
    });
    state.progress = { pages: 0, items: 0, failures: 0 };
    this.#beginPass();
    if (this.rules.hooks?.runStarted) this.frontier.admit(systemRequestOf(RUN_HOOK_QUEUE, SYSTEM_ID.runStarted));
    if (this.rules.seeded) this.frontier.admit(systemRequestOf(START_QUEUE, SYSTEM_ID.start));
    first?.();
    for (const entry of this.frontier.seeds.rows.values())
      if (!this.frontier.isTooDeep(entry)) this.frontier.admit(entry);
    this.#readmitFailed(retrying);
    for (const entry of this.frontier.tooDeep.rows.values()) {
      if (this.frontier.isTooDeep(entry)) continue;
      this.frontier.tooDeep.delete(entry.id);
      this.frontier.admit(entry);
    }
    this.#admitRevisits();
  }

  endIfIdle(): void {
    const { phase, leased, pending, followUp, progress, runHooks, eventHooks, pass, closedPass } = this.#state;
    if (phase !== 'running' || leased > 0 || runHooks || eventHooks) return;
    const closed = closedPass === pass;
    if (pending > 0 && !this.#outOfPages && !closed) return;
    const { allOrNothing } = this.rules;
    const failed = (allOrNothing || progress.pages === 0) && progress.failures > 0;
    const failure = allOrNothing ? REASON.jobFailed : REASON.allPagesFailed;
    const reason = failed ? failure : pending > 0 ? REASON.maxPages : REASON.finished;
    if (this.rules.hooks?.runFinished && !closed) {
      this.#state.closedPass = pass;
      this.frontier.admit(systemRequestOf(RUN_HOOK_QUEUE, SYSTEM_ID.runFinished, { reason }));
      // The hook is not queued again if it has failed in this pass.
      if (this.#state.runHooks) return;
    }
    if (followUp) this.start();
    else this.#end(failed ? 'failed' : 'finished', reason);
  }

  control(command: Command): boolean {
    const state = this.#state;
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
        if (state.run > 0) this.#retry();
        // No run has started, so any failures are pushed entries that were invalid.
        else if (this.frontier.failed.rows.size) this.start({ retrying: true });
        else return false;
        break;
      case 'pause':
        state.paused = command.reason ?? REASON.paused;
        break;
      case 'resume':
        state.paused = undefined;
        break;
      case 'cancel':
        state.paused = undefined;
        this.#end('cancelled', REASON.cancelled);
        break;
      case 'abort':
        this.#end('failed', command.reason);
    }
    state.tick = idempotencyKey ?? state.tick;
    return true;
  }

  #retry(): void {
    const state = this.#state;
    state.spent = Math.max(0, state.spent - state.progress.failures);
    state.progress.failures = 0;
    this.#beginPass();
    this.#readmitFailed(true);
  }

  #beginPass(): void {
    Object.assign(this.#state, { phase: 'running', reason: undefined, finishedAt: undefined });
    this.#state.pass++;
  }

  #readmitFailed(retrying: boolean): void {
    // A copy, because the retry of an invalid input may take a later failure off the list.
    for (const [id, failure] of [...this.frontier.failed.rows]) {
      if (failure.pass === this.#state.pass) continue;
      if (failure.keptUntil) this.#sweepInvalidInput(id, failure, retrying);
      if (!failure.entry || (failure.lasting && !retrying)) continue;
      this.frontier.failed.delete(id);
      this.frontier.admit(failure.entry);
    }
  }

  #sweepInvalidInput(id: string, { keptUntil, retry }: StoredFailure, retrying: boolean): void {
    const fresh = this.#state.freshRun === this.#state.run;
    const retried = retrying || (fresh && keptUntil === 'retry');
    if (retried || fresh || keptUntil === 'run') this.frontier.failed.delete(id);
    if (retried && retry) this.frontier.admit(retry);
  }

  #admitRevisits(): void {
    const { revisits } = this.frontier;
    const { horizon = 0 } = this.#state;
    const dueNow = [...revisits.rows.values()].filter(({ due }) => due <= horizon);
    for (const { entry } of dueNow.sort(byTime)) {
      revisits.delete(entry.id);
      this.frontier.admit(entry);
    }
  }

  #end(phase: RunState['phase'], reason: string): void {
    Object.assign(this.#state, { phase, reason, finishedAt: Date.now() });
  }
}
