import * as z from 'zod';
import { InputError } from '../../../util/errors.js';
import { check, fields } from '../../../util/validate.js';

const DEFAULT_PORT = 3306;
const DEFAULT_DATABASE = 'crawl_cluster';
export const DEFAULT_TABLE = '{spider}_{taskid}';

/** All that makes a connection distinct. The database is not part of it: statements name theirs. */
export interface Server {
  host: string;
  port: number;
  user: string;
  password: string;
  /** The URL's query, which holds options for mysql2 such as `ssl`. */
  options: string;
}

export interface Address {
  server: Server;
  database: string;
}

export function addressOfUrl(text: string): Address | undefined {
  if (!URL.canParse(text)) return undefined;
  const url = new URL(text);
  if (!['mysql:', 'mariadb:'].includes(url.protocol) || !url.hostname || url.hash) return undefined;
  try {
    const login = {
      host: url.hostname.replace(/^\[|\]$/g, ''),
      port: Number(url.port || DEFAULT_PORT),
      user: decodeURIComponent(url.username),
      password: decodeURIComponent(url.password),
    };
    const database = decodeURIComponent(url.pathname.slice(1)) || DEFAULT_DATABASE;
    // An option that only repeats the address is harmless. One that differs is refused on connecting.
    for (const [name, value] of Object.entries({ ...login, database })) {
      if (url.searchParams.get(name) === String(value)) url.searchParams.delete(name);
    }
    return { server: { ...login, options: url.search }, database };
  } catch {
    return undefined;
  }
}

const destination = fields({
  host: z.string().min(1),
  port: z.coerce.number().int().min(1).max(65_535).default(DEFAULT_PORT),
  user: z.string().min(1),
  password: z.string().nullish(),
  passwd: z.string().nullish(),
  db: z.string().nullish(),
  table: z.string().nullish(),
  // Oracle MySQL's default login needs one of these.
  ssl: z.record(z.string(), z.json()).optional(),
  serverPublicKey: z.string().optional(),
  allowPublicKeyRetrieval: z.boolean().optional(),
});

/** Reads an item's `__mysql__` field. */
export function addressOfItem(json: string): Address & { table: string } {
  const { host, port, user, password, passwd, db, table, ...security } = check(
    destination,
    JSON.parse(json),
    '__mysql__',
  );
  const query = new URLSearchParams(Object.entries(security).map(([name, value]) => [name, JSON.stringify(value)]));
  const server = { host, port, user, password: password ?? passwd ?? '', options: query.size ? `?${query}` : '' };
  return { server, database: db || DEFAULT_DATABASE, table: table || DEFAULT_TABLE };
}

/** MySQL's rule for the names of databases, tables and columns. */
export function isValidName(name: string): boolean {
  return /^[^\p{Cc}\p{Cs}\u{10000}-\u{10ffff}]{1,64}$/u.test(name) && name === name.trim();
}

export function checkName(what: string, name: unknown): string {
  if (typeof name === 'string' && isValidName(name)) return name;
  throw new InputError(
    `${JSON.stringify(name)} can't name a MySQL ${what}; use 1 to 64 characters, with no emoji and no space at either end`,
  );
}

export const quoted = (name: string): string => `\`${name.replaceAll('`', '``')}\``;
