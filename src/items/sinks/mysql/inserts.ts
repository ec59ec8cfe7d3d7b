import { quoted } from './address.js';
import { type Column, hashOf, KEY_COLUMN, planColumns } from './columns.js';
import { BadRow } from './errors.js';
import type { SqlSession } from './pool.js';
import { pathOf, type Table, type TableLayout } from './schema.js';
import { type Value, wellFormed } from './values.js';

type Values = Map<string, Value>;

/** The statements that store these items, or nothing if the table must change first. */
export function insertsOf(
  session: SqlSession,
  table: Table,
  { columns, hashedKey }: TableLayout,
  items: Values[],
): string[] | undefined {
  const { byField, added, changed } = planColumns(columns, items);
  if (added.length || changed.length) return undefined;
  const writers = [...byField].map(([field, column]) => ({
    field,
    name: quoted(column.name),
    write: writer(session, column),
  }));
  const insert = (used: typeof writers, rows: Values[]): string => {
    const names = used.map(({ name }) => name);
    const tuples = rows.map((values) => {
      const cells = used.map(({ field, write }) => write(values.get(field)));
      if (hashedKey) cells.push(`x'${hashOf(keyOf(table, values))}'`);
      return `(${cells.join()})`;
    });
    const updates = used.map(({ field, name }) =>
      field === table.keptField ? `${name}=COALESCE(${name},VALUES(${name}))` : `${name}=VALUES(${name})`,
    );
    const upsert = table.key.length ? ` ON DUPLICATE KEY UPDATE ${updates}` : '';
    const sql = `INSERT INTO ${pathOf(table)} (${hashedKey ? [...names, KEY_COLUMN] : names}) VALUES ${tuples.join()}${upsert}`;
    // The server would answer a longer one by hanging up, which looks like an outage.
    const bytes = Buffer.byteLength(sql);
    if (bytes <= session.maxStatementBytes) return sql;
    throw new BadRow(`the row takes ${bytes} bytes, which is past the server's max_allowed_packet; raise that`);
  };
  if (!table.key.length) return [insert(writers, items)];
  return groupsOf(table, items).map((rows) =>
    insert(
      writers.filter(({ field }) => rows[0]?.has(field)),
      rows,
    ),
  );
}

function keyOf({ key }: Table, values: Values): string {
  const parts = key.map((field) => {
    const value = values.get(field);
    if (!value || value.kind === 'empty') throw new BadRow(`the item has no value for its key field "${field}"`);
    return value.text;
  });
  return JSON.stringify(parts);
}

/** An upsert sets only the fields that its item has, so a statement takes items of one shape. Each key keeps its order. */
function groupsOf(table: Table, items: Values[]): Values[][] {
  const groups: Values[][] = [];
  const lastOfShape = new Map<string, number>();
  const lastOfKey = new Map<string, number>();
  for (const values of items) {
    const shape = JSON.stringify([...values.keys()]);
    const key = keyOf(table, values);
    let index = lastOfShape.get(shape) ?? -1;
    if (index < (lastOfKey.get(key) ?? 0)) index = groups.push([]) - 1;
    groups[index]?.push(values);
    lastOfShape.set(shape, index);
    lastOfKey.set(key, index);
  }
  return groups;
}

/** Returns a function that writes values as SQL, in the form that the column's type needs. */
function writer(session: SqlSession, { name, type }: Column): (value: Value | undefined) => string {
  const whole = /^(tiny|small|medium|big)?int\b/.test(type);
  const numeric = whole || /^(decimal|double|float|bit)/.test(type);
  const temporal = /^(date|timestamp)/.test(type);
  return (value) => {
    if (!value) return 'DEFAULT';
    const { kind, text } = value;
    if (kind === 'empty') return 'NULL';
    // Even strict mode would round it, with no warning.
    if (whole && kind === 'real') throw new BadRow(`${text} is not a whole number, as column "${name}" needs`);
    if (numeric && (kind === 'integer' || kind === 'real' || kind === 'large' || kind === 'boolean')) return text;
    if (temporal && kind === 'time') return `'${text.slice(0, 10)} ${text.slice(11, -1)}'`;
    return session.literal(
      type === 'json' && (kind === 'text' || kind === 'time') ? wellFormed(JSON.stringify(text)) : text,
    );
  };
}
