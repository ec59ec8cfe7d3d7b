import type { Pool, PoolConnection, PoolOptions, RowDataPacket, SslOptions } from 'mysql2/promise';
import type { Server } from './address.js';
import { errnoOf } from './errors.js';
import { poolOptionsOf } from './pool-options.js';
import { explained, lacksTls } from './tls.js';

const ACQUIRE_MS = 30_000;
const QUERY_MS = 60_000;
const PACKET_OVERHEAD = 16;

// Strict mode turns truncation into an error. This mode also leaves backslash escapes on, which quoting relies on.
// `wait_timeout` frees the locks of a worker that froze in mid-transaction.
const SESSION_SETTINGS = `SET NAMES utf8mb4, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', time_zone = '+00:00',
  autocommit = 1, lock_wait_timeout = 30, innodb_lock_wait_timeout = 30, wait_timeout = 120`;

export interface SqlSession {
  /** A statement that is given `timeoutMs` is run even if the write is aborted, or a long change might never finish. */
  query<Result = RowDataPacket[]>(sql: string, timeoutMs?: number): Promise<Result>;
  literal(text: string): string;
  maxStatementBytes: number;
}

type Work<Result> = (session: SqlSession) => Promise<Result>;

interface SharedPool {
  pool: Pool;
  holders: Set<object>;
  /** The connections that have their settings, with the longest statement that each takes. */
  prepared: WeakMap<object, number>;
  /** Whether plain text will do, and whether the server has been found to need it. */
  plainText: 'refused' | 'allowed' | 'needed';
}

/**
 * One pool for each login. A worker has one of these for all its sinks and tasks, because they share the server's limit
 * on connections. A pool closes when the last holder that used it is released.
 */
export class MysqlPools {
  readonly #pools = new Map<string, SharedPool>();

  use<Result>(holder: object, server: Server, work: Work<Result>, signal?: AbortSignal): Promise<Result> {
    return this.#use(holder, server, work, signal, false);
  }

  async release(holder: object): Promise<void> {
    const unused = [...this.#pools].filter(([, { holders }]) => holders.delete(holder) && !holders.size);
    for (const [id] of unused) this.#pools.delete(id);
    // A connection that fails to say goodbye is closed all the same.
    await Promise.allSettled(unused.map(([, { pool }]) => pool.end()));
  }

  async #use<Result>(
    holder: object,
    server: Server,
    work: Work<Result>,
    signal: AbortSignal | undefined,
    plain: boolean,
  ): Promise<Result> {
    // mysql2 is CommonJS, which in the bundled command line has no export but its default.
    const { default: driver } = await import('mysql2/promise');
    signal?.throwIfAborted();
    const id = JSON.stringify([server, plain]);
    const shared = this.#pools.get(id) ?? openPool(driver.createPool, server, plain);
    this.#pools.set(id, shared);
    // The work holds the pool too, since tasks can share a sink and one may close it while another writes.
    const running = {};
    shared.holders.add(holder).add(running);
    try {
      if (shared.plainText !== 'needed') return await inSession(shared, work, signal);
    } catch (error) {
      if (shared.plainText === 'refused' || !lacksTls(error)) throw explained(error);
      shared.plainText = 'needed';
    } finally {
      await this.release(running);
    }
    return this.#use(holder, server, work, signal, true);
  }
}

function openPool(createPool: (options: PoolOptions) => Pool, server: Server, plain: boolean): SharedPool {
  const { options, tls } = poolOptionsOf(server);
  const pool = createPool(plain ? { ...options, ssl: undefined } : options);
  if (tls?.profile) {
    // A profile gives only issuers, and mysql2 takes no other option for TLS beside one.
    const { connectionConfig } = pool.pool.config as { connectionConfig: { ssl: SslOptions } };
    connectionConfig.ssl = { ...connectionConfig.ssl, ...tls.ssl };
  }
  return {
    pool,
    holders: new Set(),
    prepared: new WeakMap(),
    plainText: tls?.optional && !plain ? 'allowed' : 'refused',
  };
}

/** Rejects as soon as `signal` aborts, though `pending` goes on. */
function unlessAborted<Result>(pending: Promise<Result>, signal: AbortSignal | undefined): Promise<Result> {
  if (!signal) return pending;
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    signal.addEventListener('abort', abort, { once: true });
    pending.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

/** mysql2's pool would wait for ever. */
async function acquire(pool: Pool, signal: AbortSignal | undefined): Promise<PoolConnection> {
  const pending = pool.getConnection();
  let timer: NodeJS.Timeout | undefined;
  const timeout = new Promise<never>((_, reject) => {
    timer = setTimeout(reject, ACQUIRE_MS, new Error(`no connection came free in ${ACQUIRE_MS / 1000} s`));
  });
  try {
    return await unlessAborted(Promise.race([pending, timeout]), signal);
  } catch (error) {
    pending.then((late) => late.release()).catch(() => {});
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

/** On an abort the connection is closed, which rolls back its transaction. */
async function inSession<Result>(
  { pool, prepared }: SharedPool,
  work: Work<Result>,
  signal?: AbortSignal,
): Promise<Result> {
  const connection = await acquire(pool, signal);
  let broken: unknown;
  async function query<Rows = RowDataPacket[]>(sql: string, timeoutMs?: number): Promise<Rows> {
    // After a timeout, a clean-up statement would only queue behind the one that hangs.
    if (broken) throw broken;
    if (!timeoutMs) signal?.throwIfAborted();
    try {
      const pending = connection.query({ sql, timeout: timeoutMs ?? QUERY_MS });
      return (await (timeoutMs ? pending : unlessAborted(pending, signal)))[0] as Rows;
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
