import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { link, lstat, mkdir, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { FailRequest } from '../../util/errors.js';
import { variantsOf } from './file-name.js';
import type { BodyFile, Spool } from './spool.js';

/** A name that the spider chose means the same file each time, so the newer content wins. */
export async function replaceInFolder(file: BodyFile, spool: Spool, segments: string[]): Promise<string> {
  let folder = spool.folder;
  for (const segment of segments.slice(0, -1)) {
    folder = join(folder, segment);
    await mkdir(folder).catch(unlessExists);
    // A symbolic link could lead anywhere.
    if (!(await lstat(folder)).isDirectory()) {
      throw new FailRequest(`can't save in ${folder}, which is a file or a link; choose another name`);
    }
  }
  const target = join(spool.folder, ...segments);
  await spool.temporary(async (path) => {
    await link(file.path, path);
    await rename(path, target);
  });
  return target;
}

/** A link is made only if its name is free, so workers that share the folder can't overwrite one another. */
export async function addToFolder(file: BodyFile, folder: string, name: string): Promise<string> {
  for (const candidate of variantsOf(name, file.hash)) {
    const target = join(folder, candidate);
    const isNew = await link(file.path, target).then(() => true, unlessExists);
    if (isNew || (await holds(target, file))) return target;
  }
  throw new FailRequest(`other files hold the name ${name} and its variants; give save() a name`);
}

async function holds(path: string, file: BodyFile): Promise<boolean> {
  const found = await lstat(path);
  if (!found.isFile() || found.size !== file.size) return false;
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return hash.digest('hex') === file.hash;
}

function unlessExists(error: NodeJS.ErrnoException): false {
  if (error.code !== 'EEXIST') throw error;
  return false;
}
