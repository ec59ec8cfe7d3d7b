import { existsSync } from 'node:fs';
import { rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { stringify } from 'csv-stringify/sync';
import { InputError } from '../../util/errors.js';
import { BatchFile, lastCheckpoint } from './batch-file.js';
import { splitFields } from './fields.js';
import { LINES, readLines } from './json.js';
import type { Format } from './output.js';

/** The files that were complete when they were last closed. */
const NAMESPACE = 'finished-outputs';

/** Spreadsheets take these, and their full-width forms, as the start of a formula. */
const FORMULA = /^[=+\-@\t\r＝＋－＠]/;

/** Such as -5.20, +15550100, -20%, -$1,200 or -1 234,50 €. With no name or second operator, it can run nothing. */
const SIGNED_NUMBER = /^[+-]\p{Sc}?\.?\d(?:\d|[.,'’]\d|\p{Zs}\d{3}(?!\d))*(?:[eE][+-]?\d+)?(?:\p{Zs}?[%\p{Sc}])?$/u;

const asText = (text: string): string => (FORMULA.test(text) && !SIGNED_NUMBER.test(text) ? `'${text}` : text);

function formatCell(json = 'null'): string {
  if (json === 'null') return '';
  return json.startsWith('"') ? asText(JSON.parse(json)) : json;
}

async function* spooled(spool: string): AsyncIterable<Map<string, string>[]> {
  for await (const lines of readLines(spool)) yield lines.map(splitFields);
}

/** Each item's fields, in batches. */
type Rows = AsyncIterable<Map<string, string>[]> | Iterable<Map<string, string>[]>;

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

/**
 * The header needs every item's fields, so items wait in a spool and the file is written on closing.
 * With `kv` the spool stays, since a later run may add columns.
 */
export const openCsv: Format = async (path, kv) => {
  const spoolPath = join(dirname(path), `.${basename(path)}.spool`);
  const continued = await lastCheckpoint(spoolPath, kv);
  if (continued && existsSync(path) && !existsSync(spoolPath)) {
    throw new InputError(`${path} can't be continued without ${spoolPath}; move it, or name another file`);
  }
  // Rows that the user has taken away must not come back.
  const [finished] = (await kv?.get(NAMESPACE, [path])) ?? [];
  if (finished && !existsSync(path)) await rm(spoolPath, { force: true });
  await kv?.set(NAMESPACE, { [path]: null });

  const spool = await BatchFile.open(spoolPath, LINES, kv);
  // A file that can't be written should stop the crawl before it starts.
  await writeFile(path, '', { flag: 'a' }).catch(async (error) => {
    await spool.close();
    if (!continued) await rm(spoolPath);
    throw error;
  });
  let isEmpty = true;
  return {
    write(items) {
      isEmpty &&= !items.length;
      return spool.write(items);
    },
    async close() {
      await spool.close();
      if (isEmpty && !continued) return rm(spoolPath);
      const draft = `${spoolPath}.draft`;
      await writeFile(
        draft,
        formatCsv(() => spooled(spoolPath)),
      ).catch(async (error) => {
        await rm(draft, { force: true });
        throw error;
      });
      await rename(draft, path);
      await (kv ? kv.set(NAMESPACE, { [path]: 'yes' }) : rm(spoolPath));
    },
  };
};
