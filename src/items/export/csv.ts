import { stringify } from 'csv-stringify/sync';
import { openTable, type Rows } from './table.js';

/** Spreadsheets take these, and their full-width forms, as the start of a formula. */
const FORMULA = /^[=+\-@\t\r＝＋－＠]/;

/** Such as -5.20, +15550100, -20%, -$1,200 or -1 234,50 €. With no name or second operator, it can run nothing. */
const SIGNED_NUMBER = /^[+-]\p{Sc}?\.?\d(?:\d|[.,'’]\d|\p{Zs}\d{3}(?!\d))*(?:[eE][+-]?\d+)?(?:\p{Zs}?[%\p{Sc}])?$/u;

const asText = (text: string): string => (FORMULA.test(text) && !SIGNED_NUMBER.test(text) ? `'${text}` : text);

function formatCell(json = 'null'): string {
  if (json === 'null') return '';
  return json.startsWith('"') ? asText(JSON.parse(json)) : json;
}

/** `read` is called twice, since the header needs every item's fields. */
export async function* formatCsv(read: () => Rows): AsyncIterable<string> {
  const names = new Set<string>();
  for await (const rows of read()) for (const row of rows) for (const name of row.keys()) names.add(name);
  const columns = [...names];
  if (columns.length === 0) return;
  // Readers skip a blank line, which is what a lone empty cell would be.
  const options = {
    record_delimiter: '\r\n',
    quoted_match: /[\r\n]/,
    ...(columns.length === 1 && { quoted_empty: true }),
  };
  const encode = (rows: string[][]): string => stringify(rows, options);
  yield encode([columns.map(asText)]);
  for await (const rows of read()) yield encode(rows.map((row) => columns.map((name) => formatCell(row.get(name)))));
}

export const openCsv = openTable(formatCsv);
