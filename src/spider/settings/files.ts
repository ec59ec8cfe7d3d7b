import { location } from '../s3.js';
import { count } from './values.js';

/** Where responses are stored. */
export const fileSettings = {
  /** Where every page is recorded, for `reparse`. */
  archive: location.optional(),
  /** Where `save()` stores files. */
  files: location.optional(),
  /** Of one file, after decompression. */
  maxFileBytes: count.min(1).default(10 * 2 ** 30),
};
