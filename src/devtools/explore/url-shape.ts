import { LRUCache } from 'lru-cache';
import { findPosition, PAGING_NAME } from '../../engine/page/paging.js';
import { globMatcher } from '../../spider/glob.js';
import { getOrCreate } from '../../util/maps.js';

const DIGITS = /^\d+$/;
/** An id, a date or a slug, as opposed to the name of a section. */
const VARIES = /\d|[-_].*[-_]/;
const GLOB_SYNTAX = /[*?[\]{}()!@+|\\]/;
const PAGE_NUMBER = new RegExp(String.raw`(?<=[?&])(?:${PAGING_NAME})=\d+&?|/page[/_-]?\d+(?=/|$|\?)`, 'gi');

/** Each of a page's links is compared with each model, many times. */
const segmentsOfUrls = new LRUCache<string, string[]>({ max: 20_000 });

/** The parts of a URL's path, and then those of its hash route, the first of which is "#". */
export function listSegments(url: string): readonly string[] {
  return getOrCreate(segmentsOfUrls, url, () => {
    const { pathname, hash } = new URL(url);
    return `${pathname}/${/^#[/!]/.test(hash) ? hash.split('?')[0] : ''}`.split('/').filter(Boolean);
  });
}

const listParams = (url: string): string[] => [...new URL(url).searchParams.keys()];

export const isBelow = (url: string, folder: string): boolean =>
  listSegments(url)
    .join('/')
    .startsWith(`${listSegments(folder).join('/')}/`);

/** The same for the spellings of one page's URL. */
export const identify = (url: string): string => `${listSegments(url).join('/')}${new URL(url).search}`;

export const withoutPageNumber = (url: string): string => url.replace(PAGE_NUMBER, '').replace(/[?&]$/, '');

/** What stands before the page's number, as `page=` or `/page/` does. */
export const findPageName = (url: string): string | undefined => url.match(PAGE_NUMBER)?.[0].replace(/\d+&?$/, '');

/** Whether two URLs may be pages of one list. */
export function isSameList(a: string, b: string): boolean {
  const [first, second] = [a, b].map((url) => findPosition({ url }, true).list.replace(/(index|page)?[-_]?\.\w+$/, ''));
  return first === second || identify(withoutPageNumber(a)) === identify(withoutPageNumber(b));
}

/** Whether a URL differs from the models only where they differ from each other, or where an id or a slug stands. */
export function isShapedLike(url: string, models: string[]): boolean {
  const own = listSegments(url);
  const peers = models.map(listSegments).filter(({ length }) => length === own.length);
  const [model] = peers;
  if (!model) return false;
  const required = findSharedParams(models);
  if (!required.every((name) => listParams(url).includes(name))) return !own.length ? false : hasOwnPath(url, models);
  const isOpen = model.map((part, at) => VARIES.test(part) || peers.some((peer) => peer[at] !== part));
  // With a query, a name such as product_info.php is a script's.
  const endsInSlug = (required.length ? /^[^.]*[-_][^.]*$/ : /[-_]/).test(model.at(-1) ?? '');
  if (endsInSlug || (!required.length && !isOpen.includes(true))) isOpen[own.length - 1] = true;
  return (
    (own.length > 0 || required.length > 0) &&
    own.every((part, at) => {
      if (!isOpen[at]) return part === model[at];
      return DIGITS.test(part) || !peers.every((peer) => DIGITS.test(peer[at] ?? ''));
    })
  );
}

/** A URL that was copied from a browser may have a query that the site's own links lack. */
function hasOwnPath(url: string, models: string[]): boolean {
  const paths = models.map((model) => model.replace(/\?[^#]*/, ''));
  const varies = new Set(paths).size > 1 || listSegments(paths[0] as string).some((part) => VARIES.test(part));
  return varies && isShapedLike(url, paths);
}

function findSharedParams([first, ...rest]: string[]): string[] {
  return first ? listParams(first).filter((name) => rest.every((url) => listParams(url).includes(name))) : [];
}

/** Whether a `match` names something, and does not just count the parts of a path. */
export const isDistinctive = (match: string | RegExp): boolean =>
  typeof match !== 'string' || /[a-z\d]/i.test(match.replace(/\*\.\w+$/, ''));

export function matches(match: string | RegExp, url: string): boolean {
  return typeof match === 'string' ? globMatcher(match)(new URL(url)) : match.test(url);
}

/** Takes these pages only, on any host. */
export function matchExactly(urls: string[]): RegExp {
  const paths = new Set(urls.map((url) => url.replace(/^\w+:\/\/[^/]+/, '').replace(/[^\w/=&-]/g, '\\$&')));
  return new RegExp(`^[^/]+//[^/]+(${[...paths].join('|')})$`);
}

/** The plainest `match` that takes all of `urls` and their like, and as few of `others` as any does. */
export function learnMatch(urls: string[], others: string[]): string | RegExp {
  const [plain, narrow] = [toGlob(urls, false), toGlob(urls, true)];
  const globs = isDistinctive(plain) ? [plain, narrow] : [narrow, plain];
  const hasOnePath = new Set(urls.map((url) => listSegments(url).join('/'))).size === 1;
  const byQuery = findSharedParams(urls).map((name) => new RegExp(`[?&]${name.replace(/[^\w-]/g, '\\$&')}=`));
  const candidates = [...(hasOnePath ? [...byQuery, ...globs] : [...globs, ...byQuery]), '/**'];
  const ranked = candidates
    .filter((match) => urls.every((url) => matches(match, url)))
    .map((match) => ({ match, strays: others.filter((url) => matches(match, url)).length }));
  return ranked.sort((a, b) => a.strays - b.strays)[0]?.match ?? '/**';
}

function toGlob(urls: string[], isNarrow: boolean): string {
  const paths = urls.map(listSegments);
  const depths = paths.map(({ length }) => length);
  const depth = Math.min(...depths);
  const isRagged = Math.max(...depths) > depth;
  const parts = Array.from({ length: depth }, (_, at) => {
    const values = [...new Set(paths.map((path) => path[at] as string))];
    const [only = ''] = values;
    const isId = DIGITS.test(only) || (urls.length === 1 && at === depth - 1);
    return values.length === 1 && !isId && !GLOB_SYNTAX.test(only) ? only : toWildcard(values, isNarrow && !isRagged);
  });
  return `/${(isRagged ? [...parts.slice(0, -1), '**'] : parts).join('/')}`.replace(/^\/#/, '#').replace('/#', '{,/}#');
}

function toWildcard(values: string[], isNarrow: boolean): string {
  const shared = (pattern: RegExp): string => {
    const found = new Set(values.map((value) => pattern.exec(value)?.[0] ?? ''));
    return found.size === 1 ? ([...found][0] as string) : '';
  };
  if (!isNarrow) return '*';
  if (values.every((value) => /^\d/.test(value))) return '[0-9]*';
  return `${values.length > 2 ? shared(/^[a-z]+[-_]?(?=\d)/i) : ''}*${shared(/\.[a-z]+$/)}`;
}
