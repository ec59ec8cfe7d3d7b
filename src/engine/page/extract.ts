import type { Cheerio } from 'cheerio';
import { type AnyNode, Element } from 'domhandler';
import * as z from 'zod';
import type { Extracted, Fields } from '../../html/fields/field.js';
import { readFields } from '../../html/fields/read.js';
import { pageDom } from '../../spider/page-dom.js';
import type { Response } from '../../spider/response.js';
import { InputError } from '../../util/errors.js';
import { check, oneOf, fields as options } from '../../util/validate.js';

const text = z.string().min(1);
export const ruleSchema = options({
  css: text.optional(),
  after: text.optional(),
  attr: text.optional(),
  as: oneOf(['number', 'currency', 'date', 'url', 'html']).optional(),
  all: z.boolean().optional(),
  match: z.instanceof(RegExp, { error: 'expected a RegExp, such as /(\\d+) left/' }).optional(),
  required: z.boolean().optional(),
});

export function checkFields(fields: Fields): void {
  if (typeof fields !== 'object' || !fields || Array.isArray(fields))
    throw new InputError("extract takes fields by their names, such as { title: 'h1' }");
  for (const [name, field] of Object.entries(fields))
    if (typeof field !== 'string' || !field) check(ruleSchema, field, `extract: the field "${name}"`);
}

/** A handler's `extract`, over the page that it is shown. */
export function extractFields<Given extends Fields>(
  response: Response,
  place: { url: string; locale: string | undefined },
  fields: Given,
  within: string | AnyNode | Cheerio<AnyNode> | undefined,
): Extracted<Given> {
  checkFields(fields);
  const { $, forFields } = pageDom(response);
  const page = forFields(place.url, place.locale);
  if (within === undefined) return readFields(page, fields);
  // What is not on the page has no values, and the rest of the page must not stand in for it.
  return readFields(page, fields, $(within)[0] ?? new Element('div', {}));
}
