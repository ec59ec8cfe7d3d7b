import { type Command, type Rules, START_QUEUE } from '../frontier.js';
import type { RunState } from '../run-state.js';
import type { Ledger } from './ledger.js';

/** Starts and ends runs. It is the model for `lua/include/runs.lua` and `lua/control.lua`. */
export class Runs {
  readonly #state: RunState;

  constructor(
    private readonly ledger: Ledger,
    private readonly rules: Rules,
  ) {
    this.#state = ledger.state;
  }

  get outOfPages(): boolean {
    return this.#state.spent >= (this.rules.maxPages ?? Number.POSITIVE_INFINITY);
  }

  /** `first` adds what goes ahead of all that the earlier runs left. */
  start(first?: () => void): void {
    const state = this.#state;
    this.ledger.filters.run.clear();
    Object.assign(state, { run: state.run + 1, startedAt: Date.now(), followUp: undefined, spent: 0 });
    state.progress = { pages: 0, items: 0, failures: 0 };
    this.#beginPass();
    if (this.rules.seeded) {
      const job = { id: 'start', queue: START_QUEUE, host: '', priority: 0, depth: 0, data: '{}' };
      this.ledger.admit({ ...job, filter: 'none', origin: 'link' });
    }
    first?.();
    for (const entry of this.ledger.roots.rows.values()) if (!this.ledger.isTooDeep(entry)) this.ledger.admit(entry);
    this.#readmitFailed(false);
    for (const entry of this.ledger.tooDeep.rows.values()) {
      if (this.ledger.isTooDeep(entry)) continue;
      this.ledger.tooDeep.delete(entry.id);
      this.ledger.admit(entry);
    }
  }

  endIfIdle(): void {
    const { phase, leased, pending, followUp, progress } = this.#state;
    if (phase !== 'running' || leased > 0 || (pending > 0 && !this.outOfPages)) return;
    if (followUp) this.start();
    else if (progress.pages === 0 && progress.failures > 0) this.#end('failed', 'every page failed');
    else this.#end('finished', pending > 0 ? 'closespider_pagecount' : 'finished');
  }

  control(command: Command): boolean {
    const state = this.#state;
    if (state.phase === 'cancelled') return command.action === 'cancel';
    switch (command.action) {
      case 'start':
        if (state.phase === 'running' || (!this.rules.seeded && state.phase === 'waiting')) return false;
        if (command.fresh) this.ledger.filters.task.clear();
        this.start();
        break;
      case 'retry':
        if (state.run === 0) return false;
        state.spent = Math.max(0, state.spent - state.progress.failures);
        state.progress.failures = 0;
        this.#beginPass();
        this.#readmitFailed(true);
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
    this.endIfIdle();
    return true;
  }

  #beginPass(): void {
    Object.assign(this.#state, { phase: 'running', reason: undefined, finishedAt: undefined });
    this.#state.pass++;
  }

  #readmitFailed(lastingToo: boolean): void {
    for (const [id, { entry, lasting }] of this.ledger.failed.rows) {
      if (!entry || (lasting && !lastingToo)) continue;
      this.ledger.failed.delete(id);
      this.ledger.admit(entry);
    }
  }

  #end(phase: RunState['phase'], reason: string): void {
    Object.assign(this.#state, { phase, reason, finishedAt: Date.now() });
  }
}
