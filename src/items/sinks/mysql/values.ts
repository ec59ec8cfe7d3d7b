import { parseItem, serialise } from '../../pipeline/serialise.js';

/** The types that the sink gives to columns. `empty` has held only nulls, so it can still become any other. */
export const SQL_TYPES = {
  empty: 'LONGTEXT CHARACTER SET utf8mb4',
  boolean: 'BOOLEAN',
  integer: 'BIGINT',
  // Kept apart from `integer`, so that every BIGINT column can become a DOUBLE with no loss.
  large: 'DECIMAL(65,0)',
  real: 'DOUBLE',
  time: 'DATETIME(3)',
  json: 'JSON',
  text: 'LONGTEXT CHARACTER SET utf8mb4',
};
export type ValueKind = keyof typeof SQL_TYPES;

export interface Value {
  kind: ValueKind;
  /** A string as it is, and anything else as JSON. */
  text: string;
}

/** JSON.stringify escapes a surrogate only when it has no partner. */
const BACKSLASH_OR_SURROGATE = /\\(?:\\|ud[89a-f][0-9a-f]{2})/g;
const ISO_TIME = /^[1-9]\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/;

/** An item's fields. */
export function valuesOf(json: string): Map<string, Value> {
  const item = parseItem<Record<string, unknown>>(json, true);
  const values = new Map<string, Value>();
  for (const field of Object.keys(item)) values.set(field, classify(item[field]));
  return values;
}

/** JSON that MySQL takes: it refuses half of a surrogate pair, so that becomes U+FFFD, as it does in plain text. */
export function wellFormed(json: string): string {
  return json.replace(BACKSLASH_OR_SURROGATE, (found) => (found === '\\\\' ? found : '\ufffd'));
}

function classify(value: unknown): Value {
  if (value === null) return { kind: 'empty', text: 'null' };
  if (typeof value === 'boolean') return { kind: 'boolean', text: String(value) };
  if (typeof value === 'number') return { kind: Number.isSafeInteger(value) ? 'integer' : 'real', text: String(value) };
  if (typeof value === 'bigint') return { kind: String(value).length <= 65 ? 'large' : 'text', text: String(value) };
  if (typeof value === 'string') {
    return { kind: ISO_TIME.test(value) && new Date(value).toJSON() === value ? 'time' : 'text', text: value };
  }
  return { kind: fitsJsonType(value) ? 'json' : 'text', text: wellFormed(serialise(value as object)) };
}

/** Oracle MySQL's JSON type rounds an integer of more than 64 bits. */
function fitsJsonType(value: unknown): boolean {
  if (typeof value === 'bigint') return BigInt.asIntN(64, value) === value;
  return typeof value !== 'object' || value === null || Object.values(value).every(fitsJsonType);
}

/** The narrowest kind that holds both with no loss. */
export function wider(one: ValueKind, other: ValueKind): ValueKind {
  if (one === other || other === 'empty') return one;
  if (one === 'empty') return other;
  if (one === 'integer' && (other === 'real' || other === 'large')) return other;
  if (other === 'integer' && (one === 'real' || one === 'large')) return one;
  return 'text';
}
