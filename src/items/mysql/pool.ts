import type { Pool, PoolConnection, RowDataPacket } from 'mysql2/promise';
import type { Server } from './address.js';
import { errnoOf } from './errors.js';

const CONNECT_MS = 10_000;
const ACQUIRE_MS = 30_000;
const QUERY_MS = 60_000;
const IDLE_MS = 30_000;
const CONNECTIONS = 4;
const PACKET_OVERHEAD = 16;

// Strict mode turns truncation into an error. This mode also leaves backslash escapes on, which quoting relies on.
// `wait_timeout` frees the locks of a worker that froze in mid-transaction.
const SESSION_SETTINGS = `SET NAMES utf8mb4, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', time_zone = '+00:00',
  autocommit = 1, lock_wait_timeout = 30, innodb_lock_wait_timeout = 30, wait_timeout = 120`;

export interface Session {
  query<Result = RowDataPacket[]>(sql: string, timeoutMs?: number): Promise<Result>;
  literal(text: string): string;
  maxStatementBytes: number;
}

/** Shared by every sink and task of the process, as the server's limit on connections is. */
const pools = new Map<string, { pool: Pool; holders: Set<object> }>();

/** The connections that have their settings, with the longest statement that each takes. */
const prepared = new WeakMap<object, number>();

/** One sink's share of the pools. A pool closes when the last sink that used it has closed. */
export class Connections {
  async use<Result>(server: Server, work: (session: Session) => Promise<Result>): Promise<Result> {
    // mysql2 is CommonJS, which in the bundled command line has no export but its default.
    const { default: driver } = await import('mysql2/promise');
    const id = JSON.stringify(server);
    const { options, ...login } = server;
    const shared = pools.get(id) ?? {
      holders: new Set(),
      pool: driver.createPool({
        uri: `mysql://host/${options}`,
        ...login,
        connectTimeout: CONNECT_MS,
        connectionLimit: CONNECTIONS,
        // mysql2 ends idle connections only when this is below the limit.
        maxIdle: CONNECTIONS - 1,
        idleTimeout: IDLE_MS,
        resetOnRelease: false,
        flags: ['-LOCAL_FILES'],
      }),
    };
    pools.set(id, shared);
    // The work holds the pool too, since tasks can share a sink and one may close it while another writes.
    const running = {};
    shared.holders.add(this).add(running);
    try {
      return await inSession(await acquire(shared.pool), work);
    } finally {
      await release(running);
    }
  }

  close(): Promise<void> {
    return release(this);
  }
}

async function release(holder: object): Promise<void> {
  const unused = [...pools].filter(([, { holders }]) => holders.delete(holder) && !holders.size);
  for (const [id] of unused) pools.delete(id);
  // A connection that fails to say goodbye is closed all the same.
  await Promise.allSettled(unused.map(([, { pool }]) => pool.end()));
}

/** mysql2's pool would wait for ever. */
function acquire(pool: Pool): Promise<PoolConnection> {
  return new Promise((resolve, reject) => {
    const pending = pool.getConnection();
    const timer = setTimeout(() => {
      reject(new Error(`no connection came free in ${ACQUIRE_MS / 1000} s`));
      pending.then((late) => late.release(), reject);
    }, ACQUIRE_MS);
    pending.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

async function inSession<Result>(
  connection: PoolConnection,
  work: (session: Session) => Promise<Result>,
): Promise<Result> {
  let broken: unknown;
  async function query<Rows = RowDataPacket[]>(sql: string, timeout = QUERY_MS): Promise<Rows> {
    // After a timeout, a clean-up statement would only queue behind the one that hangs.
    if (broken) throw broken;
    try {
      return (await connection.query({ sql, timeout }))[0] as Rows;
    } catch (error) {
      if (!errnoOf(error)) broken = error;
      throw error;
    }
  }
  try {
    let maxStatementBytes = prepared.get(connection.connection);
    if (!maxStatementBytes) {
      await query(SESSION_SETTINGS);
      const [limits] = await query('SELECT @@max_allowed_packet AS packet');
      maxStatementBytes = Number(limits?.packet) - PACKET_OVERHEAD;
      prepared.set(connection.connection, maxStatementBytes);
    }
    const result = await work({ query, literal: (text) => connection.escape(text), maxStatementBytes });
    connection.release();
    return result;
  } catch (error) {
    connection.destroy();
    throw error;
  }
}
