import { createReadStream } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { formatLines } from '../items/export/json.js';
import { openOutput } from '../items/export/open-output.js';
import type { OutputItem } from '../items/export/output.js';
import { PastLimit } from '../items/export/table.js';
import { InputError } from '../util/errors.js';

export const FORMATS = ['jsonl', 'json', 'csv', 'xlsx'] as const;

/** Without it, Excel does not read the file as UTF-8. */
const BYTE_ORDER_MARK = '\ufeff';

type Format = (typeof FORMATS)[number];
type Batches = AsyncIterable<OutputItem[]>;

/** Nothing in a table would tell one type of item from another. */
export async function* ofOneType(batches: Batches, format: Format): Batches {
  const types = new Set<string>();
  for await (const batch of batches) {
    for (const { type } of batch) types.add(type);
    if (types.size > 1 && (format === 'csv' || format === 'xlsx')) {
      const names = [...types].slice(0, 2).map((type) => JSON.stringify(type));
      throw new InputError(
        `a ${format === 'csv' ? 'CSV' : 'sheet'} holds one type of item, and this task has ${names.join(' and ')}; choose one with "type"`,
      );
    }
    yield batch;
  }
}

/** The file that `crawl-cluster items -o` would write. */
export async function* exported(
  batches: Batches,
  format: Format,
  unwanted: AbortSignal,
): AsyncIterable<string | Buffer> {
  if (format === 'jsonl') {
    for await (const batch of batches) yield* formatLines(batch);
    return;
  }
  // The other formats are written to a file, since a table's header depends on its last item.
  const folder = await mkdtemp(join(tmpdir(), 'crawl-cluster-export-'));
  const path = join(folder, `items.${format}`);
  try {
    const output = await openOutput(path);
    try {
      for await (const batch of batches) {
        unwanted.throwIfAborted();
        await output.write(batch);
      }
    } finally {
      await output.close();
    }
    if (format === 'csv') yield BYTE_ORDER_MARK;
    yield* createReadStream(path);
  } catch (error) {
    // The items are still in Redis, and this folder is about to go.
    throw error instanceof PastLimit ? new PastLimit(error.reason) : error;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
