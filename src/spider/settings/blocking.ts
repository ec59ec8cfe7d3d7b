import * as z from 'zod';
import { fields } from '../../util/validate.js';

const blockSchema = fields({
  images: z.boolean().default(true),
  fonts: z.boolean().default(true),
  media: z.boolean().default(true),
  /** Text that a URL contains, in which `*` stands for anything, or a RegExp. */
  urls: z.array(z.union([z.string().min(1), z.instanceof(RegExp)], 'expected text or a RegExp')).default([]),
});

export type Block = z.output<typeof blockSchema>;

/** What a browser does not load. A route may override it. */
export const blockingPerRequest = { block: blockSchema.optional() };

export const BLOCKING_DEFAULTS = { block: blockSchema.parse({}) };
