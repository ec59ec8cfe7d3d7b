import { findPosition } from '../../engine/page/paging.js';
import { NEXT_LABEL, suggestNext } from '../../fetch/browser/paging/hints.js';
import type { Pagination } from '../../spider/settings.js';
import { getOrCreate } from '../../util/maps.js';
import { learnLinkSelector } from './link-selector.js';
import { listAncestors, listLinks, type PageLink } from './links.js';
import type { LoadedPage } from './loader.js';
import { mayChange } from './page-content.js';
import { findPageName, identify, isSameList, listSegments, matchExactly, withoutPageNumber } from './url-shape.js';
import type { Visits } from './visits.js';

const NEXT_WORDS =
  /^\W*(next|older|more|weiter|nächste|suivante?|siguiente|successiv[ao]|avanti|pr[oó]xim[ao]|seguinte|volgende|nästa|następna|далее|следующая|次|下一?页|다음)(\s?\p{L}+)?\P{L}*$/iu;
const NEXT_NAME = /(^|[^a-z])(next|older|load-?more)($|[^a-z])/i;
/** What tells the links that were seen from their neighbours, and may not hold on another page or list. */
const BY_CHANCE = /:(nth|first|last)-|:not\(|[+~] |\[href/;
const FURTHER_PAGES = 3;
const PAGER_NAME = /^([a-z]+-)*(pagination|pager|paging)$/i;
const PAGER_HEIGHT = 3;
const PROBE_SCROLLS = 3;

const pagingOfPages = new WeakMap<LoadedPage, PageLink[]>();

/** How a list goes on. */
export interface Paging {
  /** The pages or screens that were seen, from the first, all in the mode that the list needs. */
  pages: [LoadedPage, ...LoadedPage[]];
  paginate?: Pagination;
  /** Whether links lead on to pages that were not seen. */
  hasMore?: boolean;
}

/** The links that lead on through a page's list: the one to the next page, or else the numbers. */
export function findPagingLinks(page: LoadedPage): PageLink[] {
  return getOrCreate(pagingOfPages, page, () => choosePagingLinks(page));
}

function choosePagingLinks(page: LoadedPage): PageLink[] {
  const links = listLinks(page).filter(({ url }) => continuesList(page.url, url));
  const rank = (link: PageLink): number => rateAsNext(link) - (link.element.name === 'link' ? 0.5 : 0);
  const best = Math.max(1, ...links.map(rank));
  const next = links.filter((link) => rank(link) === best);
  if (next.length) return next;
  const numbers = links.filter(({ label, url }) => /^(page )?\d+$/i.test(label) && isSameList(page.url, url));
  return numbers.some(({ label }) => Number(label.replace(/\D/g, '')) === 2 || numbers.length > 1) ? numbers : [];
}

/** Whether a URL is that of a page of this list. /lamps/7 and ?p=7 may be items, so its own pager is what tells. */
export function isPageOf(list: LoadedPage, url: string): boolean {
  const toTemplate = (each: string): string => identify(each).replace(/\d+/g, '0');
  return (
    identify(url) === identify(withoutPageNumber(list.url)) ||
    findPagingLinks(list).some((link) => toTemplate(link.url) === toTemplate(url))
  );
}

/** "Next" also leads from one article to another. A list keeps its path, but for a page's number. */
function continuesList(from: string, to: string): boolean {
  const [own, other] = [from, to].map((url) => listSegments(withoutPageNumber(url)).join('/'));
  return (
    own === other || isSameList(from, to) || (withoutPageNumber(to) !== to && !own) || /page[-_]?\d+\.\w+$/.test(to)
  );
}

/** "»" may also mean the last page, so it counts least. */
function rateAsNext({ element, label }: PageLink): number {
  const { rel = '', title = '', 'aria-label': spoken = '' } = element.attribs;
  if (/\bnext\b/i.test(rel)) return 4;
  const labels = [label, spoken, title].filter(Boolean);
  if (labels.some((text) => NEXT_WORDS.test(text) || (NEXT_LABEL.test(text) && /\w/.test(text)))) return 4;
  if (
    [element, ...listAncestors(element).slice(0, 1)].some(({ attribs }) =>
      NEXT_NAME.test(`${attribs.class} ${attribs.id}`),
    )
  )
    return 3;
  return /^[›>→]$/.test(label) ? 2 : Number(label === '»');
}

/** `listRows` names what a page or a screen holds, so that a further one can be told by having something new. */
export async function explorePaging(
  visits: Visits,
  first: LoadedPage,
  listRows: (page: LoadedPage) => string[],
): Promise<Paging> {
  if (findPagingLinks(first).length) return followPaging(visits, first);
  if (first.mode === 'static' && !mayChange(first)) return { pages: [first] };

  let button: string | undefined;
  const rendered = await visits.probe(first.url, {
    async look(tab) {
      button = (await suggestNext(tab))?.selector;
    },
  });
  if (!rendered) return { pages: [first] };
  if (findPagingLinks(rendered).length) return followPaging(visits, rendered);

  const shown = new Set(listRows(rendered));
  const isFurther = (screen?: LoadedPage): screen is LoadedPage =>
    !!screen && listRows(screen).some((row) => !shown.has(row));
  if (button) {
    const clicked = await visits.probe(first.url, { paginate: { next: button, maxScreens: 2 } });
    const screen = clicked?.laterScreens.at(-1);
    if (isFurther(screen)) return { pages: [rendered, screen], paginate: { next: button } };
  }
  const scrolled = await visits.probe(first.url, {
    interact: ({ scrollToEnd }) => scrollToEnd({ maxScrolls: PROBE_SCROLLS }),
  });
  if (isFurther(scrolled)) return { pages: [rendered, scrolled], paginate: { scroll: true } };
  return { pages: [listRows(rendered).length > listRows(first).length ? rendered : first] };
}

async function followPaging(visits: Visits, first: LoadedPage): Promise<Paging> {
  const number = ({ url }: { url: string }): number => findPosition({ url }, true).number ?? 0;
  const pages: Paging['pages'] = [first];
  for (let page = first; ; ) {
    const reached = Math.max(number(page), 1);
    const links = findPagingLinks(page).filter(({ url }) => !pages.some((seen) => seen.url === url));
    const link = links.find((each) => number(each) > reached) ?? links.find(rateAsNext);
    const next = link && pages.length <= FURTHER_PAGES && (await visits.visit(link.url, first.mode));
    if (!next) return { pages, hasMore: !!link };
    pages.push(next);
    page = next;
  }
}

/** A pager's "1" may lead to the first page by a second address, which would give its rows twice. */
export function findRepeatedPage(pages: LoadedPage[]): RegExp[] | undefined {
  const known = new Set(pages.map(({ url }) => identify(url)));
  const again = pages.flatMap(findPagingLinks).find(({ label, url }) => label === '1' && !known.has(identify(url)));
  if (!again) return undefined;
  const name = findPageName(again.url);
  if (!name) return [matchExactly([again.url])];
  return [new RegExp(`${name.startsWith('/') ? '' : '[?&]'}${name}${findPosition(again, true).number}\\b`)];
}

/** A position in a pager differs on pages that were not seen, so the link's label or the whole pager stands for it. */
export function learnPagingSelector(lists: LoadedPage[]): string | undefined {
  // The last page has only numbers, which lead back.
  const withNext = lists.filter((page) => findPagingLinks(page).some(rateAsNext));
  const pages = withNext.length ? withNext : lists.filter((page) => findPagingLinks(page).length);
  const links = pages.flatMap(findPagingLinks);
  const [first] = links;
  if (!first) return undefined;
  if (links.every(({ element }) => element.name === first.element.name && element.attribs.rel === 'next'))
    return `${first.element.name}[rel=next]`;
  const exact = learnLinkSelector(pages, findPagingLinks);
  const isExact = (page: LoadedPage): boolean => page.$(exact).length === findPagingLinks(page).length;
  if (exact && !BY_CHANCE.test(exact) && pages.every(isExact)) return exact;
  const pager = findPagerName(first) ?? learnPagerSelector(pages);
  const name = findPageName(first.url);
  const byName = name && links.every(({ url }) => findPageName(url) === name) ? `a[href*="${name}"]` : undefined;
  const scopes = [pager && !BY_CHANCE.test(pager) ? pager : undefined, byName].filter((scope) => scope !== undefined);
  const word = links.every(rateAsNext) && /\p{L}+|[›»>→]/u.exec(first.label)?.[0];
  const labelled = word
    ? [...scopes, 'a'].map((scope) => (scope.includes(word) ? scope : `${scope}:contains("${word}")`))
    : [];
  const findsAll = (selector: string): boolean =>
    pages.every((page) => findPagingLinks(page).every(({ element }) => page.$(element).is(selector)));
  return [...labelled, ...scopes].find(findsAll) ?? pager ?? exact;
}

function findPagerName({ element }: PageLink): string | undefined {
  const name = listAncestors(element)
    .slice(0, PAGER_HEIGHT)
    .flatMap(({ attribs }) => attribs.class?.split(/\s+/) ?? [])
    .find((each) => PAGER_NAME.test(each));
  return name && `.${name} a`;
}

function learnPagerSelector(pages: LoadedPage[]): string | undefined {
  return learnLinkSelector(pages, (page) => {
    const leadsElsewhere = new Set(
      listLinks(page).flatMap(({ element, url }) => (isPageOf(page, url) ? [] : listAncestors(element))),
    );
    const links = findPagingLinks(page).flatMap(({ element }) => {
      const pager = listAncestors(element)
        .slice(0, PAGER_HEIGHT)
        .findLast((each) => !leadsElsewhere.has(each));
      return pager ? page.$(pager).find('a').toArray() : element;
    });
    return [...new Set(links)].map((element) => ({ element }));
  });
}
