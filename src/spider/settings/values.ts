import * as z from 'zod';
import { callback } from '../../util/validate.js';

/** A RegExp on the whole URL, a glob on the path, or a test. */
export type UrlPattern = RegExp | string | ((url: URL) => boolean);

const glob = z.string().regex(/^[^\p{L}\p{N}]/u, 'a glob is matched against the path, so start it with "/" or "**"');
export const pattern = z.union(
  [z.instanceof(RegExp), glob, callback<(url: URL) => boolean>()],
  'expected a RegExp, a glob such as "/item/*", or a function of the URL',
);
export const count = z.int().min(0);
export const milliseconds = count.max(2 ** 31 - 1);
export const name = z
  .string()
  .regex(/^[\p{L}\p{N}_][\p{L}\p{N}_.-]{0,63}$/u, 'use up to 64 letters, digits, "_", "." and "-"');
/** Numbers and booleans become text, as if they had been typed. */
export const params = z.record(
  z.string(),
  z.union([z.string(), z.number(), z.boolean()], 'expected text').transform(String),
);
