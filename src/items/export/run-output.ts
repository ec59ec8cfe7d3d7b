import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { TaskKv } from '../../store/task-kv.js';
import { writingTo } from '../../util/disk-full.js';
import { BatchFile } from './batch-file.js';
import { Draft, isPipeOrDevice } from './draft.js';
import { LINES, readLines } from './json.js';
import { openOutput } from './open-output.js';
import type { Output, OutputItem } from './output.js';

const SPOOL = 'output.spool';
const NAMESPACE = 'spooled-output';

/** Where `run` writes its items. A file gets them only once the run has ended, and has not failed. */
export interface RunOutput extends Pick<Output, 'write'> {
  /** Gives what the user must be told, if anything. `freshRun` is the last run that began with `--fresh`. */
  close(outcome: { failed: boolean; freshRun?: number }): Promise<string | undefined>;
}

/** `state` is the folder that remembers the run, and `kv` is kept in it. */
export async function openRunOutput(
  file: string | undefined,
  state: string | undefined,
  kv: TaskKv,
): Promise<RunOutput> {
  if (file === undefined || isPipeOrDevice(file)) {
    const stream = await openOutput(file);
    return { write: (items) => stream.write(items), close: async () => void (await stream.close()) };
  }
  if (state !== undefined) return continueFile(file, join(state, SPOOL), kv);
  const draft = await Draft.open(file);
  return { write: (items) => draft.write(items), close: ({ failed }) => (failed ? draft.setAside() : draft.publish()) };
}

/**
 * Runs that share a state folder add to one file. No later run fetches a failed run's pages again, so its items wait in
 * a spool in that folder for a run that does not fail. `FILE.partial` is only a copy of them.
 */
async function continueFile(file: string, spoolPath: string, kv: TaskKv): Promise<RunOutput> {
  // A crash may have come while the last run's items were being added.
  if ((await readProgress(kv)).added !== undefined) await addSpool(file, spoolPath, kv);
  // Now, so that a file that can't be written stops the crawl before it starts.
  const draft = await Draft.open(file);
  const spool = await writingTo(spoolPath, BatchFile.open(spoolPath, LINES, kv, SPOOL));
  const toLine = ({ id, run, type, json }: OutputItem): OutputItem => ({
    id,
    run,
    type,
    json: JSON.stringify({ id, run, type, json }),
  });
  return {
    write: (items) => writingTo(spoolPath, spool.write(items.map(toLine))),
    async close({ failed, freshRun = 0 }) {
      await spool.close();
      if (failed) {
        for await (const items of readSpool(spoolPath, freshRun)) await draft.write(items);
        return draft.setAside();
      }
      await draft.discard();
      await saveProgress(kv, { added: 0, firstRun: freshRun });
      return void (await addSpool(file, spoolPath, kv));
    },
  };
}

/** How far the spool has been added to the file. */
interface Progress {
  added: number;
  firstRun: number;
}

async function readProgress(kv: TaskKv): Promise<Partial<Progress>> {
  const [json = '{}'] = await kv.get(NAMESPACE, ['progress']);
  return JSON.parse(json);
}

function saveProgress(kv: TaskKv, progress: Partial<Progress>): Promise<void> {
  return kv.set(NAMESPACE, { progress: JSON.stringify(progress) });
}

/** Moves the spool's items to the file. After a crash only the last batch comes again, and it replaces itself. */
async function addSpool(file: string, spoolPath: string, kv: TaskKv): Promise<void> {
  const { added = 0, firstRun = 0 } = await readProgress(kv);
  const output = await openOutput(file, kv);
  try {
    let read = 0;
    for await (const items of readSpool(spoolPath, firstRun)) {
      read += items.length;
      if (read <= added) continue;
      await output.write(items);
      await saveProgress(kv, { added: read, firstRun });
    }
  } finally {
    await output.close();
  }
  await rm(spoolPath, { force: true });
  await saveProgress(kv, {});
}

/** A fresh run gives every item again, so what failed runs left before `firstRun` is passed over. */
async function* readSpool(spoolPath: string, firstRun: number): AsyncIterable<OutputItem[]> {
  if (!existsSync(spoolPath)) return;
  for await (const lines of readLines(spoolPath)) {
    yield lines.map((line): OutputItem => JSON.parse(line)).filter(({ run }) => run >= firstRun);
  }
}
