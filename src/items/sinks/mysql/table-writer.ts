import { setImmediate } from 'node:timers/promises';
import type { SinkItem } from '../../../spider/sink.js';
import { messageOf } from '../../../util/errors.js';
import { blamesRow, DEADLOCK, errnoOf, TABLE_CHANGED } from './errors.js';
import { insertsOf } from './inserts.js';
import { prune, record, recorded } from './ledger.js';
import type { SqlSession } from './pool.js';
import { isMissing, migrate, pathOf, readLayout, type Table, type TableLayout } from './schema.js';
import { type Value, valuesOf } from './values.js';

const MAX_TRANSACTION_CHARS = 4 * 2 ** 20;
const MAX_ATTEMPTS = 20;
const PRUNE_EVERY_ROWS = 5000;

interface Row {
  item: SinkItem;
  id: bigint;
  values?: Map<string, Value>;
}

function fieldsOf(row: Row): Map<string, Value> {
  row.values ??= valuesOf(row.item.json);
  return row.values;
}

function settled<Result>(outcome: PromiseSettledResult<Result>): Result {
  if (outcome.status === 'rejected') throw outcome.reason;
  return outcome.value;
}

/** Writes items to one table, each exactly once. */
export class TableWriter {
  readonly #table: Table;
  #known: { definition: string; layout: TableLayout } | undefined;
  #rowsToPrune = 0;

  constructor(table: Table) {
    this.#table = table;
  }

  /** Calls `settle` for each item once it is stored or rejected, or is found to have been stored earlier. */
  async write(session: SqlSession, items: SinkItem[], settle: (item: SinkItem, cause?: string) => void): Promise<void> {
    const distinct = new Map(items.map((item) => [item.id, item]));
    const rows = [...distinct.values()].map((item) => ({ item, id: BigInt(item.id) }));
    // Halving finds the rows that MySQL refuses, and keeps the order of the rest.
    const store = async (part: Row[]): Promise<void> => {
      if (part.length === 1 || part.reduce((sum, { item }) => sum + item.json.length, 0) <= MAX_TRANSACTION_CHARS) {
        try {
          await this.#store(session, part);
          for (const { item } of part) settle(item);
          return;
        } catch (error) {
          if (!blamesRow(error)) throw error;
          if (part.length === 1) return settle((part[0] as Row).item, messageOf(error));
        }
      }
      await store(part.slice(0, part.length >> 1));
      await store(part.slice(part.length >> 1));
    };
    await store(rows);
  }

  async #store(session: SqlSession, all: Row[]): Promise<void> {
    let rows = all;
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const outcome = await this.#transact(session, rows);
      if (outcome === 'stored') return;
      if (outcome === 'needs-migration') await migrate(session, this.#table, rows.map(fieldsOf));
      if (outcome === 'repeated') {
        const done = await recorded(
          session,
          this.#table,
          rows.map(({ id }) => id),
        );
        rows = rows.filter(({ id }) => !done.has(id));
        if (!rows.length) return;
      }
    }
    throw new Error(`other writers to ${pathOf(this.#table)} got in the way ${MAX_ATTEMPTS} times`);
  }

  async #transact(session: SqlSession, rows: Row[]): Promise<'stored' | 'needs-migration' | 'repeated' | 'collided'> {
    let stored = false;
    try {
      await session.query('BEGIN');
      const layout = await this.#layout(session);
      const ids = rows.map(({ id }) => id);
      // The statements are built while the server records the ids.
      const [fresh, built] = await Promise.allSettled([
        record(session, this.#table, ids),
        setImmediate().then(() => insertsOf(session, this.#table, layout, rows.map(fieldsOf))),
      ]);
      if (!settled(fresh)) return 'repeated';
      const statements = settled(built);
      if (!statements) return 'needs-migration';
      for (const sql of statements) await session.query(sql);
      await session.query('COMMIT');
      stored = true;
      await this.#prune(session, rows.length);
      return 'stored';
    } catch (error) {
      if (isMissing(error)) return 'needs-migration';
      if ([DEADLOCK, TABLE_CHANGED].includes(errnoOf(error))) return 'collided';
      throw error;
    } finally {
      if (!stored) await session.query('ROLLBACK');
    }
  }

  async #layout(session: SqlSession): Promise<TableLayout> {
    const path = pathOf(this.#table);
    // Touching the table keeps anyone from altering it until the transaction ends, so what is read here stays true.
    await session.query(`SELECT 1 FROM ${path} LIMIT 0`);
    const shown = await session.query(`SHOW CREATE TABLE ${path}`);
    const definition = JSON.stringify(shown).replace(/ AUTO_INCREMENT=\d+/, '');
    if (this.#known?.definition === definition) return this.#known.layout;
    const layout = await readLayout(session, this.#table);
    this.#known = { definition, layout };
    return layout;
  }

  async #prune(session: SqlSession, written: number): Promise<void> {
    this.#rowsToPrune -= written;
    if (this.#rowsToPrune > 0) return;
    this.#rowsToPrune = PRUNE_EVERY_ROWS;
    await prune(session, this.#table.database);
  }
}
