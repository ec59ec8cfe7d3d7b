import { existsSync, statSync } from 'node:fs';
import { copyFile, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { InputError } from '../../util/errors.js';
import { BatchFile, lastCheckpoint } from './batch-file.js';
import { splitFields } from './fields.js';
import { LINES, readLines } from './json.js';
import type { Format } from './output.js';

/** The files that were complete when they were last closed. */
const NAMESPACE = 'finished-outputs';

/** Each item's fields, in batches. */
export type Rows = AsyncIterable<Map<string, string>[]> | Iterable<Map<string, string>[]>;

/** `read` may be called twice, since the header needs every item's fields. */
type TableFormat = (read: () => Rows) => AsyncIterable<string | Uint8Array>;

/** The items don't fit in a format. */
export class PastLimit extends InputError {
  constructor(
    readonly reason: string,
    savedIn?: string,
  ) {
    super(`${reason}; export to CSV or JSON Lines instead${savedIn ? `. All the items are in ${savedIn}` : ''}`);
  }
}

async function* spooled(spool: string): Rows {
  for await (const lines of readLines(spool)) yield lines.map(splitFields);
}

const isBlank = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.size === 0;

/**
 * The header needs every item's fields, so items wait in a spool and the file is written on closing.
 * With `kv` the spool stays, since a later run may add columns.
 */
export function openTable(format: TableFormat): Format {
  return async (path, kv) => {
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
        const isUnused = isEmpty && !continued;
        if (isUnused && !isBlank(path)) return rm(spoolPath);
        const draft = `${spoolPath}.draft`;
        const content = format(() => (isUnused ? [] : spooled(spoolPath)));
        await writeFile(draft, content).catch(async (error) => {
          await rm(draft, { force: true });
          if (!(error instanceof PastLimit)) throw error;
          // They may be a whole crawl's, and be nowhere else.
          const savedIn = `${path}.jsonl`;
          await (kv ? copyFile : rename)(spoolPath, savedIn);
          if (isBlank(path)) await rm(path);
          throw new PastLimit(error.reason, savedIn);
        });
        await rename(draft, path);
        await (kv && !isUnused ? kv.set(NAMESPACE, { [path]: 'yes' }) : rm(spoolPath));
      },
    };
  };
}
