import type { Entry } from '../../store/entry.js';
import { type Known, parseLoss } from '../../store/stage/change-tracker.js';
import { type Decision, runGroup } from '../../store/stage/held-items.js';
import type { KeyedItem, KeyedItems } from '../../store/stage/keyed-items.js';
import type { StageInput } from '../../store/stage/stage-input.js';
import { StageStep, type Yield } from '../../store/stage/stage-step.js';
import type { FrontierRules } from '../frontier.js';
import { STAT } from '../messages.js';
import { HeldOutputs } from './held-outputs.js';
import { MemoryChangeLog } from './memory-change-log.js';
import type { MemoryItemOutbox, OutboxOwner } from './memory-item-outbox.js';
import type { Tables } from './tables.js';

interface StageOwner extends OutboxOwner {
  items: MemoryItemOutbox;
  admit(entry: Entry): void;
  awaitsFetch(id: string): boolean;
}

/** Runs the item stage within the frontier's own atomic steps, so it has no inbox and is never behind. */
export class MemoryStage implements KeyedItems {
  readonly changes: MemoryChangeLog;
  readonly tables;
  readonly held: HeldOutputs;

  constructor(
    tables: Tables,
    private readonly owner: StageOwner,
    private readonly rules: FrontierRules,
  ) {
    this.changes = new MemoryChangeLog(tables);
    this.tables = {
      itemKeys: tables.table<string>('item-keys'),
      known: tables.table<Known>('known'),
      pageItems: tables.table<string[]>('page-items'),
      lost: tables.table<boolean>('lost'),
      heldPages: tables.table<{ run: number; entry: Entry }>('held-pages'),
    };
    this.held = new HeldOutputs(tables, owner.state);
  }

  async *keys(): AsyncIterable<string[]> {
    yield [...this.tables.itemKeys.keys(), ...this.tables.known.keys()];
  }

  async get(keys: string[]): Promise<KeyedItem[]> {
    return keys.map((key) => ({ content: this.tables.itemKeys.get(key), known: this.tables.known.get(key) }));
  }

  take(input: StageInput): Yield {
    return this.#step((step) => step.take(input));
  }

  /** Stores the run's held items, then removes those that no page gives any more. */
  accept(listsComplete: boolean): void {
    this.decide('release', runGroup(this.owner.state.run));
    if (!this.rules.changes) return;
    this.#step((step) => {
      for (const row of this.tables.lost) {
        const loss = parseLoss(...row);
        step.remove(loss, { listsComplete, awaitsFetch: this.owner.awaitsFetch(loss.page) });
      }
    });
  }

  decide(decision: Decision, group: string, olderThanMs?: number): void {
    const outputs = this.held.takeGroup(group, olderThanMs);
    if (decision === 'withdraw') return;
    this.#step((step) => {
      for (const output of outputs) step.release(output);
    });
  }

  releaseAll(): void {
    this.#step((step) => {
      for (const output of this.held.takeAll()) step.store(output);
    });
  }

  #step<Result>(work: (step: StageStep) => Result): Result {
    const { owner } = this;
    const { state } = owner;
    const at = Date.now();
    const step = new StageStep(this.tables, this.rules, state, at);
    const result = work(step);
    const { outbox, stored, duplicates, hookRequests, changes, held } = step.effects;
    for (const item of outbox) owner.items.append({ ...item, run: state.run });
    state.progress.items += stored;
    if (stored) owner.count(STAT.item, stored);
    if (duplicates) owner.count(STAT.duplicateItem, duplicates);
    for (const request of hookRequests) owner.admit(request);
    for (const { kind, json } of changes) {
      this.changes.append({ run: state.run, at, json });
      state.changes ??= { added: 0, changed: 0, removed: 0 };
      state.changes[kind]++;
    }
    for (const change of held) {
      if ('add' in change) this.held.add(change.add);
      else this.held.drop(change.drop.pageId, change.drop.beforeRun);
    }
    return result;
  }
}
