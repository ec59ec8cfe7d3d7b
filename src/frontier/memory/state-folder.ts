import { createReadStream, existsSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { explainDiskFull, writingTo } from '../../util/disk-full.js';
import { InputError } from '../../util/errors.js';
import { makePrivateFolder } from '../../util/private-folder.js';
import { STALE_MS, tryLock } from './folder-lock.js';
import { compactingAt, Journal } from './journal.js';
import { type Change, Tables } from './tables.js';

const FORMAT = 2;
const JOURNAL = 'journal.jsonl';
/** The journal with its lock and draft, and the response cache. */
const OWN_ENTRIES = /^(journal\.jsonl|output\.spool$|responses$)/;
const LOCK = { tries: 19, pauseMs: 250 };

interface Header {
  format: number;
  spider: string;
}

interface StateFolder {
  tables: Tables;
  /** Aborts when a step could not be saved. Every later step throws, and the folder opens as it was before that one. */
  failed: AbortSignal;
  close(): Promise<void>;
}

/**
 * Keeps tables in `journal.jsonl`: a header, then one line for each atomic step. A last line that a crash cut short is
 * ignored.
 */
export async function openStateFolder(folder: string, spider: string): Promise<StateFolder> {
  await writingTo(folder, makePrivateFolder(folder, OWN_ENTRIES));
  const path = join(folder, JOURNAL);
  const unlock = await lockJournal(path, folder);
  const tables = new Tables((step) => journal.append(step));
  let journal: Journal;
  try {
    if (existsSync(path)) await replay(path, tables, spider);
    journal = new Journal(path, function* () {
      yield { format: FORMAT, spider } satisfies Header;
      for (const change of tables.snapshot()) yield [change];
    });
  } catch (error) {
    unlock();
    throw error;
  }
  return {
    tables,
    failed: journal.failed,
    async close() {
      journal.close();
      unlock();
    },
  };
}

/** The lock of a process that was killed goes stale, which this waits for. */
async function lockJournal(path: string, folder: string): Promise<() => void> {
  for (let tries = 0; tries < LOCK.tries; tries++) {
    // A long compaction keeps its process from refreshing the lock.
    if (Math.abs(Date.now() - compactingAt(path)) > STALE_MS) {
      try {
        const unlock = tryLock(`${path}.lock`);
        if (unlock) return unlock;
      } catch (error) {
        throw explainDiskFull(error, path);
      }
    }
    await new Promise((resolve) => setTimeout(resolve, LOCK.pauseMs));
  }
  throw new InputError(`another run is using ${folder}; wait for it, or give another --state folder`);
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
