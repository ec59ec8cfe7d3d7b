import type { Logger } from 'pino';
import * as z from 'zod';
import { callback, fields } from '../../util/validate.js';
import type { Item, Params } from '../context.js';
import type { Parents } from '../parents.js';
import { type Meta, type Target, targetSchema } from '../request.js';

type Targets = Iterable<Target> | AsyncIterable<Target>;
export type StartUrls = (task: { params: Params; parents: Parents }) => Targets | Promise<Targets>;

/** What every hook is given. */
export interface HookContext {
  taskid: number;
  run: number;
  params: Params;
  log: Logger;
  /** Aborts when the hook's time is up or the worker hands it back. */
  signal: AbortSignal;
}

export interface FailedRequest {
  url: string;
  error: string;
  attempts: number;
  run: number;
  route?: string;
  method?: string;
  meta?: Meta;
  /** The lines of the spider that threw. */
  stack?: string;
  /** The site no longer has the page, so it does not count as failed. */
  gone?: true;
}

/** What each hook is given besides. */
export interface HookEvents {
  runStarted: object;
  runFinished: {
    reason: string;
    /** Totals over all runs, as `stat` shows them. */
    stats: Record<string, number | string>;
    /** This run alone. */
    progress: { pages: number; items: number; failures: number; gone?: number };
  };
  item: { item: Item; type: string; url: string };
  requestFailed: FailedRequest;
}

export type Hooks = { [Name in keyof HookEvents]?: (event: HookContext & HookEvents[Name]) => unknown };

/** How runs begin and end. */
export const lifecycleSettings = {
  startUrls: z
    .union([z.array(targetSchema), callback<StartUrls>()], 'expected a list of URLs or a function')
    .optional(),
  startKey: z.string().min(1).optional(),
  /** URLs of sitemaps, of sitemap indexes, or of a robots.txt that names some. */
  sitemaps: z
    .union(
      [z.array(z.string()), callback<(task: { params: Params }) => string[] | Promise<string[]>>()],
      'expected a list of URLs or a function',
    )
    .optional(),
  hooks: fields({
    runStarted: callback<Hooks['runStarted']>().optional(),
    runFinished: callback<Hooks['runFinished']>().optional(),
    item: callback<Hooks['item']>().optional(),
    requestFailed: callback<Hooks['requestFailed']>().optional(),
  }).default({}),
};
