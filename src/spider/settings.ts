import { z } from 'zod';
import type { BrowserContext, Context, Interaction, Params } from './context.js';
import { type Target, targetSchema } from './request.js';
import { callback, fields, oneOf } from './validate.js';

/** A RegExp on the whole URL, a glob on the path, or a test. */
export type UrlPattern = RegExp | string | ((url: URL) => boolean);

type Targets = Iterable<Target> | AsyncIterable<Target>;
export type StartUrls = (task: { params: Params }) => Targets | Promise<Targets>;

const glob = z.string().regex(/^[^\p{L}\p{N}]/u, 'a glob is matched against the path, so start it with "/" or "**"');
const pattern = z.union(
  [z.instanceof(RegExp), glob, callback<(url: URL) => boolean>()],
  'expected a RegExp, a glob such as "/item/*", or a function of the URL',
);
const mode = oneOf(['browser', 'static']);
const count = z.int().min(0);
const milliseconds = count.max(2 ** 31 - 1);
const name = z
  .string()
  .regex(/^[\p{L}\p{N}_][\p{L}\p{N}_.-]{0,63}$/u, 'use up to 64 letters, digits, "_", "." and "-"');
const domain = z
  .string()
  .refine((text) => /^[^/\s*]+$/.test(text) && URL.canParse(`http://${text}`), 'write a bare host, such as example.com')
  .transform((text) => new URL(`http://${text}`).hostname);

/** Settings that concern one request: the spider sets them, and a route may override them. */
const perRequest = {
  mode: mode.optional(),
  retries: count.optional(),
  timeoutMs: milliseconds.min(1).optional(),
};

export const REQUEST_DEFAULTS = {
  mode: 'browser',
  retries: 2,
  timeoutMs: 60_000,
} as const;

export const routeSchema = fields({
  ...perRequest,
  match: z.union([pattern, z.literal(false)], 'expected a RegExp, a glob, a function of the URL, or false').optional(),
  list: z.boolean().default(false),
  waitFor: z.string().min(1).optional(),
  interact: callback<(interaction: Interaction) => unknown>().optional(),
  handle: callback<(context: Context | BrowserContext) => unknown>(),
});

export const spiderSchema = fields({
  ...perRequest,
  name,
  startUrls: z
    .union([z.array(targetSchema), callback<StartUrls>()], 'expected a list of URLs or a function')
    .optional(),
  startKey: z.string().min(1).optional(),
  routes: z.record(name, routeSchema).refine((routes) => Object.keys(routes).length, 'give at least one route'),
  queue: oneOf(['priority', 'fifo', 'lifo']).default('priority'),
  dedupe: z.literal('exact').default('exact'),
  allowedDomains: z.array(domain).min(1).optional(),
  deny: z.array(pattern).default([]),
  maxDepth: count.optional(),
  maxPages: count.min(1).optional(),
  politeness: fields({ concurrency: count.min(1).default(8) }).prefault({}),
});

export const PER_REQUEST_SETTINGS = Object.keys(perRequest) as (keyof typeof perRequest)[];
