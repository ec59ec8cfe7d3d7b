import type { z } from 'zod';
import type { BrowserContext, Context, Params } from './context.js';
import type { Target } from './request.js';
import type { StartUrls } from './settings/lifecycle.js';
import type { routeSchema, spiderSchema } from './settings.js';

type RouteSettings = Omit<z.input<typeof routeSchema>, 'mode' | 'handle'>;

interface RouteByMode {
  browser: RouteSettings & { handle(context: BrowserContext): unknown };
  static: Omit<RouteSettings, 'interact'> & { handle(context: Context): unknown };
}

export type Mode = keyof RouteByMode;

/** A route of a spider whose own mode is `Default`. */
export type Route<Default extends Mode = 'browser'> =
  ({ mode?: undefined } & RouteByMode[Default]) | { [M in Mode]: { mode: M } & RouteByMode[M] }[Mode];

export interface SpiderDefinition<Default extends Mode = 'browser'>
  extends Omit<z.input<typeof spiderSchema>, 'mode' | 'routes' | 'startUrls'> {
  mode?: Default;
  startUrls?: readonly Target[] | StartUrls;
  routes: Record<string, Route<NoInfer<Default>>>;
}

/** A function's result is told apart by its `mode`: TypeScript would type its handlers before it had inferred one. */
type DefinitionByMode = SpiderDefinition<'browser'> | (SpiderDefinition<'static'> & { mode: 'static' });

export type SpiderModule<Default extends Mode = 'browser'> =
  SpiderDefinition<Default> | ((task: { params: Params }) => DefinitionByMode);

/** Types a spider. Export the result as the file's default; it is checked when it is run or submitted. */
export function defineSpider<Default extends Mode = 'browser'>(spider: SpiderModule<Default>): SpiderModule<Default> {
  return spider;
}
