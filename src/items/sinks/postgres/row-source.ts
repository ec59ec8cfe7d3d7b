// Sends rows as parameters. They take one for each column at most, so the limit of 65,535 never applies.
import type { Parameter } from '../sql/session.js';
import { isString, type Value, wellFormed } from '../sql/values.js';

/** A cast to one of these cuts no value short, and none is an array itself. */
const PLAIN_TYPE = /^(text|boolean|bigint|integer|numeric|double precision|date|timestamp with time zone|jsonb|bytea)$/;
const BACKSLASH_OR_NUL = /\\(?:\\|u0000)/g;

interface ColumnValues {
  type: string;
  /** One for each row. */
  values: (Value | undefined)[];
}

interface RowSource {
  /** What follows FROM. */
  from: string;
  parameters: Parameter[];
}

export function buildRowSource(columns: ColumnValues[], rows: number): RowSource {
  if (!columns.length) return { from: `generate_series(1, ${rows})`, parameters: [] };
  return columns.every(({ type }) => PLAIN_TYPE.test(type)) ? asArrays(columns) : asJson(columns, rows);
}

/** This is quicker than JSON, for the server and for this process. */
function asArrays(columns: ColumnValues[]): RowSource {
  const parameters = columns.map(({ type, values }) =>
    values.map((value) => {
      if (!value || value.kind === 'empty') return null;
      return type === 'jsonb' ? storable(toJson(value)) : value.text.replaceAll('\0', '\ufffd');
    }),
  );
  return { from: `unnest(${columns.map(({ type }, at) => `$${at + 1}::${type}[]`)})`, parameters };
}

/** The server reads each value as its column's type, whatever that is, and refuses one that does not fit. */
function asJson(columns: ColumnValues[], rows: number): RowSource {
  const objects = Array.from(
    { length: rows },
    (_, row) => `{${columns.map(({ values }, at) => `"${at}":${toJson(values[row])}`)}}`,
  );
  return {
    from: `json_to_recordset($1) AS given (${columns.map(({ type }, at) => `"${at}" ${type}`)})`,
    parameters: [storable(`[${objects}]`)],
  };
}

function toJson(value: Value | undefined): string {
  if (!value) return 'null';
  return isString(value) ? JSON.stringify(value.text) : value.text;
}

/** PostgreSQL can store NUL neither in text nor in jsonb. */
function storable(json: string): string {
  if (!json.includes('\\u')) return json;
  return wellFormed(json).replace(BACKSLASH_OR_NUL, (found) => (found === '\\\\' ? found : '\ufffd'));
}
