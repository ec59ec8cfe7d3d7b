import { type DateKind, findDateKind } from '../../../util/iso-date.js';
import { stringifyExactly } from '../../../util/large-integers.js';
import { parseItem } from '../../pipeline/serialise.js';

/**
 * What a column of the sink's holds. `empty` has held only nulls, so it can still become any other. `large` is kept apart
 * from `integer`, so that every `integer` column can become a `real` one with no loss.
 */
export type ValueKind = 'empty' | 'boolean' | 'integer' | 'large' | 'real' | DateKind | 'json' | 'text';

export interface Value {
  kind: ValueKind;
  /** A string as it is, and anything else as JSON. */
  text: string;
  /** It is no string, and is `text` only because the database has no type that holds it. */
  isJson?: true;
}

/** JSON.stringify escapes a surrogate only when it has no partner. */
const BACKSLASH_OR_SURROGATE = /\\(?:\\|ud[89a-f][0-9a-f]{2})/g;

/** An item's fields. */
export type Values = Map<string, Value>;

type FitsJson = (value: object) => boolean;

export function parseValues(json: string, fitsJson: FitsJson): Values {
  const item = parseItem<Record<string, unknown>>(json);
  const values = new Map<string, Value>();
  for (const field of Object.keys(item)) values.set(field, classify(item[field], fitsJson));
  return values;
}

/** JSON that a database takes: half of a surrogate pair is refused, so it becomes U+FFFD, as it does in plain text. */
export function wellFormed(json: string): string {
  if (!json.includes('\\ud')) return json;
  return json.replace(BACKSLASH_OR_SURROGATE, (found) => (found === '\\\\' ? found : '\ufffd'));
}

export function classify(value: unknown, fitsJson: FitsJson): Value {
  if (value === null) return { kind: 'empty', text: 'null' };
  if (typeof value === 'boolean') return { kind: 'boolean', text: String(value) };
  if (typeof value === 'number') return { kind: Number.isSafeInteger(value) ? 'integer' : 'real', text: String(value) };
  if (typeof value === 'bigint') return orText(String(value).length <= 65, 'large', String(value));
  if (typeof value === 'string') return { kind: classifyText(value), text: value };
  return orText(fitsJson(value as object), 'json', wellFormed(stringifyExactly(value)));
}

function classifyText(text: string): ValueKind {
  const kind = findDateKind(text) ?? 'text';
  // In UTC it might fall in a year that a column does not hold.
  return kind === 'zoned' && /^(1000|9999)/.test(text) ? 'text' : kind;
}

export const isDateKind = (kind: ValueKind): boolean => ['time', 'zoned', 'local', 'date'].includes(kind);

/** Whether the item had a string there. */
export const isString = ({ kind, isJson }: Value): boolean => (kind === 'text' ? !isJson : isDateKind(kind));

function orText(fits: boolean, kind: ValueKind, text: string): Value {
  return fits ? { kind, text } : { kind: 'text', text, isJson: true };
}

/** The narrowest kind that holds both with no loss. */
export function wider(one: ValueKind, other: ValueKind): ValueKind {
  if (one === other || other === 'empty') return one;
  if (one === 'empty') return other;
  if (one === 'integer' && (other === 'real' || other === 'large')) return other;
  if (other === 'integer' && (one === 'real' || one === 'large')) return one;
  return [one, other].every((kind) => kind === 'time' || kind === 'zoned') ? 'time' : 'text';
}
