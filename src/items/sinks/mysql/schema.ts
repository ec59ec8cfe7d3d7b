import { quoted } from './address.js';
import {
  type Column,
  type ColumnMeta,
  commentOf,
  hashOf,
  ID_COLUMN,
  KEY_COLUMN,
  metaOf,
  planColumns,
} from './columns.js';
import { errnoOf, isDenial, LEDGER, NO_DATABASE, NO_TABLE, UnsuitableTable } from './errors.js';
import { createLedger } from './ledger.js';
import type { SqlSession } from './pool.js';
import { SQL_TYPES, type Value, type ValueKind } from './values.js';

/** Widening a column copies the table. */
const ALTER_MS = 30 * 60_000;
const LOCK_SECONDS = 30;
/** What Linux allows, less an extension. */
const MAX_FILE_NAME_BYTES = 251;

export interface Table {
  database: string;
  name: string;
  /** Empty for none. */
  key: readonly string[];
  /** An upsert sets this field only where the row has no value for it. */
  keptField?: string;
}

export interface TableLayout {
  columns: Column[];
  /** Whether rows are told apart by the hash in the key column, rather than by an index of the user's. */
  hashedKey: boolean;
}

export const pathOf = ({ database, name }: Table): string => `${quoted(database)}.${quoted(name)}`;

const ownMeta = (field: string, hash: string): ColumnMeta => ({ kind: 'text', hash, field });
const keyMeta = ({ key }: Table): ColumnMeta => ownMeta(KEY_COLUMN, `key ${hashOf(JSON.stringify(key)).slice(0, 12)}`);

export const isMissing = (error: unknown): boolean => [NO_DATABASE, NO_TABLE].includes(errnoOf(error));

/** Reads a table's layout, and throws if items can't go there exactly once. */
export async function readLayout(session: SqlSession, table: Table): Promise<TableLayout> {
  const path = pathOf(table);
  if (table.name === LEDGER) throw new UnsuitableTable(`${path} is the sink's own ledger; name another table`);
  const described = await session.query(`SHOW FULL COLUMNS FROM ${path}`);
  const columns = described.map((row) => ({ name: row.Field, type: String(row.Type), meta: metaOf(row.Comment) }));
  const [storage] = await session.query(
    `SELECT engine AS name FROM information_schema.tables JOIN information_schema.engines USING (engine)
     WHERE table_schema = ${session.literal(table.database)} AND table_name = ${session.literal(table.name)}
     AND transactions = 'NO'`,
  );
  if (storage) {
    throw new UnsuitableTable(
      `${path} uses ${storage.name}, which has no transactions; run ALTER TABLE ${path} ENGINE=InnoDB`,
    );
  }
  const { hash } = keyMeta(table);
  const hashedKey = columns.some(({ meta }) => meta?.hash === hash);
  if (table.key.length && !hashedKey && !(await hasUniqueIndex(session, table))) {
    const key = table.key.map(quoted).join(', ');
    throw new UnsuitableTable(`${path} has no unique index on exactly the key (${key}); add one, or use a new table`);
  }
  return { columns, hashedKey };
}

/**
 * A lower bound on the size of a table's file name. A character with no case takes five bytes, and a letter one to
 * five.
 */
function fileNameBytes(name: string): number {
  return name.length + 4 * (name.match(/\p{Lo}/gu)?.length ?? 0);
}

/** Throws if the table is unsuitable, or is missing and this login may not make it. It changes nothing. */
export async function checkTable(session: SqlSession, table: Table): Promise<void> {
  try {
    await readLayout(session, table);
  } catch (error) {
    if (!isMissing(error)) throw error;
    if (fileNameBytes(table.name) > MAX_FILE_NAME_BYTES) {
      throw new UnsuitableTable(`${pathOf(table)} is too long for the name of the table's file; shorten it`);
    }
    // Preparing a statement checks its privileges and does not run it.
    const creation = `CREATE TABLE ${pathOf(table)} (${ID_COLUMN} BIGINT PRIMARY KEY)`;
    await session.query(`PREPARE creation FROM ${session.literal(creation)}`).catch((cause) => {
      if (isDenial(cause)) throw cause;
    });
  }
}

/** Throws if this login may use nothing in the database. */
export async function checkDatabase(session: SqlSession, database: string): Promise<void> {
  await session.query(`SHOW TABLES FROM ${quoted(database)} LIKE ''`).catch((error) => {
    if (!isMissing(error)) throw error;
  });
}

async function hasUniqueIndex(session: SqlSession, table: Table): Promise<boolean> {
  const parts = await session.query(`SHOW INDEX FROM ${pathOf(table)} WHERE Non_unique = 0`);
  const wanted = table.key.map((field) => field.toLowerCase());
  return parts.some(({ Key_name }) => {
    const index = parts.filter((part) => part.Key_name === Key_name);
    return index.length === wanted.length && index.every((part) => wanted.includes(part.Column_name?.toLowerCase()));
  });
}

/** Makes or alters the table to hold these items. Workers take turns, or one could undo another's widening. */
export async function migrate(session: SqlSession, table: Table, items: Map<string, Value>[]): Promise<void> {
  const lock = `'crawl-cluster:${hashOf(pathOf(table).toLowerCase()).slice(0, 32)}'`;
  const [turn] = await session.query(`SELECT GET_LOCK(${lock}, ${LOCK_SECONDS}) AS held`);
  if (Number(turn?.held) !== 1) throw new Error(`another worker is still altering ${pathOf(table)}`);
  try {
    const layout = await readLayout(session, table).catch((error) => {
      if (!isMissing(error)) throw error;
    });
    await (layout ? alter(session, table, layout, items) : create(session, table, items));
    await createLedger(session, table.database);
  } finally {
    await session.query(`DO RELEASE_LOCK(${lock})`);
  }
}

function definition(session: SqlSession, { name, meta }: Required<Column>): string {
  return `${quoted(name)} ${SQL_TYPES[meta.kind]} COMMENT ${session.literal(commentOf(meta))}`;
}

async function create(session: SqlSession, table: Table, items: Map<string, Value>[]): Promise<void> {
  const comment = (meta: ColumnMeta) => `COMMENT ${session.literal(commentOf(meta))}`;
  const columns = [
    `${ID_COLUMN} BIGINT AUTO_INCREMENT PRIMARY KEY ${comment(ownMeta(ID_COLUMN, 'id'))}`,
    ...planColumns([], items).added.map((column) => definition(session, column)),
    // An index on the fields themselves would limit their length, and ignore trailing spaces.
    ...(table.key.length ? [`${KEY_COLUMN} BINARY(32) UNIQUE ${comment(keyMeta(table))}`] : []),
  ];
  const statement = `CREATE TABLE ${pathOf(table)} (${columns}) ENGINE=InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin`;
  // The database is made only when it is missing, as that takes a privilege of its own.
  await session.query(statement).catch(async (error) => {
    if (errnoOf(error) !== NO_DATABASE) throw error;
    await session.query(`CREATE DATABASE IF NOT EXISTS ${quoted(table.database)} CHARACTER SET utf8mb4`);
    await session.query(statement);
  });
}

/** Each is safe to repeat. */
const RESPELL: Partial<Record<ValueKind, (column: string) => string>> = {
  boolean: (column) => `${column} = IF(${column} = '1', 'true', 'false') WHERE ${column} IN ('0', '1')`,
  time: (column) => `${column} = CONCAT(REPLACE(${column}, ' ', 'T'), 'Z') WHERE ${column} NOT LIKE '%Z'`,
};

async function alter(
  session: SqlSession,
  table: Table,
  layout: TableLayout,
  items: Map<string, Value>[],
): Promise<void> {
  const run = (sql: string) => session.query(sql, ALTER_MS);
  const path = pathOf(table);
  const { added, changed } = planColumns(layout.columns, items);
  const clauses = [
    ...added.map((column) => `ADD ${definition(session, column)}`),
    ...changed.map((column) => `MODIFY ${definition(session, column)}`),
  ];
  if (clauses.length) await run(`ALTER TABLE ${path} ${clauses}`);
  // Nobody writes to a column while its comment has `was`, so after a crash here the next writer finishes the work.
  for (const column of changed) {
    const { was, ...meta } = column.meta;
    const respell = was && RESPELL[was];
    if (!respell) continue;
    await run(`UPDATE ${path} SET ${respell(quoted(column.name))}`);
    await run(`ALTER TABLE ${path} MODIFY ${definition(session, { ...column, meta })}`);
  }
}
