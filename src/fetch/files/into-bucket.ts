import { createReadStream } from 'node:fs';
import type { Bucket } from '../../store/bucket.js';
import { FailRequest } from '../../util/errors.js';
import { variantsOf } from './file-name.js';
import type { BodyFile } from './spool.js';

/** A file, and the type that its server gave. */
export type TypedFile = BodyFile & { contentType?: string };

function put(
  { path, hash, contentType }: TypedFile,
  bucket: Bucket,
  name: string,
  ifAbsent: boolean,
): Promise<boolean> {
  return bucket.put(name, createReadStream(path), { sha256: hash, contentType, ifAbsent });
}

export async function replaceInBucket(file: TypedFile, bucket: Bucket, segments: string[]): Promise<string> {
  await put(file, bucket, segments.join('/'), false);
  return bucket.urlOf(segments.join('/'));
}

/** As in a folder, a file never takes the place of another that has its name. */
export async function addToBucket(file: TypedFile, bucket: Bucket, name: string): Promise<string> {
  for (const candidate of variantsOf(name, file.hash)) {
    let hash = await bucket.sha256Of(candidate);
    hash ??= (await put(file, bucket, candidate, true)) ? file.hash : await bucket.sha256Of(candidate);
    if (hash === file.hash) return bucket.urlOf(candidate);
  }
  throw new FailRequest(`other files hold the name ${name} and its variants; give save() a name`);
}
