import { type HeldItem, type HeldOutput, listItems, runGroup } from '../../store/stage/held-items.js';
import { getOrCreate } from '../../util/maps.js';
import type { RunState } from '../run-state.js';
import type { Table, Tables } from './tables.js';

/** `at` is when it was added. */
type Row = HeldOutput & { at: number };

/** The keys of rows, oldest first, by a name that they share. */
class Index extends Map<string, Set<string>> {
  add(name: string, key: string): void {
    getOrCreate(this, name, () => new Set()).add(key);
  }

  remove(name: string, key: string): void {
    if (this.get(name)?.delete(key) && !this.get(name)?.size) this.delete(name);
  }
}

/** Stores what is held, and keeps the state's count of it. `lua/include/held.lua` is its twin. */
export class HeldOutputs {
  /** By a serial number. */
  readonly #rows: Table<Row>;
  readonly #byGroup = new Index();
  readonly #byPage = new Index();
  #serial = 0;
  #items = 0;

  constructor(
    tables: Tables,
    private readonly state: RunState,
  ) {
    this.#rows = tables.table('held');
    for (const [key, row] of this.#rows) {
      this.#serial = Number(key) + 1;
      if (row.group === undefined) this.#rows.set(key, upgrade(row, state.run));
      this.#index(key, this.#rows.get(key) as Row);
    }
    this.#report();
  }

  groups(): string[] {
    return [...this.#byGroup.keys()];
  }

  read(): HeldItem[][] {
    return Array.from(this.#rows, (row) => listItems(...row)).filter((items) => items.length);
  }

  add(output: HeldOutput): void {
    const [key, row] = [String(this.#serial++), { ...output, at: Date.now() }];
    this.#rows.set(key, row);
    this.#index(key, row);
    this.#report();
  }

  drop(pageId: string, beforeRun: number): void {
    const keys = this.#byPage.get(pageId);
    if (keys) this.#take(keys, ({ run }) => run < beforeRun);
  }

  takeGroup(group: string, olderThanMs?: number): HeldOutput[] {
    const isOldEnough = ({ at }: Row): boolean => !olderThanMs || at <= Date.now() - olderThanMs;
    return this.#take(this.#byGroup.get(group) ?? [], isOldEnough);
  }

  takeAll(): HeldOutput[] {
    return this.#take(this.#rows.keys(), () => true);
  }

  #take(keys: Iterable<string>, isWanted: (row: Row) => boolean): HeldOutput[] {
    const taken: Row[] = [];
    for (const key of keys) {
      const row = this.#rows.get(key) as Row;
      if (!isWanted(row)) continue;
      this.#rows.delete(key);
      this.#byGroup.remove(row.group, key);
      if (row.pageId) this.#byPage.remove(row.pageId, key);
      this.#items -= row.items?.length ?? 0;
      taken.push(row);
    }
    this.#report();
    return taken;
  }

  #index(key: string, { group, pageId, items = [] }: Row): void {
    this.#byGroup.add(group, key);
    if (pageId) this.#byPage.add(pageId, key);
    this.#items += items.length;
  }

  #report(): void {
    this.state.held = this.#rows.size ? this.#items : undefined;
    this.state.holding = this.#byGroup.has(runGroup(this.state.run)) || undefined;
  }
}

/** Format 1 held only what `checks.hold` had of the latest run. */
function upgrade({ items, page }: Row, run: number): Row {
  return { items, page, group: runGroup(run), run, pageId: page?.id, at: Date.now() };
}
