import { groupLinks, isShared, type LinkGroup, listLinks, rateAsList } from './links.js';
import type { LoadedPage } from './loader.js';
import { countLetters, listRows, listTexts } from './page-content.js';
import { findPagingLinks, isPageOf } from './paging.js';
import { isVariant, searchFrom } from './search.js';
import { isDistinctive, isShapedLike, learnMatch } from './url-shape.js';
import { spread, type Visits } from './visits.js';

const MAX_DEPTH = 3;
const SAMPLES = 3;
/** Fewer links make a list only if there are further pages, or if their URLs are plainly of one kind. */
const MIN_ROWS = 5;

/** With no examples, chooses some: pages that the site's main list leads to, and that are no lists themselves. */
export async function guessItems(visits: Visits, start: LoadedPage): Promise<LoadedPage[]> {
  const own = findList(start);
  // The rows are then the items themselves.
  if (own && isShared(own) && findPagingLinks(start).length) return [];
  const isGoal = async (page: LoadedPage): Promise<boolean> => !!findSubList(page, start);
  const skips = (url: string, from: LoadedPage): boolean => isVariant(url, from.url);
  let list = own ? start : (await searchFrom(visits, start, { examples: [], skips, isGoal }))?.end;
  let group = list && (list === start ? own : findSubList(list, start));
  for (let depth = 1; list && group; depth++) {
    const above: LoadedPage = list;
    const pages = await visits.visitAll(spread(group.urls, SAMPLES), start.mode);
    const lists = pages.filter((page) => findSubList(page, above));
    if (lists.length <= pages.length / 2 || depth > MAX_DEPTH) return pages;
    list = lists[0];
    group = list && findSubList(list, above);
  }
  return [];
}

/** The group of links that is the page's list, if it has one. */
export function findList(page: LoadedPage, isNew: (url: string) => boolean = () => true): LinkGroup | undefined {
  const isPaged = findPagingLinks(page).length > 0;
  const groups = groupLinks(page).flatMap((group) => {
    const links = group.links.filter(({ url }) => !isPageOf(page, url) && isNew(url));
    const urls = [...new Set(links.map(({ url }) => url))];
    if (group.isInFrame || !urls.length) return [];
    const isList = isPaged || urls.length >= MIN_ROWS || (urls.length > 1 && isDistinctive(learnMatch(urls, [])));
    return isList && !isInProse({ ...group, links }) ? { ...group, links, urls } : [];
  });
  return groups.sort((a, b) => rateAsList(b) - rateAsList(a))[0];
}

function isInProse({ place, links }: LinkGroup): boolean {
  const isAmongWords = ({ element: { parent }, label }: LinkGroup['links'][number]): boolean =>
    !!parent && countLetters(listTexts(parent)) > 3 * label.length;
  return /^\S+ p\./.test(place) && links.every(isAmongWords);
}

/** An item's page has lists too, such as tags and related items, but they are not what it is about. */
function findSubList(page: LoadedPage, above: LoadedPage): LinkGroup | undefined {
  const known = new Set([above.url, ...listLinks(above).map(({ url }) => url)]);
  const group = findList(page, (url) => !known.has(url)) && findList(page, (url) => url !== above.url);
  if (!group) return undefined;
  const areSiblings = group.urls.every((url) => isShapedLike(url, [page.url]));
  if (findPagingLinks(page).some(({ url }) => !isShapedLike(url, [page.url]) || !areSiblings) && group.urls.length > 1)
    return group;
  const inRows = countLetters(listRows(group).flatMap(listTexts));
  return !areSiblings && !findPagingLinks(above).length && inRows >= countLetters(listTexts(page.root)) / 2
    ? group
    : undefined;
}
