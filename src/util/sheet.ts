import { parse } from 'csv-parse/sync';
import { InputError, readMessage } from './errors.js';

const SEPARATORS = [',', ';', '\t', '|'];

export interface SheetRow {
  /** Where it ends in the file, from 1. */
  line: number;
  /** Trimmed. */
  cells: string[];
}

export interface Sheet {
  separator: string;
  /** '' for a column with no heading. */
  header: string[];
  /** Each is as long as the header. */
  rows: SheetRow[];
}

/**
 * The table in a spreadsheet that was saved as text. Its header is the first row that `isHeader` accepts, which passes
 * over titles and tells the separator too. Empty rows and repeats of the header are left out.
 */
export function readSheet(text: string, file: string, isHeader: (cells: string[]) => boolean): Sheet | undefined {
  const readings = SEPARATORS.flatMap((separator) => {
    const { rows, failure } = readRows(text, separator);
    const at = rows.findIndex(({ cells }) => isHeader(cells));
    const header = rows[at]?.cells;
    return header ? [{ separator, header, rows: rows.slice(at + 1), failure }] : [];
  });
  const [widest] = readings.sort((a, b) => b.header.length - a.header.length);
  if (!widest) return undefined;
  const { separator, header, failure } = widest;
  if (failure) throw new InputError(`${file} is not valid CSV (${failure}); save it again from the spreadsheet`);
  const rows = widest.rows.filter(({ cells }) => cells.some((cell, at) => cell && cell !== header[at]));
  const overlong = rows.find(({ cells }) => cells.slice(header.length).some(Boolean));
  if (overlong) {
    throw new InputError(
      `${file}, line ${overlong.line}: there are more cells than headings; put a value that holds ${JSON.stringify(separator)} in double quotes`,
    );
  }
  return {
    separator,
    header,
    rows: rows.map(({ line, cells }) => ({ line, cells: header.map((_, at) => cells[at] ?? '') })),
  };
}

/** The rows before a failure are kept, since they show whether this is the file's separator. */
function readRows(text: string, delimiter: string): { rows: SheetRow[]; failure?: string } {
  const rows: SheetRow[] = [];
  try {
    parse(text.replace(/\r\n?/g, '\n'), {
      delimiter,
      ltrim: true,
      relax_quotes: true,
      relax_column_count: true,
      on_record: (cells, { lines }) => void rows.push({ line: lines, cells: cells.map((cell) => cell.trim()) }),
    });
    return { rows };
  } catch (error) {
    return { rows, failure: readMessage(error) };
  }
}
