import { hash as digest } from 'node:crypto';
import { isDateKind, type ValueKind, type Values, wider } from './values.js';

export const ID_COLUMN = '_id';
export const KEY_COLUMN = '_key';

/** A database's rules for the names of schemas, tables and columns. */
export interface Naming {
  isValid(name: string): boolean;
  /** The rule of `isValid`, in words. */
  rule: string;
  quoted(name: string): string;
  /** Gives the same text for any two names that a server might treat as equal. */
  folded(name: string): string;
  /** Columns that every table has. */
  reserved: readonly string[];
}

/** What the sink stores in the comment of a column that it made. A column without this is the user's own. */
export interface ColumnMeta {
  kind: ValueKind;
  /** The hash of the field's name, which may be too long for a comment. */
  hash: string;
  field: string;
  /** The column has just become text, and its old values are still spelt as SQL spells this kind. */
  was?: ValueKind;
  /** Absent from the columns of earlier releases, where the only date was a `time`, and which keep to that. */
  dates?: true;
}

export interface Column {
  name: string;
  /** As the server gives it; empty for a column that is not made yet. */
  type: string;
  /** The type under a PostgreSQL domain. */
  baseType?: string;
  meta?: ColumnMeta;
  /** Set only for a database whose rows can't each ask for the default. */
  hasDefault?: boolean;
}

/** A column that the sink makes or has made. */
export type OwnColumn = Column & { meta: ColumnMeta };

/** The fields that the sink itself gives each row. Their kinds are known even while they are null. */
export type OwnFields = readonly (readonly [field: string, kind: ValueKind])[];

interface Plan {
  byField: Map<string, Column>;
  added: OwnColumn[];
  changed: OwnColumn[];
}

const COMMENT_PREFIX = 'crawl-cluster:';
/** The kinds that a database may spell otherwise than JSON does. */
const RESPELT: ValueKind[] = ['boolean', 'real', 'time', 'zoned', 'local'];

export const sha256 = (text: string): string => digest('sha256', text);

/** Comments can't hold emoji, so those are escaped. */
export function formatComment(meta: ColumnMeta): string {
  const json = JSON.stringify(meta).replace(/[\ud800-\udfff]/g, (half) => `\\u${half.charCodeAt(0).toString(16)}`);
  return COMMENT_PREFIX + json;
}

export function parseComment(comment: string): ColumnMeta | undefined {
  return comment.startsWith(COMMENT_PREFIX) ? JSON.parse(comment.slice(COMMENT_PREFIX.length)) : undefined;
}

/** Finds each field its column, and says what the table needs before it can hold these items. */
export function planColumns(
  { isValid, folded, reserved }: Naming,
  columns: Column[],
  items: Values[],
  ownFields: OwnFields = [],
): Plan {
  const kinds = new Map<string, ValueKind>();
  for (const values of items) {
    for (const [field, { kind }] of values) kinds.set(field, wider(kinds.get(field) ?? 'empty', kind));
  }
  const plan: Plan = { byField: new Map(), added: [], changed: [] };
  const taken = new Set([ID_COLUMN, KEY_COLUMN, ...reserved, ...columns.map(({ name }) => folded(name))]);
  const unclaimed = new Set(columns.filter(({ meta }) => !meta));
  for (const [field, kind] of kinds) {
    const hash = sha256(field).slice(0, 12);
    let column =
      columns.find(({ meta }) => meta?.hash === hash) ??
      [...unclaimed].find(
        ({ name }) => name === field || (!kinds.has(name) && name.toLowerCase() === field.toLowerCase()),
      );
    if (!column) {
      const name = isValid(field) && !taken.has(folded(field)) ? field : fallbackName(field, hash, isValid);
      const known = ownFields.find(([own]) => own === field)?.[1] ?? 'empty';
      const meta: ColumnMeta = { kind: wider(known, kind), hash, field: field.slice(0, 150), dates: true };
      const added = { name, type: '', meta };
      taken.add(folded(name));
      plan.added.push(added);
      column = added;
    } else if (column.meta) {
      const { meta } = column;
      const staysText = meta.kind === 'empty' && !meta.dates && isDateKind(kind) && kind !== 'time';
      const needed = staysText ? 'text' : wider(meta.kind, kind);
      const was = needed === 'text' && RESPELT.includes(meta.kind) ? meta.kind : meta.was;
      if (needed !== meta.kind || was) plan.changed.push({ ...column, meta: { ...meta, kind: needed, was } });
    }
    unclaimed.delete(column);
    plan.byField.set(field, column);
  }
  return plan;
}

function fallbackName(field: string, hash: string, isValid: Naming['isValid']): string {
  const start = [...field].slice(0, 51).map((char) => (isValid(char) ? char : '_'));
  const name = (): string => `${start.join('')}_${hash}`;
  while (!isValid(name())) start.pop();
  return name();
}
