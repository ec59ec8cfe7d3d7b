import * as z from 'zod';
import { fields } from '../../util/validate.js';

const partsSchema = fields({
  shadow: z.boolean().default(true),
  /** A selector chooses among the `iframe` and `frame` elements, at every depth. */
  frames: z.union([z.boolean(), z.string().min(1)], 'expected true, false or a selector').default(true),
});

export type Flatten = z.output<typeof partsSchema> & {
  /** Only ever learned: what a selector misses is also looked for in the page without its shadow roots. */
  light?: boolean;
};

const WHOLE_PAGE: Flatten = partsSchema.parse({});

/** Whether shadow roots and frames are read as part of the page. A route may override it. */
export const flattenPerRequest = {
  flatten: z
    .union([z.boolean(), partsSchema], 'expected true, false or { shadow, frames }')
    .transform((given) => (given === true ? WHOLE_PAGE : given))
    .optional(),
};

export function readsFrames({ flatten }: { flatten?: Flatten | false }): boolean {
  return flatten ? flatten.frames !== false : false;
}
