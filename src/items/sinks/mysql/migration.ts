import { formatComment, ID_COLUMN, KEY_COLUMN, type OwnColumn, planColumns, sha256 } from '../sql/columns.js';
import { ALTER_MS, LOCK_SECONDS, type SqlSession } from '../sql/session.js';
import { describeKey, ID_META, LEDGER, quotePath, type Table, type TableStructure } from '../sql/table.js';
import type { ValueKind, Values } from '../sql/values.js';
import { errorNumber, NO_DATABASE, NO_TABLE, unlessAbsent } from './errors.js';
import { naming } from './naming.js';
import { checkFileName, readStructure } from './schema.js';

const { quoted } = naming;

/** Other clients queue behind an ALTER that waits for its lock. This is the shortest wait that Oracle MySQL allows. */
const ALTER_LOCK_SECONDS = 1;

const SQL_TYPES: Record<ValueKind, string> = {
  empty: 'LONGTEXT CHARACTER SET utf8mb4',
  boolean: 'BOOLEAN',
  integer: 'BIGINT',
  large: 'DECIMAL(65,0)',
  real: 'DOUBLE',
  time: 'DATETIME(3)',
  zoned: 'DATETIME(3)',
  local: 'DATETIME',
  date: 'DATE',
  json: 'JSON',
  text: 'LONGTEXT CHARACTER SET utf8mb4',
};

/** Workers take turns, or one could undo another's widening. */
export async function migrate(session: SqlSession, table: Table, items: Values[]): Promise<void> {
  const lock = `'crawl-cluster:${sha256(quotePath(naming, table).toLowerCase()).slice(0, 32)}'`;
  const [turn] = await session.query(`SELECT GET_LOCK(${lock}, ${LOCK_SECONDS}) AS locked`);
  if (Number(turn?.locked) !== 1) throw new Error(`another worker is still altering ${quotePath(naming, table)}`);
  try {
    const structure = await readStructure(session, table).catch(unlessAbsent);
    await (structure ? alter(session, table, structure, items) : create(session, table, items));
    await createLedger(session, table.schema);
  } finally {
    await session.query(`SET lock_wait_timeout = ${LOCK_SECONDS}`);
    await session.query(`DO RELEASE_LOCK(${lock})`);
  }
}

function comment(session: SqlSession, meta: OwnColumn['meta']): string {
  return `COMMENT ${session.literal(formatComment(meta))}`;
}

function definition(session: SqlSession, { name, meta }: OwnColumn): string {
  return `${quoted(name)} ${SQL_TYPES[meta.kind]} ${comment(session, meta)}`;
}

async function create(session: SqlSession, table: Table, items: Values[]): Promise<void> {
  checkFileName(table);
  const columns = [
    `${ID_COLUMN} BIGINT AUTO_INCREMENT PRIMARY KEY ${comment(session, ID_META)}`,
    ...planColumns(naming, [], items, table.ownFields).added.map((column) => definition(session, column)),
    // An index on the fields themselves would limit their length, and ignore trailing spaces.
    ...(table.key.length ? [`${KEY_COLUMN} BINARY(32) UNIQUE ${comment(session, describeKey(table))}`] : []),
  ];
  const statement = `CREATE TABLE ${quotePath(naming, table)} (${columns}) ENGINE=InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin`;
  // The database is made only when it is missing, as that takes a privilege of its own.
  await session.query(statement).catch(async (error) => {
    if (errorNumber(error) !== NO_DATABASE) throw error;
    await session.query(`CREATE DATABASE IF NOT EXISTS ${quoted(table.schema)} CHARACTER SET utf8mb4`);
    await session.query(statement);
  });
}

/** Each is safe to repeat. */
const RESPELL: Partial<Record<ValueKind, (column: string) => string>> = {
  boolean: (column) => `${column} = IF(${column} = '1', 'true', 'false') WHERE ${column} IN ('0', '1')`,
  time: (column) => `${column} = CONCAT(REPLACE(${column}, ' ', 'T'), 'Z') WHERE ${column} NOT LIKE '%Z'`,
  zoned: (column) =>
    `${column} = CONCAT(REPLACE(REPLACE(${column}, ' ', 'T'), '.000', ''), 'Z') WHERE ${column} NOT LIKE '%Z'`,
  local: (column) => `${column} = REPLACE(${column}, ' ', 'T')`,
  real: respellReal,
};

/** JSON has an exponent, with its sign, from 1e+21 up and below 0.000001. The server has one from 1e15, and far lower. */
function respellReal(column: string): string {
  const fraction = `SUBSTRING_INDEX(${column}, '.', -1)`;
  const digits = `TRIM(LEADING '0' FROM ${fraction})`;
  const small = `CONCAT(IF(${column} LIKE '-%', '-', ''), LEFT(${digits}, 1), IF(LENGTH(${digits}) > 1, '.', ''),
    SUBSTRING(${digits}, 2), 'e-', LENGTH(${fraction}) - LENGTH(${digits}) + 1)`;
  return `${column} = CASE WHEN ${column} NOT LIKE '%e%' THEN ${small}
    WHEN ${column} REGEXP 'e(1[5-9]|20)$' THEN CONCAT(CAST(${column} AS DECIMAL(21)))
    ELSE REPLACE(${column}, 'e', 'e+') END WHERE ${column} REGEXP 'e[0-9]|^-?0[.]000000'`;
}

async function alter(session: SqlSession, table: Table, structure: TableStructure, items: Values[]): Promise<void> {
  const run = (sql: string) => session.query(sql, ALTER_MS);
  const path = quotePath(naming, table);
  const { added, changed } = planColumns(naming, structure.columns, items, table.ownFields);
  const clauses = [
    ...added.map((column) => `ADD ${definition(session, column)}`),
    ...changed.map((column) => `MODIFY ${definition(session, column)}`),
  ];
  await session.query(`SET lock_wait_timeout = ${ALTER_LOCK_SECONDS}`);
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

/** Asks first, so that a user who may not create tables can use a ledger that was made for them. */
async function createLedger(session: SqlSession, schema: string): Promise<void> {
  const path = quotePath(naming, { schema, name: LEDGER });
  await session.query(`SELECT 1 FROM ${path} LIMIT 0`).catch((error) => {
    if (errorNumber(error) !== NO_TABLE) throw error;
    return session.query(
      `CREATE TABLE IF NOT EXISTS ${path} (target BIGINT, item BIGINT,
       written DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP, PRIMARY KEY (target, item), KEY (written)) ENGINE=InnoDB`,
    );
  });
}
