import * as z from 'zod';
import { fields } from '../../util/validate.js';
import { count } from './values.js';

export const CACHE_TTL_MS = 24 * 3_600_000;

/** A route may override these. */
export const cachingPerRequest = {
  /** For development: keep responses, and answer from them for `ttlMs`. */
  cache: z
    .union([z.boolean(), fields({ ttlMs: count.min(1).optional() })], 'expected true, false or { ttlMs }')
    .optional(),
  /** Whether a later run asks for a list page only if it has changed. Left out: wherever that is safe. */
  conditional: z.boolean().optional(),
};
