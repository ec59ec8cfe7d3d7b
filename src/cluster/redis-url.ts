import { z } from 'zod';
import { InputError } from '../spider/errors.js';
import { check, fields } from '../spider/validate.js';

const milliseconds = z.coerce.number().int().positive();
const querySchema = fields({
  connectTimeout: milliseconds.default(4000),
  commandTimeout: milliseconds.optional(),
  keepAlive: milliseconds.default(10_000),
  family: z.coerce
    .number()
    .pipe(z.literal([0, 4, 6]))
    .default(0),
});

/** Splits a Redis URL into the address and the connection options in its query. */
export function parseRedisUrl(text: string): { url: URL; options: z.output<typeof querySchema> } {
  const url = URL.parse(text);
  if (!url?.hostname || !['redis:', 'rediss:'].includes(url.protocol) || !/^\/?\d*$/.test(url.pathname)) {
    throw new InputError('the Redis URL is not valid; write redis://[:password@]host:port[/db], escaping the password');
  }
  const options = check(querySchema, Object.fromEntries(url.searchParams), "the Redis URL's query");
  url.search = '';
  return { url, options };
}
