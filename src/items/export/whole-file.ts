import { constants } from 'node:fs';
import { access, chmod, mkdir, mkdtemp, realpath, rename, rm, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Format, Output } from './output.js';

/** Writes a draft, which takes the file's place only if all of the export succeeds. */
export async function openWholeFile(named: string, format: Format): Promise<Output> {
  const old = await stat(named).catch(() => undefined);
  // A pipe or a device holds nothing to lose, and must not be replaced.
  if (old && !old.isFile()) return format(named);
  const path = old ? await realpath(named) : named;
  await (old ? access(path, constants.W_OK) : mkdir(dirname(path), { recursive: true }));
  const folder = await mkdtemp(join(dirname(path), '.crawl-cluster-draft-'));
  const discard = () => rm(folder, { recursive: true, force: true });
  const draft = join(folder, basename(path));
  const output = await format(draft).catch(async (error) => {
    await discard();
    throw error;
  });
  return {
    write: (items) => output.write(items),
    async close(outcome) {
      try {
        await output.close(outcome);
        if (outcome?.failed) return;
        if (old) await chmod(draft, old.mode);
        await rename(draft, path);
      } finally {
        await discard();
      }
    },
  };
}
