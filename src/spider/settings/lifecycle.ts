import { z } from 'zod';
import type { Params } from '../context.js';
import { type Target, targetSchema } from '../request.js';
import { callback } from '../validate.js';

type Targets = Iterable<Target> | AsyncIterable<Target>;
export type StartUrls = (task: { params: Params }) => Targets | Promise<Targets>;

/** How runs begin and end. */
export const lifecycleSettings = {
  startUrls: z
    .union([z.array(targetSchema), callback<StartUrls>()], 'expected a list of URLs or a function')
    .optional(),
  startKey: z.string().min(1).optional(),
};
