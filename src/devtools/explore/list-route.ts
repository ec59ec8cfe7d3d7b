import type { ItemLinks } from './item-links.js';
import { learnLinkSelector } from './link-selector.js';
import { groupLinks, listLinks, type PageLink } from './links.js';
import type { LoadedPage } from './loader.js';
import { explorePaging, findPagingLinks, learnPagingSelector, type Paging } from './paging.js';
import type { PlannedLink, PlannedRoute } from './plan.js';
import { type Step, searchFrom } from './search.js';
import { identify, isShapedLike, listSegments } from './url-shape.js';
import { spread, type Visits } from './visits.js';

const MAX_SIBLINGS = 6;

/** The route that leads from the start to the items, through any categories and pages. */
export interface ListWay {
  startUrl: string;
  route: PlannedRoute;
  hasCategories: boolean;
}

/** Finds the lists that hold the items' links: the start page, or those that it leads to. */
export async function findLists(visits: Visits, start: LoadedPage, items: ItemLinks): Promise<ListWay | undefined> {
  const explore = (page: LoadedPage): Promise<Paging> =>
    explorePaging(visits, page, (screen) => items.on(screen).map(({ url }) => url));
  const listed = await items.examine(start);
  const own = listed.length ? await explore(start) : undefined;
  // A home page shows a few items, and its categories have the rest.
  const isWhole =
    own &&
    (own.pages.length > 1 ||
      (listSegments(start.url).length > 0 &&
        items.areListedOn(start) &&
        items.examples.every(({ url, requestedUrl }) =>
          listed.some((each) => [url, requestedUrl].map(identify).includes(identify(each))),
        )));
  const trail = isWhole
    ? undefined
    : await searchFrom(visits, start, {
        examples: items.examples,
        skips: (url) => items.urls.has(url) || items.isExample(url),
        async isGoal(page) {
          const found = await items.examine(page);
          return (
            items.areListedOn(page) && (found.some((url) => !listed.includes(url)) || findPagingLinks(page).length > 0)
          );
        },
      });
  if (!trail) return own && toWay(start.requestedUrl, own, [], [], items);

  const paging = await explore(trail.end);
  const { mode } = paging.pages[0];
  const steps = [...trail.steps];
  const others: LoadedPage[] = [];
  const levels: Step[] = [];
  for (const step of steps) {
    const siblings = listCategories(step.from, step)
      .map(({ url }) => url)
      .filter((url) => url !== step.url);
    const pages = await visits.visitAll(spread([...new Set(siblings)], step === steps.at(-1) ? MAX_SIBLINGS : 2), mode);
    for (const page of pages) await items.examine(page);
    // One link of a menu, such as "Shop", is better started from than followed.
    const isOnlyWay =
      step === steps.at(-1)
        ? !pages.some((page) => items.areListedOn(page) || hasSubcategories(page, step))
        : !pages.some(
            (page) => items.areListedOn(page) || listCategories(page, steps[steps.indexOf(step) + 1] as Step).length,
          );
    if (isOnlyWay && !levels.length && !items.areListedOn(step.from)) continue;
    levels.push(step);
    others.push(...(await visits.visitAll([step.from.requestedUrl], mode)), ...pages);
  }
  // The category that was found first may be too small to have further pages.
  const withMore = others.find(
    (page) =>
      items.areListedOn(page) &&
      page.$('button, [role=button]').length &&
      items.on(page).length > items.on(trail.end).length,
  );
  const longest = paging.pages.length === 1 && withMore ? await explore(withMore) : paging;
  return toWay((levels[0]?.from ?? trail.end).requestedUrl, longest.paginate ? longest : paging, others, levels, items);
}

function hasSubcategories(page: LoadedPage, step: Step): boolean {
  return listLinks(page).some(
    ({ url }) =>
      url.startsWith(page.url) && listSegments(url).length > listSegments(step.url).length && !step.group.isInFrame,
  );
}

/** The links on a page that stand where the step's link did, and look like it. */
function listCategories(page: LoadedPage, { group, url: taken }: Step): PageLink[] {
  const links = groupLinks(page).find(({ place }) => place === group.place)?.links ?? [];
  const [section] = listSegments(taken);
  const isAlike = (url: string): boolean =>
    isShapedLike(url, [taken]) ||
    (listSegments(url)[0] === section && listSegments(url).length > 1) ||
    !group.isInFrame;
  return links.filter(({ url }) => url === taken || isAlike(url));
}

function toWay(
  startUrl: string,
  { pages, paginate }: Paging,
  others: LoadedPage[],
  levels: Step[],
  items: ItemLinks,
): ListWay {
  const samples = [...new Set([...pages, ...others])];
  const selectors: [PlannedLink['purpose'], string | undefined][] = [
    ['detail', learnLinkSelector(samples, (page) => items.on(page))],
    ['paging', paginate ? undefined : learnPagingSelector(samples)],
    ...levels.map((step): ['category', string | undefined] => {
      const from = samples.filter(({ url }) => url === step.from.url);
      return ['category', learnLinkSelector(from, (page) => listCategories(page, step))];
    }),
  ];
  const follow = selectors.flatMap(([purpose, selector], at) =>
    selector && selectors.findIndex(([, other]) => other === selector) === at ? { selector, purpose } : [],
  );
  for (const { url } of samples.flatMap((page) => items.on(page))) items.urls.add(url);
  const route = { name: 'list', mode: pages[0].mode, list: true, paginate, follow, hasItems: false, samples };
  return { startUrl, route, hasCategories: levels.length > 0 };
}
