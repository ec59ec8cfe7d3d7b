import { type Column, KEY_COLUMN, sha256 } from '../sql/columns.js';
import type { Insertion } from '../sql/dialect.js';
import { BadRow } from '../sql/errors.js';
import { keyColumns, serialiseKey, upsertGroups } from '../sql/rows.js';
import type { SqlSession } from '../sql/session.js';
import { quotePath } from '../sql/table.js';
import { isDateKind, type Value, wellFormed } from '../sql/values.js';
import { dateSql } from './dates.js';
import { LARGEST_INTEGER } from './errors.js';
import { naming } from './naming.js';

export function buildInserts(session: SqlSession, insertion: Insertion): string[] {
  const { table, structure, byField, items } = insertion;
  const { hashedKey } = structure;
  const writers = [...byField].map(([field, column]) => ({
    field,
    name: naming.quoted(column.name),
    write: writer(session, column),
  }));
  const isUpsert = table.key.length > 0;
  return (isUpsert ? upsertGroups(insertion, false) : [items]).map((rows) => {
    const used = writers.filter(({ field }) => !isUpsert || rows[0]?.has(field));
    const names = used.map(({ name }) => name);
    const tuples = rows.map((values) => {
      const cells = used.map(({ field, write }) => write(values.get(field)));
      if (hashedKey) cells.push(`x'${sha256(serialiseKey(table, values))}'`);
      return `(${cells.join()})`;
    });
    const updates = used.map(({ field, name }) =>
      field === table.keptField ? `${name}=COALESCE(${name},VALUES(${name}))` : `${name}=VALUES(${name})`,
    );
    const upsert = isUpsert ? ` ON DUPLICATE KEY UPDATE ${keyGuard(keyColumns(insertion))},${updates}` : '';
    const sql = `INSERT INTO ${quotePath(naming, table)} (${hashedKey ? [...names, KEY_COLUMN] : names}) VALUES ${tuples.join()}${upsert}`;
    // The server would answer a longer one by hanging up, which looks like an outage.
    const bytes = Buffer.byteLength(sql);
    if (bytes <= session.maxStatementBytes) return sql;
    throw new BadRow(`the row takes ${bytes} bytes, which is past the server's max_allowed_packet; raise that`);
  });
}

/**
 * An assignment that fails if the row to update has another key. A collation or a prefix can make two keys equal, and the
 * server also updates a row that clashes on any other unique index.
 */
function keyGuard(columns: Column[]): string {
  const names = columns.map(({ name }) => naming.quoted(name));
  const isSame = names.map((name) => `CAST(${name} AS BINARY) <=> CAST(VALUES(${name}) AS BINARY)`).join(' AND ');
  return `${names[0]}=IF(${LARGEST_INTEGER} + (NOT (${isSame})), ${names[0]}, NULL)`;
}

/** Returns a function that writes values as SQL, in the form that the column's type needs. */
function writer(session: SqlSession, { type }: Column): (value: Value | undefined) => string {
  const numeric = /^((tiny|small|medium|big)?int\b|decimal|double|float|bit)/.test(type);
  const temporal = /^(date|timestamp)/.test(type);
  return (value) => {
    if (!value) return 'DEFAULT';
    const { kind, text } = value;
    if (kind === 'empty') return 'NULL';
    if (numeric && (kind === 'integer' || kind === 'real' || kind === 'large' || kind === 'boolean')) return text;
    if (temporal) return dateSql(text, type !== 'date', session.literal);
    return session.literal(
      type === 'json' && (kind === 'text' || isDateKind(kind)) ? wellFormed(JSON.stringify(text)) : text,
    );
  };
}
