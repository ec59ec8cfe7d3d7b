import * as z from 'zod';
import { fields } from '../../util/validate.js';
import { count } from './values.js';

const selector = z.string().min(1);

export const paginationRouteSettings = {
  /** Runs the handler for each screen of a list: after each click on `next`, or for each viewport of `scroll`. */
  paginate: fields({
    next: selector.optional(),
    scroll: z.union([z.literal(true), selector], 'expected true, or the selector of what scrolls').optional(),
    maxScreens: count.min(1).default(200),
  })
    .refine(
      ({ next, scroll }) => (next === undefined) !== (scroll === undefined),
      "give either next: 'selector' or scroll: true",
    )
    .optional(),
};

export type Pagination = NonNullable<z.output<typeof paginationRouteSettings.paginate>>;
