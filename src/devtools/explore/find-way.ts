import { planClicks } from './clickable-rows.js';
import { findList, guessItems } from './guess-items.js';
import { ItemLinks } from './item-links.js';
import { ACTION_URL, FILE_URL, listLinks } from './links.js';
import { findLists, type ListWay } from './list-route.js';
import type { LoadedPage, PageLoader } from './loader.js';
import { countLetters, listTexts, mayChange } from './page-content.js';
import { explorePaging, findPagingLinks, findRepeatedPage, isPageOf, learnPagingSelector } from './paging.js';
import type { Plan, PlannedRoute } from './plan.js';
import {
  identify,
  isDistinctive,
  isSameList,
  learnMatch,
  listSegments,
  matchExactly,
  matches,
  withoutPageNumber,
} from './url-shape.js';
import { spread, Visits } from './visits.js';

const SAMPLES = 6;
/** With no examples, a page is rendered if its HTML has less than this share of the text that a browser shows. */
const MIN_STATIC_SHARE = 0.8;

export interface WayOptions {
  /** Pages that hold items. */
  examples?: string[];
  /** Whether those pages hold several items each. Left out, they do if they are pages of the start's list. */
  hasRows?: boolean;
  /** How many of the values of the example at `index` a page lacks. */
  countMissing?(page: LoadedPage, index: number): number;
}

type Way = Omit<Plan, 'examples' | 'notes'>;

/** Looks at a few pages of a site, and plans the routes from its start to pages like the examples, or to what it lists. */
export async function findWay(loader: PageLoader, startUrl: string, options: WayOptions = {}): Promise<Plan> {
  const visits = new Visits(loader);
  const [start, examples] = await Promise.all([visits.require(startUrl, 'static'), loadExamples(visits, options)]);
  const way = examples.length
    ? await planForExamples(visits, start, examples, options)
    : await planUnaided(visits, start);
  const [first] = way.startUrls;
  if (way.kind === 'rows') way.deny = findRepeatedPage([...examples, ...way.routes.flatMap(({ samples }) => samples)]);
  if (first !== start.requestedUrl) visits.notes.add(`The items are listed from ${first}, so the spider starts there.`);
  return { ...way, examples, notes: [...visits.notes] };
}

async function loadExamples(visits: Visits, { examples = [], countMissing }: WayOptions): Promise<LoadedPage[]> {
  const plain = await Promise.all(examples.map((url) => visits.require(url, 'static')));
  const render = (): Promise<LoadedPage[]> => Promise.all(examples.map((url) => visits.require(url, 'browser')));
  if (plain.some(({ mode }) => mode === 'browser')) return render();
  if (!countMissing) return plain[0] && (await completed(visits, plain[0])) !== plain[0] ? render() : plain;
  const count = (pages: LoadedPage[]): number => pages.reduce((sum, page, at) => sum + countMissing(page, at), 0);
  if (!plain.some(mayChange) || !count(plain)) return plain;
  const rendered = await render();
  return count(rendered) < count(plain) ? rendered : plain;
}

/** The page as a browser shows it, if its HTML lacks much of that. */
async function completed(visits: Visits, page: LoadedPage): Promise<LoadedPage> {
  const rendered = mayChange(page) && (await visits.visit(page.requestedUrl, 'browser'));
  if (!rendered) return page;
  const lacks = (measure: (page: LoadedPage) => number): boolean =>
    measure(page) < MIN_STATIC_SHARE * measure(rendered);
  return lacks(({ root }) => countLetters(listTexts(root))) || lacks((each) => listLinks(each).length)
    ? rendered
    : page;
}

async function planUnaided(visits: Visits, plain: LoadedPage): Promise<Way> {
  const start = findList(plain) && findPagingLinks(plain).length ? plain : await completed(visits, plain);
  const guessed = await guessItems(visits, start);
  const [first] = guessed;
  if (first) {
    const unrendered = first.mode === 'static' ? first : await visits.visit(first.requestedUrl, 'static');
    const { mode } = unrendered ? await completed(visits, unrendered) : first;
    const pages = await visits.visitAll(
      guessed.map(({ requestedUrl }) => requestedUrl),
      mode,
    );
    const way = pages.length && (await planDetails(visits, start, pages, false));
    if (way) {
      way.routes.find(({ hasItems }) => hasItems)?.samples.unshift(...pages);
      return way;
    }
  }
  const samples = [start, ...(await sampleLinks(visits, start))];
  return planSite(start, [{ ...siteRoute(start), hasItems: true, samples }]);
}

async function planForExamples(
  visits: Visits,
  start: LoadedPage,
  examples: LoadedPage[],
  { hasRows }: WayOptions,
): Promise<Way> {
  const isFurtherPage = (url: string): boolean =>
    findPagingLinks(start).length ? isPageOf(start, url) : withoutPageNumber(url) !== url;
  const own = examples.find(
    ({ url }) => isSameList(url, start.url) && (hasRows || url === start.url || isFurtherPage(url)),
  );
  const areLists =
    hasRows ||
    (!!own &&
      findPagingLinks(own).length > 0 &&
      (!!findList(own) || /page|list/i.test(findPagingLinks(own)[0]?.url ?? '')));
  if (own && areLists) {
    const first = await visits.require(start.requestedUrl, own.mode);
    const elsewhere = examples
      .filter(({ url }) => !isSameList(url, start.url))
      .map(({ url }) => withoutPageNumber(url));
    const route = await planRows(visits, first, examples);
    return { kind: 'rows', startUrls: [...new Set([start.requestedUrl, ...elsewhere])], routes: [route] };
  }
  const isItem = !areLists && examples.some(({ url }) => url === start.url);
  const way =
    (!isItem && (await planDetails(visits, start, examples, areLists))) ||
    (await planFromAbove(visits, start, examples, areLists));
  if (way) return way;

  const [{ mode }] = examples as [LoadedPage];
  const urls = examples.map(({ url }) => url);
  if (areLists) {
    const route = await planRows(visits, examples[0] as LoadedPage, examples);
    return { kind: 'rows', startUrls: [...new Set(urls.map(withoutPageNumber))], routes: [route] };
  }
  const routes = await planClicks(visits, start, examples as [LoadedPage]);
  if (routes) return { kind: 'details', startUrls: [start.requestedUrl], routes };
  visits.notes.add(
    'No list of pages like the examples was found, so the spider looks for them through the whole site.',
  );
  const rest = siteRoute(await completed(visits, start));
  const match = learnMatch(urls, urls.includes(start.url) ? [] : [start.url]);
  const linked = examples
    .flatMap(listLinks)
    .map(({ url }) => url)
    .filter((url) => matches(match, url) && !urls.includes(url));
  const samples = await visits.visitAll(spread([...new Set(linked)], SAMPLES), mode);
  const site = planSite(start, [
    { ...rest, name: 'item', match, mode, hasItems: true, samples },
    { ...rest, list: true },
  ]);
  return { ...site, kind: 'details', startUrls: [...new Set([start.requestedUrl, ...urls])] };
}

/** The start may be an item itself, or lead to none. The folder that holds the examples is then often their list, or else the home page leads to it. */
async function planFromAbove(
  visits: Visits,
  start: LoadedPage,
  examples: LoadedPage[],
  areLists: boolean,
): Promise<Way | undefined> {
  const [{ url }] = examples as [LoadedPage];
  for (const path of new Set([`/${listSegments(url).slice(0, -1).join('/')}`, '/'])) {
    const folder = new URL(path, url).href;
    const above = identify(folder) !== identify(start.url) && (await visits.visit(folder, 'static'));
    const way = above && (await planDetails(visits, above, examples, areLists));
    if (way) return way;
  }
  return undefined;
}

async function planDetails(
  visits: Visits,
  start: LoadedPage,
  examples: LoadedPage[],
  areLists: boolean,
): Promise<Way | undefined> {
  const models = examples.map(({ url }) => (areLists ? withoutPageNumber(url) : url));
  const items = new ItemLinks(visits, examples, [...new Set(models)]);
  const lists = await findListsInAnyMode(visits, start, items);
  if (!lists) return undefined;

  const [{ mode }] = examples as [LoadedPage];
  const unseen = [...items.urls].filter((url) => !items.isExample(url));
  const samples = await visits.visitAll(spread(unseen, SAMPLES), mode);
  const paged = areLists && ([...examples, ...samples].find((page) => findPagingLinks(page).length) ?? examples[0]);
  const item: PlannedRoute = paged
    ? { ...(await planRows(visits, paged, examples)), name: 'rows' }
    : { name: 'item', mode, list: false, follow: [], hasItems: true, samples: [] };
  item.samples = [...new Set([...samples, ...item.samples])];
  return { kind: areLists ? 'rows' : 'details', startUrls: [lists.startUrl], routes: connect(lists, item, items) };
}

async function findListsInAnyMode(visits: Visits, start: LoadedPage, items: ItemLinks): Promise<ListWay | undefined> {
  await items.examine(start);
  const first = items.areListedOn(start) ? start : await completed(visits, start);
  const found = await findLists(visits, first, items);
  // The menus may be in the HTML, while scripts draw the lists.
  const rendered = !found && mayChange(first) && (await visits.visit(first.requestedUrl, 'browser'));
  return rendered ? findLists(visits, rendered, items) : found;
}

/** Gives the two routes their `match`, and each link the route that it would not find by that. */
function connect(
  { route: list, startUrl, hasCategories }: ListWay,
  item: PlannedRoute,
  items: ItemLinks,
): PlannedRoute[] {
  const listUrls = [
    startUrl,
    ...list.samples.flatMap((page) => [page, ...findPagingLinks(page)]).map(({ url }) => url),
  ];
  const others = list.samples
    .flatMap(listLinks)
    .map(({ url }) => url)
    .filter((url) => !items.urls.has(url) && !items.isExample(url));
  const match = learnMatch([...items.urls], [...listUrls, ...new Set(others)]);
  const isApart = !listUrls.some((url) => matches(match, url));
  const leadsAstray = (selector: string): boolean =>
    list.samples.some((page) => {
      const found = new Set(page.$(selector).toArray());
      return listLinks(page).some(({ element, url }) => found.has(element) && !matches(match, url));
    });
  const follow = list.follow.map((link) => {
    if (link.purpose !== 'detail') return isApart && isDistinctive(match) ? link : { ...link, route: list.name };
    // A name keeps an item whose URL is unlike those seen. But on pages unlike those seen, the selector may find anything.
    const goesByMatch = isApart && (leadsAstray(link.selector) || (hasCategories && isDistinctive(match)));
    return goesByMatch ? link : { ...link, route: item.name };
  });
  const own = { ...item, follow: item.follow.map((link) => ({ ...link, route: item.name })) };
  if (isApart)
    return [
      { ...own, match },
      { ...list, follow },
    ];
  const starts = [startUrl, list.samples.find(({ requestedUrl }) => requestedUrl === startUrl)?.url ?? startUrl];
  const glob = new URL(startUrl).pathname;
  const isGlobEnough = starts.every((url) => matches(glob, url)) && ![...items.urls].some((url) => matches(glob, url));
  return [{ ...list, follow, match: isGlobEnough ? glob : matchExactly(starts) }, own];
}

/** The route of pages that hold the items as rows. */
async function planRows(visits: Visits, first: LoadedPage, examples: LoadedPage[]): Promise<PlannedRoute> {
  const { pages, paginate } = await explorePaging(visits, first, ({ root }) => listTexts(root));
  const selector = paginate ? undefined : learnPagingSelector([...pages, ...examples]);
  return {
    name: 'list',
    mode: paginate || selector ? pages[0].mode : first.mode,
    list: true,
    paginate,
    follow: selector ? [{ selector, purpose: 'paging' }] : [],
    hasItems: true,
    samples: pages.filter((page, at) => (at > 0 && paginate) || !examples.some(({ url }) => url === page.url)),
  };
}

function siteRoute({ mode }: LoadedPage): PlannedRoute {
  return {
    name: 'page',
    mode,
    list: false,
    follow: [{ selector: 'a', purpose: 'site' }],
    hasItems: false,
    samples: [],
  };
}

function planSite(start: LoadedPage, routes: PlannedRoute[]): Way {
  return { kind: 'site', startUrls: [start.requestedUrl], routes, deny: [FILE_URL, ACTION_URL] };
}

function sampleLinks(visits: Visits, page: LoadedPage): Promise<LoadedPage[]> {
  const urls = listLinks(page)
    .map(({ url }) => url)
    .filter((url) => !ACTION_URL.test(url));
  return visits.visitAll(spread([...new Set(urls)], SAMPLES), page.mode);
}
