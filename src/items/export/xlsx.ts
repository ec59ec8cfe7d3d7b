import { findDateKind } from '../../util/iso-date.js';
import { getOrCreate } from '../../util/maps.js';
import { openTable, PastLimit, type Rows } from './table.js';

/** Excel's. The header takes one of its rows. */
const MAX = { items: 1_048_575, fields: 16_384, characters: 32_767 };
/** Excel rounds away any further digits, as of a long id. */
const LONG_INTEGER = /^-?\d{16,}$/;
/** Spreadsheets disagree on earlier days, since Excel takes 1900 for a leap year. */
const DAYS = { after: '1900-03-02', before: '9999-12-31' };
/** In characters. */
const WIDTH = { least: 8, most: 60, margin: 2 };

/** A cell has no time zone, so a time with an offset is shown in UTC, and says so. */
const DATE_FORMATS = { date: 'yyyy-mm-dd', local: 'yyyy-mm-dd hh:mm:ss', utc: 'yyyy-mm-dd hh:mm:ss "UTC"' };

/** A reader takes `_x0041_` for "A" unless its underscore is escaped. XML can't hold the other two at all. */
const NEEDS_ESCAPE = /_(?=x[\da-f]{1,4}_)|[\ufffe\uffff]/gi;

type Value = string | number | boolean | null;
type Kind = keyof typeof DATE_FORMATS | 'other';

interface Column {
  /** It holds dates only if all its values are dates of one kind, so a code that looks like one stays text. */
  kind?: Kind;
  width: number;
}

function readValue(json = 'null'): Value {
  return json.startsWith('{') || json.startsWith('[') || LONG_INTEGER.test(json) ? json : JSON.parse(json);
}

function findKind(value: Value): Kind {
  const kind = typeof value === 'string' && value >= DAYS.after && value < DAYS.before && findDateKind(value);
  if (!kind) return 'other';
  return kind === 'time' || kind === 'zoned' ? 'utc' : kind;
}

const escapeText = (text: string): string =>
  text.replace(NEEDS_ESCAPE, (found) => `_x${found.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}_`);

function toCell(value: Value, { kind }: Column): Value | Date {
  if (typeof value !== 'string') return value;
  if (!value) return null;
  return kind === 'other' ? escapeText(value) : new Date(kind === 'local' ? `${value}Z` : value);
}

function refuse(limit: keyof typeof MAX, holder: string, found = 'there are more'): never {
  throw new PastLimit(`${holder} of Excel holds ${MAX[limit].toLocaleString('en')} ${limit}, and ${found}`);
}

/** Throws `PastLimit` if the items don't fit in a sheet. */
async function findColumns(batches: Rows): Promise<Map<string, Column>> {
  const columns = new Map<string, Column>();
  let count = 0;
  for await (const rows of batches) {
    for (const row of rows) {
      if (++count > MAX.items) refuse('items', 'a sheet');
      for (const [name, json] of row) {
        const column = getOrCreate(columns, name, (): Column => ({ width: Math.max(name.length, WIDTH.least) }));
        const value = readValue(json);
        const length = Math.max(String(value).length, name.length);
        if (length > MAX.characters)
          refuse('characters', 'a cell', `${JSON.stringify(name.slice(0, 100))} of item ${count} has ${length}`);
        if (value === null || value === '') continue;
        column.width = Math.max(column.width, length);
        if (column.kind !== 'other') {
          const kind = findKind(value);
          column.kind = kind === (column.kind ?? kind) ? kind : 'other';
        }
      }
      if (columns.size > MAX.fields) refuse('fields', 'a sheet');
    }
  }
  return columns;
}

async function* formatXlsx(read: () => Rows): AsyncIterable<Uint8Array> {
  const columns = [...(await findColumns(read()))];
  async function* cells(): AsyncIterable<(Value | Date)[]> {
    yield columns.map(([name]) => escapeText(name));
    for await (const rows of read())
      for (const row of rows) yield columns.map(([name, column]) => toCell(readValue(row.get(name)), column));
  }
  const { writeXlsxStream } = await import('hucre/xlsx');
  yield* writeXlsxStream(cells(), {
    name: 'Items',
    freezePane: { rows: 1 },
    columns: columns.map(([, { kind = 'other', width }]) => {
      const numFmt = kind === 'other' ? undefined : DATE_FORMATS[kind];
      return { numFmt, width: Math.min(Math.max(width, numFmt?.length ?? 0), WIDTH.most) + WIDTH.margin };
    }),
  });
}

export const openXlsx = openTable(formatXlsx);
