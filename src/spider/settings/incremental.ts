import * as z from 'zod';
import { fields } from '../../util/validate.js';
import { DURATION_FORM, duration } from './duration.js';
import { count } from './values.js';

const bounds = fields({
  /** A quiet category is still visited once in this many runs. */
  maxRuns: count.min(1).default(8),
  /** No category is visited again sooner, however often runs start. */
  minInterval: duration.optional(),
  /** The first run after this time visits a category, however quiet. */
  maxInterval: duration.optional(),
}).refine(
  ({ minInterval = 0, maxInterval = minInterval }) => minInterval <= maxInterval,
  'minInterval is longer than maxInterval; swap them',
);

export const incrementalSettings = {
  /** Leaves quiet categories out of some runs. */
  adaptive: z
    .union([z.boolean(), bounds], 'expected true, false or { maxRuns, minInterval, maxInterval }')
    .transform((given) => (given === true ? bounds.parse({}) : given || undefined))
    .optional(),
};

/** A route may override these. */
export const incrementalPerRequest = {
  /** The first run that starts this long after a page was done fetches it again. */
  revisitAfter: z.union([z.literal(false), duration], DURATION_FORM).optional(),
};

export const incrementalRouteSettings = {
  /** On a list route: follow no link to a further page of the list from one that holds nothing new. */
  stopEarly: z.boolean().optional(),
};
