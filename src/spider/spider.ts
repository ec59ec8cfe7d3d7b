import { hash } from 'node:crypto';
import { resolve as resolvePath } from 'node:path';
import { inspect } from 'node:util';
import * as z from 'zod';
import { InputError, readMessage } from '../util/errors.js';
import { check, suggest } from '../util/validate.js';
import { refuseConflicts } from './conflicts.js';
import type { Params } from './context.js';
import { globMatcher } from './glob.js';
import { isJob, type JobRun, jobToSpider } from './job.js';
import { mayTake } from './may-take.js';
import { type Overrides, overridden } from './overrides.js';
import { BadUrl } from './request.js';
import { ignoredParams, TRACKING_PARAMS } from './settings/dedupe.js';
import { type DeclaredParams, paramSettings, readParams } from './settings/params.js';
import type { UrlPattern } from './settings/values.js';
import { PER_REQUEST_SETTINGS, REQUEST_DEFAULTS, type routeSchema, spiderSchema } from './settings.js';
import { SpiderSecrets } from './spider-secrets.js';

export type Settings = z.output<typeof spiderSchema>;
type RouteSettings = z.output<typeof routeSchema>;

/** A route with the spider's settings and the defaults filled in. */
export type ResolvedRoute = RouteSettings &
  Required<Pick<RouteSettings, keyof typeof REQUEST_DEFAULTS>> & { name: string; matches(url: URL): boolean };

/** What was fixed when a task was made. A task of an earlier release has neither. */
export interface TaskTerms {
  /** The tracking parameters that its fingerprints leave out. */
  trackingParams?: readonly string[];
  /** Where it was submitted or deployed from, which is where its relative paths start. */
  folder?: string;
}

/** A checked spider, for one task's params. */
export class Spider {
  readonly settings: Settings;
  /** What its code gets: of the declared types, and with the defaults. */
  readonly params: Params;
  readonly routes: ReadonlyMap<string, ResolvedRoute>;
  /** Set if this is a job, and not a crawl. */
  readonly job: JobRun | undefined;
  /** Whether the tasks that it is submitted after must keep their items for it. */
  readonly readsParents: boolean;
  /** Whether a first run should give something. Its handlers may only follow links, or other tasks may have had its pages. */
  readonly owesItems: boolean;
  /** A hash of its bundle, or of its routes if it has none. */
  readonly codeHash: string;
  /** All that its fingerprints leave out. */
  ignoredParams: readonly string[];
  /** Where its relative paths start, if not in the working directory. */
  folder: string | undefined;
  readonly #denied: ((url: URL) => boolean)[];

  constructor(
    exported: unknown,
    readonly givenParams: Params,
    /** An error's stack, cut down to the author's own files and lines. */
    readonly trace: (error: unknown) => string | undefined = () => undefined,
    overrides?: Overrides,
    codeHash?: string,
    readonly secrets = new SpiderSecrets(),
  ) {
    if (exported === undefined) throw new InputError('no spider found; write "export default defineSpider({ ... })"');
    const declared = readDeclaredParams(exported);
    this.params = declared ? (readParams(declared, givenParams) as Params) : givenParams;
    const given = typeof exported === 'function' ? exported({ params: this.params }) : exported;
    if (typeof exported === 'function' && given?.params !== undefined) {
      throw new InputError(
        'params must be declared before the function that takes them; write defineSpider({ name, params }, ({ params }) => ({ ... }))',
      );
    }
    this.job = isJob(given) ? given.run.bind(given) : undefined;
    const definition = isJob(given) ? jobToSpider(given) : given;
    this.settings = check(spiderSchema, overrides ? overridden(definition, overrides) : definition, 'spider');
    this.codeHash = codeHash ?? hashRoutes(this.settings);
    this.readsParents = mayTake(isJob(given) ? given.run : this.settings.startUrls, ['parents']);
    const gives = Object.values(this.settings.routes).some(({ handle }) => mayTake(handle, ['emit', 'save', 'submit']));
    this.owesItems = gives && this.settings.sharedDedupe === undefined;
    this.ignoredParams = ignoredParams(this.settings.ignoreParams, TRACKING_PARAMS);
    this.routes = new Map(
      Object.entries(this.settings.routes).map(([name, route]) => [name, resolve(name, route, this.settings)]),
    );
    // "/logout" also denies what lies below it.
    this.#denied = this.settings.deny
      .flatMap((pattern): UrlPattern[] =>
        typeof pattern === 'string' ? [pattern, `${pattern.replace(/\/$/, '')}/**`] : [pattern],
      )
      .map((pattern) => matcher(pattern, 'a "deny" function'));
    refuseConflicts(this.settings, [...this.routes.values()]);
    for (const name of routeNamesUsed(this.settings)) this.route(name);
  }

  /** Until this is called, it is the spider of a new task. */
  adopt({ trackingParams, folder }: TaskTerms): void {
    this.ignoredParams = ignoredParams(this.settings.ignoreParams, trackingParams);
    this.folder = folder;
    for (const setting of ['archive', 'files'] as const) {
      const location = this.settings[setting];
      if (folder && typeof location === 'string') this.settings[setting] = resolvePath(folder, location);
    }
  }

  get name(): string {
    return this.settings.name;
  }

  get startKey(): string {
    return this.settings.startKey ?? `${this.name}:start_urls`;
  }

  route(name: string): ResolvedRoute {
    const route = this.routes.get(name);
    if (route) return route;
    throw new InputError(`unknown route "${name}"; ${suggest(name, [...this.routes.keys()])}`);
  }

  /** How sitemap files are fetched: with the spider's settings, over plain HTTP, in every run. */
  sitemapRoute(name: string): ResolvedRoute {
    return resolve(name, { mode: 'static', list: true, match: false, acceptStatuses: [], handle() {} }, this.settings);
  }

  routeFor(url: URL): ResolvedRoute {
    for (const route of this.routes.values()) if (route.matches(url)) return route;
    throw new BadUrl('no_route', 'no route matches this URL; widen a route\'s "match", or name one with "route"');
  }

  denies(url: URL): boolean {
    return this.#denied.some((matches) => matches(url));
  }
}

/** The params that a spider's default export declares. This calls none of its code. */
export function readDeclaredParams(exported: unknown): DeclaredParams | undefined {
  return check(z.object(paramSettings), { params: Object(exported).params }, 'spider').params;
}

/** Which of a worker's two counts must be above 0 for it to run a route. */
export function slotsNeededBy({ mode }: ResolvedRoute): 'concurrency' | 'browsers' {
  return mode === 'static' ? 'concurrency' : 'browsers';
}

function hashRoutes({ routes }: Settings): string {
  return hash(
    'sha256',
    JSON.stringify(Object.entries(routes).map(([name, route]) => [name, Object.values(route).map(String)])),
  );
}

function resolve(name: string, route: RouteSettings, spider: Settings): ResolvedRoute {
  const given = PER_REQUEST_SETTINGS.map((key) => [key, route[key] ?? spider[key]]).filter(([, set]) => set != null);
  const { match = () => true } = route;
  return {
    ...route,
    ...REQUEST_DEFAULTS,
    ...Object.fromEntries(given),
    // A stored copy of a page has none of its calls, and only its first screen.
    ...((route.capture || route.paginate) && { cache: false, conditional: false }),
    name,
    matches: match === false ? () => false : matcher(match, `route "${name}": its "match" function`),
  };
}

function matcher(pattern: UrlPattern, subject: string): (url: URL) => boolean {
  if (typeof pattern === 'function') {
    return (url) => {
      try {
        return pattern(url);
      } catch (error) {
        const cause = error instanceof Error ? readMessage(error) : inspect(error);
        throw new BadUrl('pattern_threw', `${subject} threw on this URL (${cause}); have it return true or false`);
      }
    };
  }
  // Unlike test(), search() ignores the position that a /g or /y RegExp remembers.
  if (typeof pattern !== 'string') return (url) => url.href.search(pattern) >= 0;
  return globMatcher(pattern);
}

/**
 * Route names that are written out in start URLs and in calls of follow and enqueue, so that a misspelt one is refused
 * before any handler has run. It is only an early check: every name is looked up again when it is used.
 */
function routeNamesUsed({ startUrls = [], routes }: Settings): string[] {
  const named = (code: unknown, pattern: RegExp): string[] =>
    [...`${code}`.replace(/\$\{[^{}]*\}|\bmeta: \{[^{}]*\}/g, '').matchAll(pattern)].flatMap((match) => match[1] ?? []);
  return [
    ...(Array.isArray(startUrls)
      ? startUrls.flatMap((target) => ('route' in target && target.route) || [])
      : named(startUrls, /\{\s*url\b[^{}]*\broute: "([^"]*)"\s*[,}]/g)),
    ...Object.values(routes).flatMap(({ handle }) =>
      named(handle, /\b(?:follow|enqueue)\([^(){}]*\{[^{}]*\broute: "([^"]*)"\s*[,}]/g),
    ),
  ];
}
