import * as z from 'zod';
import { callback, fields, oneOf } from '../util/validate.js';
import type { BrowserContext, Context, Interaction } from './context.js';
import type { Middleware } from './middleware.js';
import { location } from './s3.js';
import { dedupeSettings } from './settings/dedupe.js';
import { deliverySettings } from './settings/delivery.js';
import { DURATION_FORM, duration } from './settings/duration.js';
import { flattenPerRequest } from './settings/flatten.js';
import { itemRouteSettings, itemSettings } from './settings/items.js';
import { lifecycleSettings } from './settings/lifecycle.js';
import { monitoringSettings } from './settings/monitoring.js';
import { networkPerRequest, networkSettings } from './settings/network.js';
import { paramSettings } from './settings/params.js';
import { sessionPerRequest, sessionSettings } from './settings/session.js';
import { count, milliseconds, name, pattern } from './settings/values.js';
import { visitorSettings } from './settings/visitor.js';

const domain = z
  .string()
  .refine((text) => /^[^/\s*]+$/.test(text) && URL.canParse(`http://${text}`), 'write a bare host, such as example.com')
  .transform((text) => new URL(`http://${text}`).hostname);

const blockSchema = fields({
  images: z.boolean().default(true),
  fonts: z.boolean().default(true),
  media: z.boolean().default(true),
  /** Text that a URL contains, in which `*` stands for anything, or a RegExp. */
  urls: z.array(z.union([z.string().min(1), z.instanceof(RegExp)], 'expected text or a RegExp')).default([]),
});

export type Block = z.output<typeof blockSchema>;

const selector = z.string().min(1);

const pagination = fields({
  next: selector.optional(),
  scroll: z.union([z.literal(true), selector], 'expected true, or the selector of what scrolls').optional(),
  maxScreens: count.min(1).optional(),
}).refine(
  ({ next, scroll }) => (next === undefined) !== (scroll === undefined),
  "give either next: 'selector' or scroll: true",
);

export type Pagination = z.output<typeof pagination>;

const throttle = fields({
  /** How many requests the host should be working on, on average. */
  targetConcurrency: z.number().min(0.01).default(2),
  maxDelayMs: milliseconds.default(30_000),
});

const visitBounds = fields({
  /** A quiet category is still visited once in this many runs. */
  maxRuns: count.min(1).default(8),
  /** No category is visited again sooner, however often runs start. */
  minInterval: duration.optional(),
  /** The first run after this time visits a category, however quiet. */
  maxInterval: duration.optional(),
}).refine(
  ({ minInterval = 0, maxInterval = minInterval }) => minInterval <= maxInterval,
  'minInterval is longer than maxInterval; swap them',
);

/** Settings that concern one request: the spider sets them, and a route may override them. */
const perRequest = {
  mode: oneOf(['browser', 'static', 'auto']).optional(),
  retries: count.optional(),
  timeoutMs: milliseconds.min(1).optional(),
  settle: z.boolean().optional(),
  ...networkPerRequest,
  ...sessionPerRequest,
  /** Statuses besides 2xx that the handler is given. */
  acceptStatuses: z.array(z.int().min(300).max(999)).optional(),
  /** After decompression. */
  maxBodyBytes: count.min(1).optional(),
  /** For development: keep responses, and answer from them for `ttlMs`. */
  cache: z
    .union([z.boolean(), fields({ ttlMs: count.min(1).optional() })], 'expected true, false or { ttlMs }')
    .optional(),
  /** Whether a later run asks for a list page only if it has changed. Left out: wherever that is safe. */
  conditional: z.boolean().optional(),
  /** What a browser does not load. */
  block: blockSchema.optional(),
  ...flattenPerRequest,
  /** Each request starts with empty storage, but for the login's. True gives it a browser context; false shares storage. */
  isolate: z.boolean().optional(),
  /** Declines cookie banners. */
  dismissBanners: z.boolean().optional(),
  /** The first run that starts this long after a page was done fetches it again. With 'lastmod', its sitemap says when. */
  revisitAfter: z.union([z.literal([false, 'lastmod']), duration], `${DURATION_FORM}, or "lastmod"`).optional(),
};

export const RESPONSE_DEFAULTS = { acceptStatuses: [] as number[], maxBodyBytes: 64 * 2 ** 20 };

export const REQUEST_DEFAULTS = {
  mode: 'browser',
  retries: 2,
  timeoutMs: 60_000,
  cookies: true,
  referer: true,
  ...RESPONSE_DEFAULTS,
  block: blockSchema.parse({}),
} as const;

export const routeSchema = fields({
  ...perRequest,
  /** Further limits for this route's requests to each host. The host's own hold as well. */
  politeness: fields({ concurrency: count.min(1).optional(), delayMs: milliseconds.optional() }).optional(),
  ...itemRouteSettings,
  /** On a list route: follow no link to a further page of the list from one that holds nothing new. */
  stopEarly: z.boolean().optional(),
  /** Runs the handler for each screen of a list: after each click on `next`, or for each viewport of `scroll`. */
  paginate: pagination.optional(),
  match: z.union([pattern, z.literal(false)], 'expected a RegExp, a glob, a function of the URL, or false').optional(),
  list: z.boolean().default(false),
  maxPages: count.min(1).optional(),
  waitFor: selector.optional(),
  capture: z.instanceof(RegExp, { error: 'expected a RegExp for the URLs of the calls' }).optional(),
  interact: callback<(interaction: Interaction) => unknown>().optional(),
  handle: callback<(context: Context | BrowserContext) => unknown>(),
});

export const spiderSchema = fields({
  name,
  ...paramSettings,
  ...perRequest,
  ...lifecycleSettings,
  ...networkSettings,
  ...sessionSettings,
  /** For each host and port, over all workers and all tasks. */
  politeness: fields({
    concurrency: count.min(1).default(8),
    /** From the start of one request to the start of the next. */
    delayMs: milliseconds.default(0),
    /** Lengthens each delay at random, by up to this share of it. */
    jitter: z.number().min(0).max(1).default(0),
    robots: z.boolean().default(true),
    autoThrottle: z
      .union([z.boolean(), throttle], 'expected true, false or { targetConcurrency, maxDelayMs }')
      .transform((given) => (given === true ? throttle.parse({}) : given || undefined))
      .optional(),
  }).prefault({}),
  ...itemSettings,
  ...deliverySettings,
  ...monitoringSettings,
  /** Where every page is recorded, for `reparse`. */
  archive: location.optional(),
  /** Where `save()` stores files. */
  files: location.optional(),
  /** Of one file, after decompression. */
  maxFileBytes: count.min(1).default(10 * 2 ** 30),
  /** Lets pages register service workers. Each request is then isolated. */
  serviceWorkers: z.boolean().optional(),
  routes: z.record(name, routeSchema).refine((routes) => Object.keys(routes).length, 'give at least one route'),
  middleware: z.array(callback<Middleware>()).default([]),
  queue: oneOf(['priority', 'fifo', 'lifo']).default('priority'),
  ...dedupeSettings,
  /** Leaves quiet categories out of some runs. */
  adaptive: z
    .union([z.boolean(), visitBounds], 'expected true, false or { maxRuns, minInterval, maxInterval }')
    .transform((given) => (given === true ? visitBounds.parse({}) : given || undefined))
    .optional(),
  partitions: count.min(1).max(256).default(1),
  allowedDomains: z.array(domain).min(1).optional(),
  deny: z.array(pattern).default([]),
  /** `follow` skips the links that a page marks as nofollow. */
  obeyNofollow: z.boolean().optional(),
  ...visitorSettings,
  maxDepth: count.optional(),
  maxPages: count.min(1).optional(),
  maxPagesPerHost: count.min(1).optional(),
});

export const PER_REQUEST_SETTINGS = Object.keys(perRequest) as (keyof typeof perRequest)[];
