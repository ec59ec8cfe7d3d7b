import type { Element } from 'domhandler';
import type { ItemLinks } from './item-links.js';
import { learnLinkSelector } from './link-selector.js';
import { groupLinks, listAncestors, listLinks, type PageLink } from './links.js';
import type { LoadedPage, Mode } from './loader.js';
import { explorePaging, findPagingLinks, isPageOf, learnPagingSelector, type Paging } from './paging.js';
import type { PlannedLink, PlannedRoute } from './plan.js';
import { isVariant, type Step, searchFrom, type Trail } from './search.js';
import { identify, isBelow, isShapedLike, listSegments } from './url-shape.js';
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
  const explore = async (first: LoadedPage): Promise<Paging> => {
    const paging = await explorePaging(visits, first, (screen) => items.on(screen).map(({ url }) => url));
    // A further page may have rows of another design, such as those that are sold out.
    for (const page of paging.pages) await items.examine(page);
    return paging;
  };
  const own = (await items.examine(start)).length ? await explore(start) : undefined;
  const trail = await searchLists(visits, start, own, items);
  if (!trail && own && !goesOn(own)) {
    for (const { url } of findUnlisted(own, items))
      visits.notes.add(`No list that was found has ${url}, so the spider will miss it, and perhaps others.`);
  }
  if (!trail) return own && toWay(start.requestedUrl, own, [], [], items);

  const paging = await explore(trail.end);
  const { levels, pages } = await findLevels(visits, trail, paging.pages[0].mode, items);
  const others = levels[0]?.from === start && own ? [...pages, ...own.pages] : pages;
  // The category that was found first may be too small to have further pages.
  const withMore = others.find((page) => items.areListedOn(page) && items.on(page).length > items.on(trail.end).length);
  const longest = paging.pages.length === 1 && withMore ? await explore(withMore) : paging;
  const startUrl = (levels[0]?.from ?? trail.end).requestedUrl;
  return longest.paginate
    ? toWay(startUrl, longest, others, levels, items)
    : toWay(startUrl, paging, [...others, ...longest.pages], levels, items);
}

const goesOn = ({ hasMore, paginate }: Paging): boolean => !!(hasMore || paginate);

const identifyListed = (pages: LoadedPage[], items: ItemLinks): Set<string> =>
  new Set(pages.flatMap((page) => items.on(page)).map(({ url }) => identify(url)));

/** The examples that none of a list's pages leads to, by its address or by one that ends in it. */
function findUnlisted({ pages }: Paging, items: ItemLinks): LoadedPage[] {
  const listed = [...identifyListed(pages, items)];
  const isListed = (url: string): boolean => listed.some((each) => `/${each}`.endsWith(`/${identify(url)}`));
  return items.examples.filter(({ url, requestedUrl }) => !isListed(url) && !isListed(requestedUrl));
}

/** Looks for lists beyond the start's `own`, unless that seems to have all the items. */
async function searchLists(
  visits: Visits,
  start: LoadedPage,
  own: Paging | undefined,
  items: ItemLinks,
): Promise<Trail | undefined> {
  if (own && goesOn(own)) return undefined;
  const listed = identifyListed(own?.pages ?? [], items);
  const isPaged = !!own && own.pages.length > 1;
  // A home page shows a few items, and its categories have the rest.
  const isList = isPaged || (listSegments(start.url).length > 0 && items.areListedOn(start));
  if (isList && own && !findUnlisted(own, items).length) return undefined;
  return searchFrom(visits, start, {
    examples: items.examples,
    // A list that lacks an example may be filtered, as one of open issues is.
    skips: (url, from) =>
      items.urls.has(url) ||
      items.isExample(url) ||
      (isList && from === start ? isPageOf(start, url) : isVariant(url, from.url)),
    async isGoal(page) {
      const found = await items.examine(page);
      const hasNew = found.some((url) => !listed.has(identify(url)));
      return items.areListedOn(page) && (hasNew || (!isPaged && findPagingLinks(page).length > 0));
    },
  });
}

/** The steps of a trail that are one category among several, and the pages that were loaded to tell. */
async function findLevels(
  visits: Visits,
  { steps, end }: Trail,
  mode: Mode,
  items: ItemLinks,
): Promise<{ levels: Step[]; pages: LoadedPage[] }> {
  const levels: Step[] = [];
  const pages: LoadedPage[] = [];
  for (const [at, step] of steps.entries()) {
    const next = steps[at + 1];
    items.disown(step.from, step.group.place);
    const urls = new Set(listCategories(step.from, step).map(({ url }) => url));
    urls.delete(step.url);
    const siblings = await visits.visitAll(spread([...urls], next ? 2 : MAX_SIBLINGS), mode);
    for (const page of siblings) await items.examine(page);
    const hasCategory =
      siblings.some((page) => items.areListedAlike(page, end) || (next && listCategories(page, next).length > 0)) ||
      (!next && (await listsBelow(visits, siblings, end, items)));
    // One link of a menu, such as "Shop", is better started from than followed. An item's page is no list.
    const isListed = items.areListedOn(step.from);
    if (!levels.length && (items.urls.has(step.from.url) || (!hasCategory && !isListed))) continue;
    levels.push(step);
    // A page of another template would bring its own links into the selectors.
    const alike = siblings.filter((page) => !items.areListedOn(page) || items.areListedAlike(page, end));
    pages.push(...(await visits.visitAll([step.from.requestedUrl], mode)), ...alike);
  }
  return { levels, pages };
}

/** Whether one of the pages has a subcategory that is a list like `model`. */
async function listsBelow(visits: Visits, pages: LoadedPage[], model: LoadedPage, items: ItemLinks): Promise<boolean> {
  const below = pages.flatMap((page) => listLinks(page).find(({ url }) => isBelow(url, page.url))?.url ?? []);
  for (const page of await visits.visitAll(below.slice(0, 2), model.mode)) {
    await items.examine(page);
    if (items.areListedAlike(page, model)) return true;
  }
  return false;
}

/** The links on a page that stand where the step's link did, and look like it. */
function listCategories(page: LoadedPage, { group, url: taken }: Step): PageLink[] {
  const links = groupLinks(page).find(({ place }) => place === group.place)?.links ?? [];
  const [section] = listSegments(taken);
  const isAlike = (url: string): boolean =>
    isShapedLike(url, [taken]) ||
    (listSegments(url)[0] === section && listSegments(url).length > 1) ||
    !group.isInFrame;
  // A menu's other levels hold categories too.
  const findMenu = ({ element }: PageLink): Element | undefined =>
    listAncestors(element).findLast(({ name }) => name === 'ul');
  const menus = new Set(group.isInFrame ? links.flatMap((link) => findMenu(link) ?? []) : []);
  const isInMenu = (link: PageLink): boolean => menus.has(findMenu(link) as Element);
  return [...new Set([...links, ...listLinks(page).filter(isInMenu)])].filter(
    ({ url }) => url === taken || isAlike(url),
  );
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
