import type * as z from 'zod';
import type { BrowserContext, Context, Params, Typed } from './context.js';
import type { Target } from './request.js';
import type { StartUrls } from './settings/lifecycle.js';
import type { routeSchema, spiderSchema } from './settings.js';

type RouteSettings = Omit<z.input<typeof routeSchema>, 'mode' | 'handle'>;

/** Each route's `schema`, by the route's name. */
type AnySchemas = Record<string, unknown>;

interface RouteByMode<Schema = unknown> {
  browser: RouteSettings & { handle(context: Typed<BrowserContext, Schema>): unknown };
  auto: RouteSettings & { handle(context: Typed<BrowserContext, Schema>): unknown };
  static: Omit<RouteSettings, 'interact' | 'capture' | 'flatten' | 'paginate' | 'isolate' | 'dismissBanners'> & {
    handle(context: Typed<Context, Schema>): unknown;
  };
}

export type Mode = keyof RouteByMode;

/** A route of a spider whose own mode is `Default`. */
export type Route<Default extends Mode = 'browser', Schema = unknown> = { schema?: Schema } & (
  | ({ mode?: undefined } & RouteByMode<NoInfer<Schema>>[Default])
  | { [M in Mode]: { mode: M } & RouteByMode<NoInfer<Schema>>[M] }[Mode]
);

export interface SpiderDefinition<Default extends Mode = 'browser', Schemas = AnySchemas>
  extends Omit<z.input<typeof spiderSchema>, 'mode' | 'routes' | 'startUrls'> {
  mode?: Default;
  startUrls?: readonly Target[] | StartUrls;
  routes: { [Name in keyof Schemas]: Route<NoInfer<Default>, Schemas[Name]> };
}

/** A function's result is told apart by its `mode`: TypeScript would type its handlers before it had inferred one. */
type DefinitionByMode =
  | SpiderDefinition<'browser'>
  | (SpiderDefinition<'static'> & { mode: 'static' })
  | (SpiderDefinition<'auto'> & { mode: 'auto' });

export type SpiderModule<Default extends Mode = 'browser', Schemas = AnySchemas> =
  SpiderDefinition<Default, Schemas> | ((task: { params: Params }) => DefinitionByMode);

/** Types a spider. Export the result as the file's default; it is checked when it is run or submitted. */
export function defineSpider<Default extends Mode = 'browser', Schemas extends AnySchemas = AnySchemas>(
  spider: SpiderModule<Default, Schemas>,
): SpiderModule<Default, Schemas> {
  return spider;
}
