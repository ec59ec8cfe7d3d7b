import type { PoolOptions } from 'mysql2/promise';
import { InputError } from '../../../util/errors.js';
import { CONNECT_MS, CONNECTIONS, IDLE_MS, type Server } from '../sql/session.js';
import { isTlsOption, parseTls, socketOptions, type Tls } from './tls.js';

/** mysql2 would drop these from a query, and go on with another login or database than was meant. */
const ADDRESS_PARTS = ['host', 'port', 'user', 'password', 'database'];
/** How statements are spelt and results are read. The sink does both, and stores the same whatever these say. */
const IGNORED_OPTIONS = [
  'charset',
  'charsetNumber',
  'namedPlaceholders',
  'nestTables',
  'noBackslashEscapes',
  'queryFormat',
  'resetOnRelease',
  'rowsAsArray',
  'typeCast',
];

/** mysql2's options for a server. mysql2 itself warns of one that it does not know. */
export function buildPoolOptions(server: Server): { options: PoolOptions; tls?: Tls } {
  const { options: query, ...login } = server;
  const all = [...new URLSearchParams(query)];
  const misplaced = all.find(([name]) => ADDRESS_PARTS.includes(name));
  if (misplaced) {
    throw new InputError(`"${misplaced[0]}" can't be an option of the url; put it in its place before the "?"`);
  }
  const given: PoolOptions = Object.fromEntries(
    all
      .filter(([name]) => !isTlsOption(name) && !IGNORED_OPTIONS.includes(name))
      .map(([name, text]) => [name, parsed(text)]),
  );
  const { connectionLimit = CONNECTIONS, flags = [], socketPath } = given;
  const tls = parseTls(
    all.filter(([name]) => isTlsOption(name)),
    !!socketPath,
  );
  const options = {
    connectTimeout: CONNECT_MS,
    connectionLimit,
    // mysql2 ends idle connections only when this is below the limit.
    maxIdle: Math.max(0, connectionLimit - 1),
    idleTimeout: IDLE_MS,
    // Or mysql2 takes a stack trace for each statement.
    trace: false,
    ...given,
    ...login,
    ...(tls?.ssl.verifyIdentity && !socketPath && socketOptions(server)),
    ssl: tls?.profile ?? tls?.ssl,
    resetOnRelease: false,
    flags: [
      ...String(flags)
        .split(',')
        .filter((flag) => flag && !/LOCAL_FILES/i.test(flag)),
      '-LOCAL_FILES',
    ],
  };
  return { options, tls };
}

/** As mysql2 reads a query: JSON, or else text. */
function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
