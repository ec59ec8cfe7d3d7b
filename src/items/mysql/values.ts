import { randomUUID } from 'node:crypto';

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
export type Kind = keyof typeof SQL_TYPES;

export interface Value {
  kind: Kind;
  /** A string as it is, and anything else as JSON. */
  text: string;
}

const MARK = randomUUID();
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, 'g');
const MAY_HOLD_LARGE = /[:,[]\s*-?\d{16}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const ISO_TIME = /^[1-9]\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/;

/** An item's fields. Integers too large for a number cross JSON.parse as marked strings. */
export function valuesOf(json: string): Map<string, Value> {
  const marked = MAY_HOLD_LARGE.test(json) ? json.replace(STRING_OR_NUMBER, markIfLarge) : json;
  const item: Record<string, unknown> = JSON.parse(marked);
  const values = new Map<string, Value>();
  for (const field of Object.keys(item)) values.set(field, classify(item[field]));
  return values;
}

function markIfLarge(token: string): string {
  return /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${MARK}${token}"` : token;
}

function classify(value: unknown): Value {
  if (value === null) return { kind: 'empty', text: 'null' };
  if (typeof value === 'boolean') return { kind: 'boolean', text: String(value) };
  if (typeof value === 'number') return { kind: Number.isSafeInteger(value) ? 'integer' : 'real', text: String(value) };
  if (typeof value === 'string') {
    if (value.startsWith(MARK)) {
      const text = value.slice(MARK.length);
      return { kind: text.length <= 65 ? 'large' : 'text', text };
    }
    return { kind: ISO_TIME.test(value) && new Date(value).toJSON() === value ? 'time' : 'text', text: value };
  }
  const marked = JSON.stringify(value);
  if (!marked.includes(MARK)) return { kind: 'json', text: marked };
  // Oracle MySQL's JSON type rounds an integer of more than 64 bits.
  const exact = [...marked.matchAll(MARKED)].every(
    ([, digits = '']) => BigInt.asIntN(64, BigInt(digits)) === BigInt(digits),
  );
  return { kind: exact ? 'json' : 'text', text: marked.replace(MARKED, '$1') };
}

/** The narrowest kind that holds both with no loss. */
export function wider(one: Kind, other: Kind): Kind {
  if (one === other || other === 'empty') return one;
  if (one === 'empty') return other;
  if (one === 'integer' && (other === 'real' || other === 'large')) return other;
  if (other === 'integer' && (one === 'real' || one === 'large')) return one;
  return 'text';
}
