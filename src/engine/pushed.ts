import * as z from 'zod';
import type { Parcel } from '../frontier/frontier.js';
import { InputError, messageOf } from '../spider/errors.js';
import { check } from '../spider/validate.js';
import { Starts } from './starts.js';
import type { Task } from './task.js';

const pushedSchema = z.looseObject({
  url: z.string('give the page as "url"'),
  method: z.string().nullish(),
  meta: z.record(z.string(), z.unknown()).nullish(),
  options: z.record(z.string(), z.unknown()).nullish(),
});

/** In an entry that is shown as it was written, such as a login form's. */
const PASSWORD_FIELD = /((?:passw(?:or)?d|proxy)"\s*:\s*)"(?:\\.|[^"\\])*"?/gi;

/** Turns the entries of a start key into requests. `batch` identifies this delivery of them. */
export function parcelOfPushed(task: Task, batch: string, entries: readonly string[]): Promise<Parcel> {
  const starts = new Starts(task);
  for (const [index, entry] of entries.entries()) {
    // trim() also removes a BOM. A blank line of a pushed file is no request.
    const text = entry.trim();
    if (text)
      starts.add({ origin: 'push', nonce: `${batch} ${index}` }, text.replace(PASSWORD_FIELD, '$1"***"'), () =>
        targetOf(text),
      );
  }
  return starts.take();
}

/** A URL, or scrapy-redis's JSON, in which any further key is form data. */
function targetOf(text: string): unknown {
  if (!text.startsWith('{')) return text;
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch (error) {
    throw new InputError(`not valid JSON (${messageOf(error).split(/, .?.?.?"/)[0]}); push a URL or {"url": "..."}`);
  }
  const { url, method, meta, options, ...form } = check(pushedSchema, json, 'pushed entry');
  const target = { ...options, url, ...(method && { method }), ...(meta && { meta }) };
  if (!Object.keys(form).length) return target;
  if (String(target.method ?? 'GET').toUpperCase() !== 'GET') return { ...target, form };
  // As in Scrapy's FormRequest, a GET sends its form as the query.
  const withQuery = URL.parse(url);
  if (!withQuery) return target;
  const pairs = Object.entries(form).flatMap(([name, values]) => [values].flat().map((value) => [name, `${value}`]));
  withQuery.search = [withQuery.search, new URLSearchParams(pairs)].filter(Boolean).join('&');
  return { ...target, url: withQuery.href };
}
