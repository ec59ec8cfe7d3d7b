import { once } from 'node:events';
import { mkdir, open } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import type { StoredItem } from '../frontier/item-outbox.js';
import type { Notes } from '../frontier/notes.js';

const BOOK = 'outputs';

/** Where `run` and `items` write. */
export interface Output {
  write(items: readonly StoredItem[]): Promise<void>;
  close(): Promise<void>;
}

const linesOf = (items: readonly StoredItem[]): string => items.map(({ json }) => `${json}\n`).join('');

const standardOutput: Output = {
  async write(items) {
    if (!process.stdout.write(linesOf(items))) await once(process.stdout, 'drain');
  },
  async close() {},
};

/**
 * Opens a JSON Lines file, or standard output. A file that `notes` knows from an earlier run is continued.
 * Each batch is noted before it is written, so one that a crash interrupted is replaced and not repeated.
 */
export async function openOutput(file: string | undefined, notes?: Notes): Promise<Output> {
  if (file === undefined) return standardOutput;
  const path = resolve(file);
  const [noted] = (await notes?.get(BOOK, [path])) ?? [];
  const last: { firstId?: string; offset?: number } = JSON.parse(noted ?? '{}');
  await mkdir(dirname(path), { recursive: true });
  const handle = await open(path, noted ? 'a' : 'w');
  return {
    async write(items) {
      const firstId = items[0]?.id;
      const { size } = await handle.stat();
      const offset = firstId === last.firstId ? Math.min(size, last.offset ?? size) : size;
      if (offset < size) await handle.truncate(offset);
      await notes?.set(BOOK, { [path]: JSON.stringify({ firstId, offset }) });
      await handle.appendFile(linesOf(items));
    },
    close: () => handle.close(),
  };
}
