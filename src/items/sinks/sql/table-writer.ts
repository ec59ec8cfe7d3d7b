import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import type { SinkItem } from '../../../spider/sink.js';
import { readMessage } from '../../../util/errors.js';
import { planColumns } from './columns.js';
import type { Dialect } from './dialect.js';
import { BadRow } from './errors.js';
import { Ledger } from './ledger.js';
import { refuseLosses, shortened } from './losses.js';
import { serialiseKey } from './rows.js';
import type { SqlSession, Statement } from './session.js';
import { quotePath, type Table, type TableStructure } from './table.js';
import { parseValues, type Values } from './values.js';

const MAX_TRANSACTION_CHARS = 4 * 2 ** 20;
/** The most rows in one statement. Shorter statements cost the server more for each row. */
const ROWS_AT_ONCE = 500;
const MAX_ATTEMPTS = 20;
const PRUNE_EVERY_ROWS = 5000;
/** A table that must change and is in use is left to its other clients for this long, between tries. */
const LOCK_PAUSE_MS = 2000;
const LOCK_TRIES = 4;

interface Row {
  item: SinkItem;
  id: bigint;
  values?: Values;
}

/** Writes items to one table, each exactly once. */
export class TableWriter {
  readonly #ledger: Ledger;
  #known: { definition: string; structure: TableStructure } | undefined;
  #rowsToPrune = 0;

  constructor(
    private readonly dialect: Dialect,
    readonly table: Table,
  ) {
    this.#ledger = new Ledger(dialect, table);
  }

  /** Calls `settle` for each item once it is stored or rejected, or is found to have been stored earlier. */
  async write(session: SqlSession, items: SinkItem[], settle: (item: SinkItem, cause?: string) => void): Promise<void> {
    const distinct = new Map(items.map((item) => [item.id, item]));
    const rows = [...distinct.values()].map((item) => ({ item, id: BigInt(item.id) }));
    // Halving finds the rows that the server refuses, and keeps the order of the rest.
    const store = async (part: Row[]): Promise<void> => {
      if (part.length === 1 || part.reduce((sum, { item }) => sum + item.json.length, 0) <= MAX_TRANSACTION_CHARS) {
        try {
          await this.#store(session, part);
          for (const { item } of part) settle(item);
          return;
        } catch (error) {
          if (!(error instanceof BadRow || this.dialect.errors.blamesRow(error))) throw error;
          if (part.length === 1) return settle((part[0] as Row).item, this.#cause(error, part));
        }
      }
      await store(part.slice(0, part.length >> 1));
      await store(part.slice(part.length >> 1));
    };
    await store(rows);
  }

  async #store(session: SqlSession, all: Row[]): Promise<void> {
    const { dialect, table } = this;
    let rows = all;
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const outcome = await this.#transact(session, rows);
      if (outcome === 'stored') return this.#prune(session, rows.length);
      if (outcome === 'needs-migration') await this.#migrate(session, rows);
      if (outcome === 'repeated') rows = await this.#ledger.notRecorded(session, rows);
      if (!rows.length) return;
    }
    throw new Error(`other writers to ${quotePath(dialect.naming, table)} got in the way ${MAX_ATTEMPTS} times`);
  }

  async #migrate(session: SqlSession, rows: Row[]): Promise<void> {
    const { dialect, table } = this;
    for (let tries = 1; ; tries++) {
      try {
        return await dialect.migrate(session, table, this.#parseRows(rows));
      } catch (error) {
        if (!dialect.errors.isLockTimeout(error)) throw error;
      }
      if (tries === LOCK_TRIES) break;
      await sleep(LOCK_PAUSE_MS);
    }
    throw new Error(
      `${quotePath(dialect.naming, table)} needs a new or wider column, and gets it once the backup or the long ` +
        'transaction that is using it has ended',
    );
  }

  #cause(error: unknown, rows: Row[]): string {
    if (!this.dialect.errors.isKeyClash(error)) return readMessage(error);
    const key = this.#parseRows(rows).map((values) => shortened(serialiseKey(this.table, values)));
    return (
      `the key ${key} would overwrite a row with another key, since a unique index takes the two for one; make the ` +
      "key's index tell case, accents and spaces apart, or drop the other index that they share"
    );
  }

  async #transact(session: SqlSession, rows: Row[]): Promise<'stored' | 'needs-migration' | 'repeated' | 'collided'> {
    const { errors } = this.dialect;
    let stored = false;
    try {
      const structure = await this.#begin(session);
      const parts = this.#buildAhead(session, structure, rows);
      if (!(await this.#ledger.record(session, rows))) return 'repeated';
      for (const part of parts) {
        const statements = await part;
        if (!statements) return 'needs-migration';
        for (const statement of statements) await session.query(statement);
      }
      await session.query('COMMIT');
      stored = true;
      return 'stored';
    } catch (error) {
      if (errors.isMissing(error)) return 'needs-migration';
      if (errors.isCollision(error)) return 'collided';
      throw error;
    } finally {
      if (!stored) await session.query('ROLLBACK');
    }
  }

  async #begin(session: SqlSession): Promise<TableStructure> {
    const { dialect, table } = this;
    const definition = await dialect.begin(session, table);
    if (this.#known?.definition !== definition)
      this.#known = { definition, structure: await dialect.readStructure(session, table) };
    return this.#known.structure;
  }

  /** Builds one part after another while the server is busy, with a pause after each to hear from it. */
  #buildAhead(session: SqlSession, structure: TableStructure, rows: Row[]): Promise<Statement[] | undefined>[] {
    const parts: Promise<Statement[] | undefined>[] = [];
    for (let start = 0; start < rows.length; start += ROWS_AT_ONCE) {
      const part = Promise.resolve(parts.at(-1))
        .then(() => setImmediate())
        .then(() => this.#buildInserts(session, structure, rows.slice(start, start + ROWS_AT_ONCE)));
      // The transaction may end before it asks for this part.
      part.catch(() => {});
      parts.push(part);
    }
    return parts;
  }

  /** The statements that store these rows, or nothing if the table must change first. */
  #buildInserts(session: SqlSession, structure: TableStructure, rows: Row[]): Statement[] | undefined {
    const { dialect, table } = this;
    const items = this.#parseRows(rows);
    const { byField, added, changed } = planColumns(dialect.naming, structure.columns, items);
    if (added.length || changed.length) return undefined;
    const insertion = { table, structure, byField, items };
    refuseLosses(insertion, dialect.lossCheckFor);
    return dialect.buildInserts(session, insertion);
  }

  #parseRows(rows: Row[]): Values[] {
    return rows.map((row) => {
      row.values ??= parseValues(row.item.json, this.dialect.fitsJson);
      return row.values;
    });
  }

  async #prune(session: SqlSession, written: number): Promise<void> {
    this.#rowsToPrune -= written;
    if (this.#rowsToPrune > 0) return;
    this.#rowsToPrune = PRUNE_EVERY_ROWS;
    await this.#ledger.prune(session);
  }
}
