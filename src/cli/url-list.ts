import { InputError } from '../util/errors.js';
import { readSheet } from '../util/sheet.js';

const SEPARATOR = /[,;\t|]/;
const WORKBOOK_START = 'PK\x03\x04';
/** What is meant as a page, even if it is no valid URL. It must be refused, and not be passed over as a title. */
const ADDRESS = /^(\w+:\/|\/|[\w-]+(\.[\w-]+)*\.[a-z]{2,}(\/|$))/i;
const WHOLE_URL = /^https?:\/\//i;

export interface ListedUrl {
  /** In the file, from 1. */
  line: number;
  /** A URL, or a request as pushed JSON. */
  entry: string;
}

const isUrlName = (name: string): boolean => /^urls?$/i.test(name);
const isBlank = (line: string): boolean => /^(#|[\s,;|"]*$)/.test(line);
const unquote = (cell: string): string => (/^".*"$/.test(cell) ? cell.slice(1, -1).replaceAll('""', '"').trim() : cell);
const roughCells = (line: string): string[] => line.split(SEPARATOR).map((cell) => cell.replaceAll('"', '').trim());

/** Reads a list with a URL on each line, or a table with a column of URLs, whose other columns become `meta`. */
export function readUrlList(text: string, file: string): ListedUrl[] {
  if (text.startsWith(WORKBOOK_START)) throw new InputError(`${file} is a workbook; save its sheet as CSV`);
  const rawLines = text.split(/\r\n?|\n/);
  const lines = rawLines.map((line) => line.trim());
  const at = findHeader(lines);
  const header = lines[at] ?? '';
  if (SEPARATOR.test(rawLines[at] ?? ''))
    return readTable('\n'.repeat(at) + rawLines.slice(at).join('\n'), header, file);
  return lines.flatMap((written, index) => {
    if (index <= at || isBlank(written) || written === header) return [];
    // A comma may be part of a URL, but a spreadsheet would then have put it in quotes.
    const separator = !header && /\.[ct]sv$/i.test(file) ? /[,;\t]/ : /\t|\shttps?:/;
    if (!written.startsWith('{') && separator.test(written.replace(/"[^"]*"/g, ''))) {
      throw new InputError(
        `${file}, line ${index + 1}: there are several cells; add a first row that names the columns, one of them "url"`,
      );
    }
    return { line: index + 1, entry: unquote(written) };
  });
}

/** The line with a column "url", or else the one above the first address. It is -1 if there is none. */
function findHeader(lines: string[]): number {
  if (lines.find((line) => !isBlank(line))?.startsWith('{')) return -1;
  const first = lines.findIndex((line) => !isBlank(line) && roughCells(line).some((cell) => ADDRESS.test(cell)));
  const named = lines.findIndex((line) => !WHOLE_URL.test(unquote(line)) && roughCells(line).some(isUrlName));
  // Lists may have been joined, of which only a later one had a header.
  if (named >= 0 && (first < 0 || named <= first || !ADDRESS.test(roughCells(lines[first] ?? '')[0] ?? '')))
    return named;
  return lines.slice(0, Math.max(first, 0)).findLastIndex((line) => !isBlank(line));
}

function readTable(text: string, headerLine: string, file: string): ListedUrl[] {
  const isHeading = roughCells(headerLine).some(isUrlName) ? isUrlName : Boolean;
  const { header = [], rows = [] } = readSheet(text, file, (cells) => cells.some(isHeading)) ?? {};
  const names = header.map((name, at) => name || `column ${at + 1}`);
  const twice = names.find((name, at) => names.indexOf(name) < at);
  if (twice) throw new InputError(`${file} has two columns named ${JSON.stringify(twice)}; rename one`);
  const isUsed = header.map((name, at) => !!name || rows.some(({ cells }) => cells[at]));
  const named = names.filter(isUrlName);
  const found = named.length
    ? named
    : names.filter((_, at) => rows.some(({ cells }) => WHOLE_URL.test(cells[at] ?? '')));
  if (found.length !== 1) {
    const has = found.length
      ? `URLs in the columns ${found.map((name) => JSON.stringify(name)).join(' and ')}`
      : 'no column of URLs';
    throw new InputError(`${file} has ${has}; name the one to crawl "url"`);
  }
  const urlAt = names.indexOf(found[0] ?? '');
  return rows.map(({ line, cells }) => {
    const url = cells[urlAt] ?? '';
    const meta = names.flatMap((name, at) => (at !== urlAt && isUsed[at] ? [[name, cells[at]]] : []));
    return { line, entry: JSON.stringify({ url, ...(meta.length > 0 && { meta: Object.fromEntries(meta) }) }) };
  });
}
