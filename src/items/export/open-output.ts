import { extname, resolve } from 'node:path';
import type { TaskKv } from '../../store/task-kv.js';
import { writingTo } from '../../util/disk-full.js';
import { InputError } from '../../util/errors.js';
import { openByType } from './by-type.js';
import { openCsv } from './csv.js';
import { formatLines, openJsonArray, openJsonLines } from './json.js';
import type { Format, Output, OutputItem } from './output.js';
import { openXlsx } from './xlsx.js';

const FORMATS = new Map<string, Format>([
  ['.jsonl', openJsonLines],
  ['.ndjson', openJsonLines],
  ['.json', openJsonArray],
  ['.csv', openCsv],
  ['.xlsx', openXlsx],
]);

const standardOutput: Output = {
  /** Rejects with EPIPE when the reader has gone. */
  async write(items: readonly OutputItem[]) {
    for (const text of formatLines(items)) {
      await new Promise((done, fail) => process.stdout.write(text, (error) => (error ? fail(error) : done(text))));
    }
  },
  async close() {},
};

/**
 * Opens a file in the format of its extension, or standard output. A file that `kv` knows from an earlier run
 * is continued; the batch that was last written to it may come again, and then replaces itself.
 */
export async function openOutput(file: string | undefined, kv?: TaskKv): Promise<Output> {
  return file === undefined ? named('standard output', standardOutput) : openFiles(file, chooseFormat(file), kv);
}

export function chooseFormat(file: string): Format {
  const format = FORMATS.get(extname(file).toLowerCase());
  if (format) return format;
  throw new InputError(`can't tell the format of "${file}"; end its name with .jsonl, .ndjson, .json, .csv or .xlsx`);
}

/** Whether a file has rows and columns, and so no place for nested values. */
export const isTable = (file: string): boolean => [openCsv, openXlsx].includes(chooseFormat(file));

export function openFiles(file: string, format: Format, kv?: TaskKv): Promise<Output> {
  const open: Format = async (path) => named(path, await writingTo(path, format(path, kv)));
  return file.includes('{type}') ? openByType(file, open, kv) : open(resolve(file));
}

/** A full disk is reported for the file that the user named, and not for its spool or draft. */
function named(name: string, output: Output): Output {
  return {
    write: (items) => writingTo(name, output.write(items)),
    close: () => writingTo(name, output.close()),
  };
}
