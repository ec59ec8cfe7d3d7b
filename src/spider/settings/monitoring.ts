import * as z from 'zod';
import { fields } from '../../util/validate.js';
import type { Webhook } from '../webhook.js';
import { duration, UNITS_MS } from './duration.js';
import { count } from './values.js';

const KEEP_MS = 30 * (UNITS_MS.d as number);
const SHARE_FORM = 'give a share from 0 to 1, such as 0.9 for 90%';
const share = z.number(SHARE_FORM).min(0, SHARE_FORM).max(1, SHARE_FORM);

const changeOptions = fields({
  /** Fields whose change is no change, such as the time of the crawl. */
  ignore: z.array(z.string().min(1)).readonly().optional(),
  /** How long changes are kept. */
  keep: duration.optional(),
});

const checks = fields({
  minItems: count.optional(),
  maxFailedShare: share.optional(),
  /** By how much a run's items may fall short of those of the last run that passed. */
  maxDrop: share.optional(),
  /** The least share of items in which each field has a value. */
  filled: z.record(z.string().min(1), share).optional(),
  /** Whether all of a run's items wait until it has passed, or none. Left out, only the suspect ones do. */
  hold: z.boolean().optional(),
});

/** What is noticed from one run to the next. */
export const monitoringSettings = {
  changes: z
    .union([z.boolean(), changeOptions], "expected true, or options such as { ignore: ['scrapedAt'] }")
    .transform((given) => {
      const { ignore = [], keep = KEEP_MS } = typeof given === 'object' ? given : {};
      return given ? { ignore, keepMs: keep } : undefined;
    })
    .optional(),
  checks: checks.optional(),
  notify: z
    .array(z.custom<Webhook>((value) => value instanceof Object && 'webhook' in value, 'expected webhook({ url })'))
    .default([]),
};

export type Checks = z.output<typeof checks>;

/** The rules of `checks` that can fail a run. */
export const CHECK_RULES: readonly string[] = [
  'minItems',
  'maxFailedShare',
  'maxDrop',
  'filled',
] satisfies (keyof Checks)[];
