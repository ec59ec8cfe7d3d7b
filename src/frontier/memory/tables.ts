/** A value of undefined deletes the key. */
export type Change = [table: string, key: string, value?: unknown];

/** A map that reports its changes. */
export class Table<Value> {
  readonly rows = new Map<string, Value>();

  constructor(private readonly changed: (key: string, value?: Value) => void) {}

  get(key: string): Value | undefined {
    return this.rows.get(key);
  }

  has(key: string): boolean {
    return this.rows.has(key);
  }

  set(key: string, value: Value): void {
    this.rows.set(key, value);
    this.changed(key, value);
  }

  delete(key: string): void {
    if (this.rows.delete(key)) this.changed(key);
  }

  clear(): void {
    for (const key of this.rows.keys()) this.delete(key);
  }
}

/** All that the memory frontier must remember. Its changes can be saved, one atomic step at a time. */
export class Tables {
  readonly #tables = new Map<string, Table<unknown>>();
  readonly #changes: Change[] = [];

  constructor(private readonly save?: (step: Change[]) => void) {}

  table<Value>(name: string): Table<Value> {
    let table = this.#tables.get(name);
    if (!table) {
      table = new Table((key, value) => {
        if (this.save) this.#changes.push(value === undefined ? [name, key] : [name, key, value]);
      });
      this.#tables.set(name, table);
    }
    return table as Table<Value>;
  }

  endStep(): void {
    if (this.#changes.length) this.save?.(this.#changes.splice(0));
  }

  restore([name, key, value]: Change): void {
    const { rows } = this.table(name);
    if (value === undefined) rows.delete(key);
    else rows.set(key, value);
  }

  *snapshot(): Iterable<Change> {
    for (const [name, table] of this.#tables) for (const [key, value] of table.rows) yield [name, key, value];
  }
}
