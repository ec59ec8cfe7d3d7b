import * as z from 'zod';
import { InputError } from '../util/errors.js';
import { stringifyExactly } from '../util/large-integers.js';
import { fields } from '../util/validate.js';
import { asProxyUrl } from './proxy-url.js';

const MAX_URL_LENGTH = 8192;
const MAX_SESSION_LENGTH = 200;
const MAX_PRIORITY = 1_000_000;

/** Travels as JSON from a request to all that descend from it. */
export type Meta = Record<string, unknown>;

export const headersSchema = z
  .record(
    z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, 'is not a valid header name'),
    z.string().regex(/^[\t\x20-\x7e\x80-\xff]*$/, 'a header value must be one line of Latin-1 text; encode it first'),
  )
  .transform((headers) =>
    Object.fromEntries(Object.entries(headers).map(([name, text]) => [name.toLowerCase(), text])),
  );

export const formValue = z.union([z.string(), z.number(), z.bigint(), z.boolean()]);

/** It is often cut from a page, so its white space is tidied. */
export const categorySchema = z
  .string()
  .overwrite((text) => text.trim().replace(/\s+/g, ' '))
  .regex(/^[^\p{Cc}\p{Cs}]{1,200}$/u, 'give a name of 1 to 200 characters, none of them a control character');

const optionFields = {
  /** The route that handles the page, whatever its URL matches. */
  route: z.string().optional(),
  /** Higher goes first. */
  priority: z.int().min(-MAX_PRIORITY).max(MAX_PRIORITY).optional(),
  meta: z.record(z.string(), z.unknown()).optional(),
  /** What the history counts it under. Its descendants inherit it. */
  category: categorySchema.optional(),
  method: z
    .string()
    .regex(/^[a-z]+$/i, 'expected a method such as GET or POST')
    .toUpperCase()
    .optional(),
  headers: headersSchema.optional(),
  body: z.string().optional(),
  /** Sent as a JSON body, by POST unless `method` is given. */
  json: z.unknown().optional(),
  /** Sent as a form, by POST unless `method` is given. */
  form: z.record(z.string(), z.union([formValue, z.array(formValue)], 'expected text, a number or a list')).optional(),
  proxy: z.string().overwrite(asProxyUrl).optional(),
  userAgent: z.string().optional(),
  /** The name of one of `login.accounts`. */
  account: z.string().optional(),
  /** Gives it that name's cookies and storage, and is part of its fingerprint. Its descendants inherit it. */
  session: z
    .union([z.string().min(1).max(MAX_SESSION_LENGTH), z.literal(false)], 'expected a name, or false for no session')
    .optional(),
  /** `false` fetches the page even if it has been seen. */
  dedupe: z.boolean().optional(),
  /** Replaces the fingerprint: requests with one key are one request. */
  key: z.string().optional(),
};

export const optionsSchema = fields(optionFields);
export const targetSchema = z.union(
  [z.string().transform((url) => ({ url })), fields({ url: z.string(), ...optionFields })],
  'expected a URL or { url, ...options }',
);

export type RequestOptions = z.input<typeof optionsSchema>;
/** A URL, alone or with its options. */
export type Target = string | ({ url: string } & RequestOptions);

/** A request as handlers and middleware see it. */
export interface Request {
  url: string;
  method: string;
  /** Names are in lower case. */
  headers: Record<string, string>;
  body: string | undefined;
  /** Set if each character of `body` is one byte, as for a multipart form in a legacy charset. Otherwise it is UTF-8. */
  bodyEncoding?: 'latin1';
  meta: Meta;
  /** Its own, or that of its nearest ancestor that has one. */
  category?: string;
  /** The name of the session whose cookies and storage it has. */
  session?: string;
  route: string;
  /** Links followed since a start URL. */
  depth: number;
  /** 1 on the first try. */
  attempt: number;
  /** Each of these three is chosen from the settings, unless the request names one. */
  proxy?: string;
  userAgent?: string;
  account?: string;
}

export interface Payload {
  method?: string;
  headers?: Record<string, string>;
  body?: string;
}

/** The session of a request with these options, which comes from a page of the session `inherited`. */
export function sessionOf({ session }: RequestOptions, inherited?: string): string | undefined {
  return (session ?? inherited) || undefined;
}

/** The bytes that a request sends. */
export function encodeBody({ body, bodyEncoding }: Pick<Request, 'body' | 'bodyEncoding'>): Buffer | undefined {
  return body === undefined ? undefined : Buffer.from(body, bodyEncoding);
}

/** Turns `body`, `json` or `form` into what goes on the wire. */
export function buildPayload({ method, headers, body, json, form }: RequestOptions): Payload {
  if ([body, json, form].filter((given) => given !== undefined).length > 1) {
    throw new InputError('a request takes only one of body, json and form');
  }
  const typed = (type: string, text: string): Payload => ({
    method: method ?? 'POST',
    headers: { 'content-type': type, ...headers },
    body: text,
  });
  if (json !== undefined) return typed('application/json', stringifyExactly(json));
  if (form === undefined) return { method: method ?? (body === undefined ? undefined : 'POST'), headers, body };
  const pairs = Object.entries(form).flatMap(([name, values]) => [values].flat().map((value) => [name, `${value}`]));
  return typed('application/x-www-form-urlencoded', new URLSearchParams(pairs).toString());
}

/** A URL that can't be crawled. `kind` names it in the stats. */
export class BadUrl extends InputError {
  constructor(
    readonly kind: 'invalid' | 'scheme' | 'too_long' | 'no_route' | 'pattern_threw',
    message: string,
  ) {
    super(message);
  }
}

/** Resolves `text` as a browser would, and accepts only what can be crawled. */
export function crawlableUrl(text: string, base?: string): URL {
  const url = URL.parse(text, base);
  if (!url) throw new BadUrl('invalid', 'not a valid URL; write it in full, as in https://example.com/page');
  if (url.protocol !== 'http:' && url.protocol !== 'https:') {
    throw new BadUrl('scheme', `only http and https URLs are crawled, not ${url.protocol}`);
  }
  if (url.href.length > MAX_URL_LENGTH) {
    throw new BadUrl('too_long', `the URL is past the length limit of ${MAX_URL_LENGTH} characters`);
  }
  return url;
}
