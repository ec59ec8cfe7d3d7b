import * as z from 'zod';
import { type AttemptResult, makeSystemRequest, type PageOutput } from '../../frontier/frontier.js';
import { START_QUEUE } from '../../frontier/queue-names.js';
import { buildPayload, crawlableUrl, type RequestOptions, targetSchema } from '../../spider/request.js';
import { InputError, readMessage } from '../../util/errors.js';
import { parseExactly } from '../../util/large-integers.js';
import { PASSWORD_KEY } from '../../util/redaction.js';
import { check } from '../../util/validate.js';
import type { Attempt } from '../attempt.js';
import type { Task } from '../task.js';
import { hashReject, type Listing, Starts } from './starts.js';

const pushedSchema = z.looseObject({
  url: z.string('give the page as "url"'),
  method: z.string().nullish(),
  meta: z.record(z.string(), z.unknown()).nullish(),
  options: z.record(z.string(), z.unknown()).nullish(),
});

/** In an entry that is shown as it was written, such as a login form's. */
const PASSWORD_FIELD = new RegExp(String.raw`((?:\b${PASSWORD_KEY}|proxy)"\s*:\s*)"(?:\\.|[^"\\])*"?`, 'gi');

/** More than is ever shown, and little enough that the pattern can't run out of stack. */
const MAX_MASKED = 20_000;

/** Turns the entries of a start key into requests. `batch` identifies this delivery of them. */
export async function readPushed(task: Task, batch: string, entries: readonly string[]): Promise<PageOutput> {
  await task.startOrigins.noteListed();
  const starts = new Starts(task, describePushed, parsePushed);
  for (const [index, entry] of entries.entries()) {
    // trim() also removes a BOM. A blank line of a pushed file is not a request.
    const text = entry.trim();
    if (text) starts.add(text, { origin: 'push', nonce: `${batch} ${index}` });
  }
  return starts.take();
}

/** The entry is kept whole, in a system request that reads it again with the spider as it is by then. */
export function describePushed(text: string): Listing {
  const id = hashReject(text);
  const written = text.slice(0, MAX_MASKED).replace(PASSWORD_FIELD, '$1"***"');
  return { id, written, keptUntil: 'retry', retry: makeSystemRequest(START_QUEUE, id, { pushed: text }) };
}

export async function retryPush({ task, lease }: Attempt): Promise<AttemptResult> {
  const { pushed }: { pushed: string } = JSON.parse(lease.data);
  return { result: 'done', ...(await readPushed(task, lease.token, [pushed])) };
}

/**
 * Gives the entries that are not blank. A task would put one that no spider could take in its failed list; here the user
 * is told instead, and `place` says where they wrote it.
 */
export function checkPushed(given: readonly { entry: string; place: string }[]): string[] {
  const entries = given.flatMap(({ entry, place }) => {
    const text = entry.trim();
    if (!text) return [];
    try {
      const target = check(targetSchema, parsePushed(text), 'pushed entry');
      crawlableUrl(target.url);
      buildPayload(target as RequestOptions);
    } catch (error) {
      throw new InputError(`nothing was pushed, because of ${place}: ${readMessage(error)}`);
    }
    return text;
  });
  if (!entries.length) throw new InputError('nothing was pushed; give at least one URL');
  return entries;
}

/** A URL, or scrapy-redis's JSON, in which any further key is form data. */
function parsePushed(text: string): string | { url: string; form?: object } {
  if (!text.startsWith('{')) return text;
  let json: unknown;
  try {
    json = parseExactly(text);
  } catch (error) {
    throw new InputError(`not valid JSON (${readMessage(error).split(/, .?.?.?"/)[0]}); push a URL or {"url": "..."}`);
  }
  const { url, method, meta, options, ...form } = check(pushedSchema, json, 'pushed entry');
  const target = { ...options, url, ...(method && { method }), ...(meta && { meta }) };
  if (!Object.keys(form).length) return target;
  if (String(target.method ?? 'GET').toUpperCase() !== 'GET') return { ...target, form };
  // As in Scrapy's FormRequest, a GET sends its form as the query.
  const withQuery = URL.parse(url);
  if (!withQuery) return target;
  const pairs = Object.entries(form).flatMap(([name, values]) =>
    [values].flat().map((value) => {
      if (!value || typeof value !== 'object') return [name, `${value}`];
      throw new InputError(
        `pushed entry: "${name}" is form data, so give text, a number or a list; or put it in "meta"`,
      );
    }),
  );
  withQuery.search = [withQuery.search, new URLSearchParams(pairs)].filter(Boolean).join('&');
  return { ...target, url: withQuery.href };
}
