import * as z from 'zod';
import { InputError } from '../../util/errors.js';
import { fields } from '../../util/validate.js';

const partsSchema = fields({
  shadow: z.boolean().default(true),
  /** A selector chooses among the `iframe` and `frame` elements, at every depth. */
  frames: z.union([z.boolean(), z.string().min(1)], 'expected true, false or a selector').default(true),
});

export type Flatten = z.output<typeof partsSchema>;

export const WHOLE_PAGE: Flatten = partsSchema.parse({});

/** Whether shadow roots and frames are read as part of the page. A route may override it. */
export const flattenPerRequest = {
  flatten: z
    .union([z.boolean(), partsSchema], 'expected true, false or { shadow, frames }')
    .transform((given) => (given === true ? WHOLE_PAGE : given))
    .optional(),
};

interface Flattening {
  flatten?: Flatten | false;
}

export function readsFrames({ flatten }: Flattening): boolean {
  return flatten ? flatten.frames !== false : false;
}

/** A spider's `flatten` is for those of its routes that render. */
export function checkFlatten(
  spider: Flattening,
  routes: (Flattening & { name: string; mode: string; list: boolean; conditional?: boolean })[],
): void {
  const rendered = routes.filter(({ mode }) => mode !== 'static');
  if (spider.flatten && !rendered.length)
    throw new InputError("flatten needs a browser, and every route is static; remove it or set mode: 'browser'");
  const stale = rendered.find((route) => readsFrames(route) && route.list && route.conditional);
  if (stale) {
    throw new InputError(
      `route "${stale.name}": conditional can't tell whether a frame has changed; remove it, or set flatten: { frames: false }`,
    );
  }
}
