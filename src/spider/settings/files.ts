import * as z from 'zod';
import { count } from './values.js';

/** Where `save()` stores responses. */
export const fileSettings = {
  /** A folder on each worker, absolute or relative to where the worker was started. */
  files: z.string().min(1).optional(),
  /** Of one file, after decompression. */
  maxFileBytes: count.min(1).default(10 * 2 ** 30),
};
