import { type Command, type FrontierRules, systemRequestOf } from '../frontier.js';
import { isFetched, RUN_HOOK_QUEUE, START_QUEUE } from '../queue-names.js';
import { type RunState, timesOfNextRun } from '../run-state.js';
import type { FrontierState, StoredFailure } from './frontier-state.js';
import { byTime } from './host-queues.js';

/** Starts and ends runs. It is the model for `lua/include/runs.lua` and `lua/control.lua`. */
export class Runs {
  readonly #state: RunState;

  constructor(
    private readonly ledger: FrontierState,
    private readonly rules: FrontierRules,
  ) {
    this.#state = ledger.state;
  }

  get #outOfPages(): boolean {
    return this.#state.spent >= (this.rules.maxPages ?? Number.POSITIVE_INFINITY);
  }

  givesWork(queue: string): boolean {
    if (this.#state.runHooks) return queue === RUN_HOOK_QUEUE;
    return !(isFetched({ queue }) && (this.#outOfPages || this.ledger.items.backedUp));
  }

  /** What is pushed once `runFinished` is on its way belongs to the next run. */
  notePush(): void {
    if (this.#state.closedPass === this.#state.pass) this.#state.followUp = true;
  }

  /** `first` adds what goes ahead of all that the earlier runs left. */
  start({ first, tick, retrying = false }: { first?: () => void; tick?: number; retrying?: boolean } = {}): void {
    const state = this.#state;
    this.ledger.filters.run.clear();
    this.ledger.filters.skipped.clear();
    this.ledger.filters.noticed.clear();
    if (state.pending === 0) state.sequence = 0;
    Object.assign(state, timesOfNextRun(state, Date.now(), tick), {
      run: state.run + 1,
      followUp: undefined,
      spent: 0,
    });
    state.progress = { pages: 0, items: 0, failures: 0 };
    this.#beginPass();
    if (this.rules.hooks?.runStarted) this.ledger.admit(systemRequestOf(RUN_HOOK_QUEUE, 'runStarted'));
    if (this.rules.seeded) this.ledger.admit(systemRequestOf(START_QUEUE, 'start'));
    first?.();
    for (const entry of this.ledger.roots.rows.values()) if (!this.ledger.isTooDeep(entry)) this.ledger.admit(entry);
    this.#readmitFailed(retrying);
    for (const entry of this.ledger.tooDeep.rows.values()) {
      if (this.ledger.isTooDeep(entry)) continue;
      this.ledger.tooDeep.delete(entry.id);
      this.ledger.admit(entry);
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
    const failure = allOrNothing ? 'the job failed' : 'every page failed';
    const reason = failed ? failure : pending > 0 ? 'closespider_pagecount' : 'finished';
    if (this.rules.hooks?.runFinished && !closed) {
      this.#state.closedPass = pass;
      this.ledger.admit(systemRequestOf(RUN_HOOK_QUEUE, 'runFinished', { reason }));
      // It is not queued if it has failed in this pass.
      if (this.#state.runHooks) return;
    }
    if (followUp) this.start();
    else this.#end(failed ? 'failed' : 'finished', reason);
  }

  control(command: Command): boolean {
    const state = this.#state;
    if (state.phase === 'cancelled') return command.action === 'cancel';
    const tick = 'idempotencyKey' in command ? command.idempotencyKey : undefined;
    if (tick !== undefined && tick <= (state.tick ?? 0)) return true;
    switch (command.action) {
      case 'start':
        if (state.phase === 'running' || (!this.rules.seeded && state.phase === 'waiting')) return false;
        if (command.fresh) this.ledger.forgetPages();
        this.start({ tick });
        break;
      case 'retry':
        if (state.run > 0) this.#retry();
        // All that has been pushed so far was refused.
        else if (this.ledger.failed.rows.size) this.start({ retrying: true });
        else return false;
        break;
      case 'pause':
        state.paused = command.reason ?? 'paused';
        break;
      case 'resume':
        state.paused = undefined;
        break;
      case 'cancel':
        state.paused = undefined;
        this.#end('cancelled', 'cancelled');
        break;
      case 'abort':
        this.#end('failed', command.reason);
    }
    state.tick = tick ?? state.tick;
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
    for (const [id, failure] of this.ledger.failed.rows) {
      if (failure.pass === this.#state.pass) continue;
      if (failure.keptUntil) this.#sweepReject(id, failure, retrying);
      if (!failure.entry || (failure.lasting && !retrying)) continue;
      this.ledger.failed.delete(id);
      this.ledger.admit(failure.entry);
    }
  }

  #sweepReject(id: string, { keptUntil, retry }: StoredFailure, retrying: boolean): void {
    const fresh = this.#state.freshRun === this.#state.run;
    const retried = retrying || (fresh && keptUntil === 'retry');
    if (retried || fresh || keptUntil === 'run') this.ledger.failed.delete(id);
    if (retried && retry) this.ledger.admit(retry);
  }

  #admitRevisits(): void {
    const { revisits } = this.ledger;
    const { horizon = 0 } = this.#state;
    const ripe = [...revisits.rows.values()].filter(({ due }) => due <= horizon);
    for (const { entry } of ripe.sort(byTime)) {
      revisits.delete(entry.id);
      this.ledger.admit(entry);
    }
  }

  #end(phase: RunState['phase'], reason: string): void {
    Object.assign(this.#state, { phase, reason, finishedAt: Date.now() });
  }
}
