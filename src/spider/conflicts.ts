import { InputError } from '../util/errors.js';
import { readsFrames } from './settings/flatten.js';
import type { ResolvedRoute, Settings } from './spider.js';

/** A route, and the settings of its spider. */
interface Setup {
  spider: Settings;
  route: ResolvedRoute;
}

/** Whether a setting is in use, by the name that users know it by. */
type Uses = Record<string, (setup: Setup) => unknown>;

/** A row of the table, and of `docs/reference/conflicts.md`, which `npm run manual` writes from it. */
export interface Conflict {
  /** In the manual's words. */
  under: string;
  excludes: Uses;
  /** What the user is told about one of those settings. A refusal's includes the fix. */
  reason(setting: string): string;
}

const uses =
  <Given>(read: (setup: Setup) => Given) =>
  (...names: (keyof Given & string)[]): Uses =>
    Object.fromEntries(names.map((name) => [name, (setup: Setup) => read(setup)[name]]));
const onSpider = uses(({ spider }) => spider);
/** On the route itself. A spider's own setting just passes over the routes that it does not suit. */
const onRoute = uses(({ spider, route }) => spider.routes[route.name] ?? route);
const onEither = uses(({ route }) => route);

/** What a spider is refused for when it loads. An error about one route's settings names that route. */
export const REFUSALS: (Conflict & { when(setup: Setup): unknown; namesRoute?: true })[] = [
  {
    under: "A route with `mode: 'static'`",
    when: ({ route }) => route.mode === 'static',
    excludes: onRoute('interact', 'capture', 'settle', 'flatten', 'paginate', 'isolate', 'dismissBanners'),
    reason: (setting) => `${setting} needs a browser; remove it or set mode: 'browser'`,
    namesRoute: true,
  },
  {
    under: 'A spider whose routes are all static',
    when: ({ spider }) => Object.values(spider.routes).every(({ mode = spider.mode }) => mode === 'static'),
    excludes: onSpider('flatten', 'serviceWorkers'),
    reason: (setting) => `${setting} needs a browser, and every route is static; remove it or set mode: 'browser'`,
  },
  {
    under: 'A route with `paginate`',
    when: ({ route }) => route.paginate,
    excludes: onRoute('cache', 'conditional'),
    reason: (setting) => `paginate needs a live page, which rules out ${setting}; remove ${setting}`,
    namesRoute: true,
  },
  {
    under: 'A list',
    when: ({ route }) => route.list,
    excludes: onRoute('revisitAfter'),
    reason: (setting) => `every run fetches a list again; remove ${setting}, or list: true`,
    namesRoute: true,
  },
  {
    under: 'A list whose `flatten` reads frames',
    when: ({ route }) => route.list && route.mode !== 'static' && readsFrames(route),
    excludes: onEither('conditional'),
    reason: (setting) =>
      `${setting} can't tell whether a frame has changed; remove it, or set flatten: { frames: false }`,
    namesRoute: true,
  },
  {
    under: 'A route that is no list',
    when: ({ route }) => !route.list,
    excludes: onRoute('stopEarly'),
    reason: (setting) => `${setting} is for lists; remove it or set list: true`,
    namesRoute: true,
  },
  {
    under: '`partitions` above 1',
    when: ({ spider }) => spider.partitions > 1,
    excludes: {
      ...onSpider('maxPages', 'maxPagesPerHost'),
      "a route's maxPages": ({ route }) => route.maxPages,
      ...onSpider('adaptive'),
      ...onRoute('stopEarly'),
      "queue: 'fifo'": ({ spider }) => spider.queue === 'fifo',
      "queue: 'lifo'": ({ spider }) => spider.queue === 'lifo',
    },
    reason: (setting) => `${setting} can't be kept exact across partitions; remove it, or set partitions: 1`,
  },
  {
    under: 'No `itemKey`',
    when: ({ spider }) => !spider.itemKey,
    excludes: onSpider('changes'),
    reason: (setting) => `${setting} needs to tell one item from another; add an itemKey, such as itemKey: ['sku']`,
  },
  {
    under: 'No `changes`',
    when: ({ spider }) => !spider.changes,
    excludes: { "a sink's changes": ({ spider }) => spider.sinks.some((sink) => sink.changes) },
    reason: () => 'a sink asks for changes, and the spider finds none; add changes: true to the spider',
  },
];

type FasterWay = 'http' | 'api' | 'app';

const FASTER_WAYS: FasterWay[] = ['http', 'api', 'app'];

/** What closes one of auto mode's faster ways to a route, which is then crawled by a slower one. */
export const OBSTACLES: (Conflict & { ways: FasterWay[]; hint?(setting: string): string })[] = [
  {
    under: 'Every faster way',
    ways: FASTER_WAYS,
    excludes: onRoute('interact', 'paginate'),
    reason: (setting) => `${setting} needs a fresh load of each page`,
  },
  {
    under: 'The `http` way',
    ways: ['http'],
    // Samples that happen to have no frame or shadow root would say nothing of the pages that do.
    excludes: onEither('flatten'),
    reason: (setting) => `${setting} needs a browser`,
  },
  {
    under: 'The `app` way',
    ways: ['app'],
    excludes: {
      ...onEither('cache', 'conditional', 'flatten', 'isolate', 'dismissBanners'),
      'cookies: false': ({ route }) => !route.cookies,
      // Inside an app no X-Robots-Tag is seen.
      ...onSpider('serviceWorkers', 'obeyNofollow'),
    },
    reason: (setting) => `${setting} rules out navigating inside the app`,
    hint: (setting) => `remove ${setting}`,
  },
];

/** The first of a row's settings that a setup uses. */
function findExcluded({ excludes }: Conflict, setup: Setup): string | undefined {
  return Object.keys(excludes).find((name) => excludes[name]?.(setup));
}

export function refuseConflicts(spider: Settings, routes: ResolvedRoute[]): void {
  for (const row of REFUSALS) {
    for (const route of routes.filter((route) => row.when({ spider, route }))) {
      const setting = findExcluded(row, { spider, route });
      if (setting) throw new InputError(`${row.namesRoute ? `route "${route.name}": ` : ''}${row.reason(setting)}`);
    }
  }
}

/** Whether one setting closes all of auto mode's faster ways to a route. */
export function closesEveryWay(spider: Settings, route: ResolvedRoute): boolean {
  return OBSTACLES.some((row) => row.ways === FASTER_WAYS && findExcluded(row, { spider, route }));
}

/** What in a route's settings, or its spider's, closes one of auto mode's ways to it. */
export function findObstacle(way: FasterWay, spider: Settings, route: ResolvedRoute) {
  for (const row of OBSTACLES.filter(({ ways }) => ways.includes(way))) {
    const setting = findExcluded(row, { spider, route });
    if (setting) return { reason: row.reason(setting), hint: row.hint?.(setting) };
  }
  return undefined;
}
