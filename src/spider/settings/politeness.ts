import * as z from 'zod';
import { fields } from '../../util/validate.js';
import { count, milliseconds } from './values.js';

const throttle = fields({
  /** How many requests the host should be working on, on average. */
  targetConcurrency: z.number().min(0.01).default(2),
  maxDelayMs: milliseconds.default(30_000),
});

export const politenessSettings = {
  /** For each host and port, over all workers and all tasks. */
  politeness: fields({
    concurrency: count.min(1).default(8),
    /** From the start of one request to the start of the next. */
    delayMs: milliseconds.default(0),
    /** Lengthens each delay at random, by up to this share of it. */
    jitter: z.number().min(0).max(1).default(0),
    robots: z.boolean().default(true),
    autoThrottle: z
      .union([z.boolean(), throttle], 'expected true, false or { targetConcurrency, maxDelayMs }')
      .transform((given) => (given === true ? throttle.parse({}) : given || undefined))
      .optional(),
  }).prefault({}),
};

export const politenessRouteSettings = {
  /** Further limits for this route's requests to each host. The host's own hold as well. */
  politeness: fields({ concurrency: count.min(1).optional(), delayMs: milliseconds.optional() }).optional(),
};
