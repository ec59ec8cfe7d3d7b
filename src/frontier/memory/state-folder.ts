import { appendFileSync, closeSync, createReadStream, existsSync, openSync } from 'node:fs';
import { mkdir, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { lock } from 'proper-lockfile';
import { InputError } from '../../util/errors.js';
import { type Change, Tables } from './tables.js';

const FORMAT = 1;
const JOURNAL = 'journal.jsonl';

interface Header {
  format: number;
  spider: string;
}

interface StateFolder {
  tables: Tables;
  close(): Promise<void>;
}

/**
 * Keeps tables in `journal.jsonl`: a header, then one line for each atomic step. A last line that a crash cut short is
 * ignored. Opening the folder compacts the journal.
 */
export async function openStateFolder(folder: string, spider: string): Promise<StateFolder> {
  await mkdir(folder, { recursive: true });
  const path = join(folder, JOURNAL);
  // The lock of a process that was killed goes stale, which the retries wait for.
  const retries = { retries: 18, factor: 1, minTimeout: 250 };
  const unlock = await lock(path, { realpath: false, stale: 3000, retries }).catch((error) => {
    if (error.code !== 'ELOCKED') throw error;
    throw new InputError(`another run is using ${folder}; wait for it, or give another --state folder`);
  });
  const header: Header = { format: FORMAT, spider };
  const tables = new Tables((step) => appendFileSync(journal, lineOf(step)));
  try {
    if (existsSync(path)) await replay(path, tables, spider);
    await writeFile(`${path}.new`, compacted(header, tables), { flush: true, mode: 0o600 });
    await rename(`${path}.new`, path);
  } catch (error) {
    await unlock();
    throw error;
  }
  const journal = openSync(path, 'a');
  return {
    tables,
    async close() {
      closeSync(journal);
      await unlock();
    },
  };
}

/** The tables as they are now, whether or not a run is using the folder. Changes to them are not saved. */
export async function readStateFolder(folder: string): Promise<Tables> {
  const path = join(folder, JOURNAL);
  if (!existsSync(path)) throw new InputError(`${folder} holds no state; give the folder that "run --state" was given`);
  const tables = new Tables();
  await replay(path, tables);
  return tables;
}

async function replay(path: string, tables: Tables, spider?: string): Promise<void> {
  let number = 0;
  let broken: number | undefined;
  for await (const line of createInterface({ input: createReadStream(path) })) {
    if (broken) throw new InputError(`line ${broken} of ${path} is damaged; restore the folder, or use a new one`);
    number++;
    let step: Header | Change[];
    try {
      step = JSON.parse(line);
    } catch {
      broken = number;
      continue;
    }
    if (Array.isArray(step)) for (const change of step) tables.restore(change);
    else if (step.format > FORMAT) {
      throw new InputError(`${path} is in format ${step.format}, newer than this version reads; upgrade crawl-cluster`);
    } else if (spider !== undefined && step.spider !== spider) {
      throw new InputError(`${path} belongs to spider "${step.spider}"; give each spider its own --state folder`);
    }
  }
}

function* compacted(header: Header, tables: Tables): Iterable<string> {
  let chunk = lineOf(header);
  for (const change of tables.snapshot()) {
    chunk += lineOf([change]);
    if (chunk.length < 2 ** 20) continue;
    yield chunk;
    chunk = '';
  }
  yield chunk;
}

/** JSON leaves Unicode's line and paragraph separators bare, and newer releases of Node end a line at them. */
function lineOf(step: Header | Change[]): string {
  return `${JSON.stringify(step).replaceAll('\u2028', '\\u2028').replaceAll('\u2029', '\\u2029')}\n`;
}
