import { withoutPageFields, withoutPageLabels } from '../../engine/page/paging.js';
import { getOrCreate } from '../../util/maps.js';
import { type CrawledPage, hashParts } from './crawled-page.js';
import { type Detector, recent, Sampler, suggestFix, type Trap } from './detector.js';
import {
  findPathStart,
  isDateName,
  isPagingName,
  isSessionName,
  isToken,
  MONTH_NAMES,
  type Param,
  parseParams,
  shown,
  toPattern,
  withoutValues,
} from './url-parts.js';

/** A chain shows by its depth, so shallower pages are not looked at. */
const MIN_DEPTH = 5;
/** How many empty pages must have been read in a row. */
const MIN_EMPTY = 12;
/** Over how many links those must stretch, by what the URL holds. A real archive or list may have a gap. */
const MIN_LENGTH = { farAhead: 6, unlikelyDate: 6, date: 1000, page: 100, other: 200 };
const FIRST_LIKELY_YEAR = 1900;
const LIKELY_YEARS_AHEAD = 3;
/** A calendar that runs from the present to this many years ahead is endless, even if it has events. */
const MAX_YEARS_AHEAD = 25;
const MAX_DIGESTS = 100;

const MONTH_AFTER_YEAR = new RegExp(
  `(?<!\\d)(\\d{4})[-/_.](?:0?[1-9]|1[0-2]|w\\d\\d?|${MONTH_NAMES})(?![a-z\\d])`,
  'i',
);
const YEAR_AFTER_MONTH = new RegExp(`(?<![a-z\\d])(?:0[1-9]|1[0-2]|${MONTH_NAMES})[-/_.](\\d{4})(?!\\d)`, 'i');
const DATE_WORDS = new RegExp(`\\b(?:${MONTH_NAMES}|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\\b|[\\d\\s]+`, 'gi');

type Kind = keyof typeof MIN_LENGTH;

/** The pages of one pattern and kind. */
class Chain {
  readonly sampler = new Sampler();
  readonly digests = new Set<string>();
  empty = 0;
  emptySince = 0;
}

interface Pattern {
  chains: Map<Kind, Chain>;
  /** It has had a page with no date, so what looks like one is an id. */
  undated?: boolean;
  /** The depth of its first page with a date near the present. */
  presentAt?: number;
}

/**
 * Finds calendars and lists that never end. Each page leads to another of its pattern, and is empty: but for its own
 * date or number, it has the text, the items and the other links of an earlier one.
 */
export class EndlessChains implements Detector {
  readonly #patterns = recent<Pattern>(300);
  readonly #thisYear = new Date().getFullYear();

  check(page: CrawledPage): Trap | undefined {
    // A session id has a warning of its own, with the better fix.
    if (page.depth < MIN_DEPTH || page.params.some(({ name }) => isSessionName(name))) return undefined;
    const name = toPattern(page.url);
    if (name === page.url) return undefined;
    const pattern = getOrCreate(this.#patterns, name, () => ({ chains: new Map() }));
    const year = pattern.undated ? undefined : findYear(page.url, page.params);
    const kind = this.#classify(page, year);
    pattern.undated = year === undefined;
    if (kind === 'date') pattern.presentAt ??= page.depth;
    const chain = getOrCreate(pattern.chains, kind, () => new Chain());
    if (!chain.sampler.isDue() || !page.open()) return undefined;

    const onward = page.links.filter((link) => toPattern(link) === name);
    if (!onward.length) return void chain.sampler.backOff();
    const isEndless =
      (kind === 'farAhead' && hasComeFromPresent(page, pattern, onward)) ||
      hasRunEmpty(chain, hashContent(page, kind, onward), page, kind);
    if (!isEndless) return undefined;
    chain.sampler.keepUp(100);
    return describeTrap(page, name, year);
  }

  #classify({ url, params }: CrawledPage, year: number | undefined): Kind {
    if (year !== undefined && year > this.#thisYear + MAX_YEARS_AHEAD) return 'farAhead';
    if (year !== undefined)
      return year < FIRST_LIKELY_YEAR || year > this.#thisYear + LIKELY_YEARS_AHEAD ? 'unlikelyDate' : 'date';
    const isPaged = params.some(({ name }) => isPagingName(name) || isDateName(name));
    return isPaged || /(?:page|calendar)[-/_]?\d/i.test(url) ? 'page' : 'other';
  }
}

function findYear(url: string, params: readonly Param[] = parseParams(url)): number | undefined {
  for (const { name, value } of params) {
    const year = isDateName(name) && /^(\d{4})(?:\d\d){1,2}$/.exec(value)?.[1];
    if (year) return Number(year);
    if (/^(?:y|yr|\w*year)$/i.test(name) && /^\d{4}$/.test(value)) return Number(value);
  }
  const rest = url.slice(findPathStart(url));
  const year = (MONTH_AFTER_YEAR.exec(rest) ?? YEAR_AFTER_MONTH.exec(rest))?.[1];
  return year === undefined ? undefined : Number(year);
}

/** A calendar gets there link by link, and has several pages in a year. */
function hasComeFromPresent({ url, depth }: CrawledPage, { presentAt = depth }: Pattern, onward: string[]): boolean {
  return (
    depth - presentAt >= MAX_YEARS_AHEAD && onward.some((link) => link !== url && findYear(link) === findYear(url))
  );
}

function hasRunEmpty(chain: Chain, digest: string, page: CrawledPage, kind: Kind): boolean {
  const { depth } = page;
  if (!chain.digests.has(digest)) {
    if (chain.digests.size === MAX_DIGESTS) chain.digests.clear();
    chain.digests.add(digest);
    chain.empty = 0;
    chain.sampler.backOff();
    return false;
  }
  page.suspect = true;
  if (chain.empty++ === 0) chain.emptySince = depth;
  chain.sampler.keepUp(chain.empty < MIN_EMPTY ? 0 : Math.min(chain.empty, MIN_LENGTH[kind] / 10));
  return chain.empty >= MIN_EMPTY && depth - chain.emptySince >= MIN_LENGTH[kind];
}

function hashContent(page: CrawledPage, kind: Kind, onward: string[]): string {
  const sessions = page.params.filter(({ value }) => isToken(value)).map(({ name }) => name);
  const isOnward = new Set(onward);
  const others = withoutValues(page.links.filter((link) => !isOnward.has(link)).join(' '), sessions);
  const { items, url } = page;
  const text = withoutValues(page.text);
  const undated = (part: string): string => part.replace(DATE_WORDS, '');
  if (kind === 'unlikelyDate' || kind === 'farAhead') return hashParts(...[text, items, others].map(undated));
  const isList = kind === 'page' && !page.params.some(({ name }) => isDateName(name)) && !/calendar/i.test(url);
  if (!items) return hashParts(undated(text), others, isList ? page.selectedText : '');
  if (kind !== 'page') return hashParts(text, items, others);
  const own = new Set([url, ...onward].flatMap((link) => link.slice(findPathStart(link)).match(/\d+/g) ?? []));
  const unnumbered = (part: string): string => part.replace(/\d+/g, (number) => (own.has(number) ? '' : number));
  if (!isList) return hashParts(unnumbered(text), unnumbered(items), others);
  // A row may have its page's number as its own, so only what calls that number a page is left out.
  const rows = items.includes('\n') ? withoutPageFields(items) : withoutPageLabels(items);
  return hashParts(unnumbered(text), rows, others);
}

function describeTrap(page: CrawledPage, pattern: string, year: number | undefined): Trap {
  const found =
    year === undefined
      ? `lead from one to the next with nothing new, and have reached depth ${page.depth}`
      : `look like an endless calendar, and have reached the year ${year}`;
  return {
    check: year === undefined ? 'endlessPaging' : 'endlessCalendar',
    subject: pattern,
    message: `the pages at ${shown(pattern)} ${found}; ${suggestFix(page)}`,
  };
}
