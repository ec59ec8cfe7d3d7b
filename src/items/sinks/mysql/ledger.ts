import { quoted } from './address.js';
import { hashOf } from './columns.js';
import { DUPLICATE, errnoOf, LEDGER, NO_TABLE } from './errors.js';
import type { SqlSession } from './pool.js';

/** A batch comes again as soon as a worker is running, so this is how long the whole cluster may be stopped. */
export const KEEP_DAYS = 30;
const PRUNE_ROWS = 10_000;

interface Target {
  database: string;
  name: string;
}

const ledgerOf = (database: string): string => `${quoted(database)}.${LEDGER}`;
/** Two sinks may put one item in two tables of a database. */
const tagOf = ({ name }: Target): number => Number.parseInt(hashOf(name).slice(0, 13), 16);

/** Asks first, so that a user who may not create tables can use a ledger that was made for them. */
export async function createLedger(session: SqlSession, database: string): Promise<void> {
  await session.query(`SELECT 1 FROM ${ledgerOf(database)} LIMIT 0`).catch((error) => {
    if (errnoOf(error) !== NO_TABLE) throw error;
    return session.query(
      `CREATE TABLE IF NOT EXISTS ${ledgerOf(database)} (target BIGINT, item BIGINT,
       written DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP, PRIMARY KEY (target, item), KEY (written)) ENGINE=InnoDB`,
    );
  });
}

/**
 * Records ids in the open transaction, or returns false if any is there already. If another transaction is recording
 * one of them, this waits for it.
 */
export async function record(session: SqlSession, table: Target, ids: bigint[]): Promise<boolean> {
  const tag = tagOf(table);
  try {
    await session.query(
      `INSERT INTO ${ledgerOf(table.database)} (target, item) VALUES ${ids.map((id) => `(${tag},${id})`)}`,
    );
    return true;
  } catch (error) {
    if (errnoOf(error) === DUPLICATE) return false;
    throw error;
  }
}

export async function recorded(session: SqlSession, table: Target, ids: bigint[]): Promise<Set<bigint>> {
  const rows = await session.query(
    `SELECT CAST(item AS CHAR) AS id FROM ${ledgerOf(table.database)} WHERE target = ${tagOf(table)} AND item IN (${ids})`,
  );
  return new Set(rows.map(({ id }) => BigInt(id)));
}

/** Deletes expired ids: more than a batch adds, and few enough to be quick. */
export async function prune(session: SqlSession, database: string): Promise<void> {
  const expired = `FROM ${ledgerOf(database)} WHERE written < NOW() - INTERVAL ${KEEP_DAYS} DAY`;
  // A read takes no locks, and usually finds nothing.
  if (!(await session.query(`SELECT 1 ${expired} LIMIT 1`)).length) return;
  await session.query(`DELETE ${expired} ORDER BY written LIMIT ${PRUNE_ROWS}`);
}
