import { readFileSync } from 'node:fs';
import { readXlsx } from 'hucre/xlsx';

/** The rows of a workbook's only sheet, with its header. */
export async function sheetRows(file: string | Uint8Array) {
  return (await readXlsx(typeof file === 'string' ? readFileSync(file) : file)).sheets[0].rows;
}
