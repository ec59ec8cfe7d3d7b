import * as z from 'zod';
import type { Row } from '../../learn/learn-fields.js';
import { crawlableUrl } from '../../spider/request.js';
import { InputError, readMessage, unlessThrown } from '../../util/errors.js';
import { largeIntegersAsText } from '../../util/large-integers.js';
import { readSheet } from '../../util/sheet.js';

/** Each is fetched and learned from, and a few say all that there is to learn. */
const MAX_PAGES = 50;
const MAX_CHARACTERS = 1_000_000;
const XLSX_START = 'PK\x03\x04';
const DECIMAL_COMMA = /^-?\d+,(\d{1,2}|\d{4,})$/;
/** "[1]" may be a footnote's mark, but nobody copies a list of quoted texts from a page. */
const LIST = /^\[\s*("|\]|[\d.-]+\s*,)/;

const value = z.union([z.string().trim(), z.number()]);
const cell = z.union([value, z.array(value), z.null()]);

/** The values that a person copied from one page. It has no rows if they gave only its URL. */
export interface ExamplePage {
  url: string;
  rows: Row[];
}

interface Entry {
  /** Where it is in the file, for an error. */
  place: string;
  cells: [name: string, value: unknown][];
}

const isUrlName = (name: string): boolean => name.trim().toLowerCase() === 'url';
const isBlank = (given: unknown): boolean => given === null || String(given) === '';

/** Reads CSV, JSON or JSON lines. A URL that starts with "/" is on the site of `base`. */
export function readExamples(text: string, file: string, base?: string): ExamplePage[] {
  if (text.startsWith(XLSX_START)) throw new InputError(`${file} is a workbook; save its sheet as CSV`);
  if (text.length > MAX_CHARACTERS) throw new InputError(`${file} is over 1 MB; keep a few of its rows`);
  const isJson = /\.(nd)?jsonl?$/i.test(file) || /^\s*(\{|\[\s*[{\]])/.test(text);
  const entries = isJson ? readJson(text, file) : readCsv(text, file);
  const pages = new Map<string, Row[]>();
  for (const { place, cells } of entries) {
    try {
      const url = readUrl(cells, base);
      const row = readRow(cells.filter(([name]) => !isUrlName(name)));
      const rows = pages.get(url) ?? [];
      const isRepeat = rows.some((other) => JSON.stringify(other) === JSON.stringify(row));
      pages.set(url, isRepeat || Object.values(row).every(isBlank) ? rows : [...rows, row]);
    } catch (error) {
      throw new InputError(`${file}, ${place}: ${readMessage(error)}`);
    }
  }
  if (!pages.size) throw new InputError(`${file} has no examples; give a page's url, and the values that it shows`);
  if (pages.size > MAX_PAGES) {
    throw new InputError(`${file} names ${pages.size} pages, and the limit is ${MAX_PAGES}; three are usually enough`);
  }
  return [...pages].map(([url, rows]) => ({ url, rows }));
}

function readUrl(cells: Entry['cells'], base: string | undefined): string {
  const [url, second] = cells.filter(([name]) => isUrlName(name)).map(([, given]) => given);
  if (second !== undefined) throw new InputError('"url" is there twice; rename the one that is not the page\'s own');
  if (typeof url !== 'string' || !url) throw new InputError('it has no url; give the page that its values are on');
  return crawlableUrl(url, url.startsWith('/') ? base : undefined).href;
}

function readRow(cells: Entry['cells']): Row {
  const row: Row = {};
  for (const [spaced, given] of cells) {
    const name = spaced.trim();
    if (!name || name === '__proto__') throw new InputError(`${JSON.stringify(given)} needs a name for its field`);
    if (Object.hasOwn(row, name)) throw new InputError(`two fields are named "${name}"; rename one`);
    const read = cell.safeParse(given);
    if (!read.success)
      throw new InputError(`"${name}" must be text or a number that the page shows, or a list of them`);
    row[name] = read.data;
  }
  return row;
}

function readJson(text: string, file: string): Entry[] {
  const parse = (json: string): unknown => JSON.parse(largeIntegersAsText(json));
  let records: unknown[];
  try {
    records =
      unlessThrown(() =>
        text
          .trim()
          .split(/\s*\n\s*/)
          .flatMap(parse),
      ) ?? [parse(text)].flat();
  } catch (error) {
    throw new InputError(`${file} is not valid JSON (${readMessage(error)}); correct it, or use CSV`);
  }
  return records.map((record, at) => ({ place: `example ${at + 1}`, cells: Object.entries(record ?? {}) }));
}

function readCsv(text: string, file: string): Entry[] {
  const sheet = readSheet(text, file, (cells) => cells.some(isUrlName));
  if (!sheet)
    throw new InputError(`${file} has no "url" column; start it with a row of names, such as url,title,price`);
  const { header, rows, separator } = sheet;
  // A lone text with no URL in it is a note under the table.
  const isNote = (cells: string[]): boolean => !cells.slice(1).some(Boolean) && !/^(\/|\S+\.\w)/.test(cells[0] ?? '');
  const urlColumn = header.findIndex(isUrlName);
  const holdsLists = header.map((_, at) => rows.some(({ cells }) => LIST.test(cells[at] ?? '')));
  let url = '';
  return rows
    .filter(({ cells }) => !isNote(cells))
    .map(({ line, cells }) => {
      // A page's URL may be written once for all of its rows.
      url = cells[urlColumn] || url;
      return {
        place: `line ${line}`,
        // A first column with no heading numbers the rows.
        cells: header.flatMap((name, at): Entry['cells'] => {
          const text = at === urlColumn ? url : (cells[at] ?? '');
          const list = holdsLists[at] && text.startsWith('[') && unlessThrown(() => JSON.parse(text));
          return name || (at > 0 && text) ? [[name, list || withDecimalPoint(text, separator)]] : [];
        }),
      };
    });
}

/** A spreadsheet that separates by semicolons does so because it writes 1.5 as 1,5. */
const withDecimalPoint = (text: string, separator: string): string =>
  separator === ';' && DECIMAL_COMMA.test(text) ? text.replace(',', '.') : text;
