// Tells a page's number, and what it says about that number, from the rest of the page.
import { isTag } from 'domhandler';
import { DomUtils } from 'htmlparser2';
import type { Search } from '../../spider/page-dom.js';

/** The source of a pattern for the names that sites give to a page's number. */
export const PAGING_NAME = String.raw`p|pg|\w*page(?:d|_?n(?:o|um|umber))?|offset|start|skip|from`;

/** As in `?page=2`, `/page/2`, `/page-2` and `"page": 2`. `/p/2` is more often a product. */
const NAMED_NUMBER = new RegExp(String.raw`[?&; "](?:${PAGING_NAME})(?:=|": ?"?)(\d+)|[/_-]page[/_-]?(\d+)`, 'gi');
/** The token that says where a list goes on, in a query, a form or JSON. */
const CURSOR =
  /[?&; "](?:\w*(?:cursor|token|after|before)|next|since|until|continu\w+|(?:max|last|since)_?id)(?:=[^&\s]*|": ?(?:"[^"]*"|\w+))/gi;
/** After the host, whose port is no page's number. */
const LAST_NUMBER = /^(\w+:\/\/[^/]*\/(?:.*\D)?)(\d+)(\D*)$/;
/** As in "Page 4", `"page":4` and "31-40 of". */
const LABEL = /(?:page|seite|p[aá]gina|offset)\w*?\W{0,3}\d+|\d+ ?(?:-|–|to) ?\d+(?= of )/gi;
const PAGE_FIELD = /"page\w*":"?\d+/gi;
const TIMES = /(?:\b\d?|T\d)\d:\d\d:\d\d(?:\.\d+)?|\b\d{1,3}\.\d{3,}|\b(\d{10})(?:\d{3})?\b/g;
const DAY_SECONDS = 86_400;

/** Where a request is in a list. */
export interface ListPosition {
  /** The same for all the pages of the list. */
  list: string;
  /** Grows from page to page. A first page often has none. */
  number?: number;
}

export const hasPageNumber = (text: string): boolean => text.search(NAMED_NUMBER) >= 0;

/** On a route that `isList`, a number needs no name, as in `/lamps/2`. */
export function findPosition({ url, body = '' }: { url: string; body?: string }, isList: boolean): ListPosition {
  const text = `${url} ${body}`;
  const toName = (rest: string): string => rest.replace(/[/?&]/g, '');
  const named = Array.from(text.matchAll(NAMED_NUMBER), ([, inQuery, inPath]) => Number(inQuery ?? inPath));
  if (named.length) return { list: toName(text.replace(NAMED_NUMBER, '')), number: named.reduce((a, b) => a + b) };
  const [, before, digits, after] = (isList && LAST_NUMBER.exec(url)) || [];
  return digits ? { list: toName(`${before}${after} ${body}`), number: Number(digits) } : { list: toName(text) };
}

/** Whether two requests differ only in how far down a list they are. A number in a query must be named as a page's. */
export function isSameList(...requests: { url: string; body?: string }[]): boolean {
  const names = requests.map(({ url, body = '' }) => {
    const rest = { url: url.replace(CURSOR, ''), body: ` ${body}`.replace(CURSOR, '') };
    return findPosition(rest, !url.includes('?')).list.replace(/[\s,]/g, '');
  });
  return new Set(names).size === 1;
}

/** Takes out clock times, timings and present timestamps, which differ between two fetches of one page. */
export function withoutTimes(text: string): string {
  const now = Date.now() / 1000;
  return text.replace(TIMES, (time, seconds) => (seconds && Math.abs(seconds - now) > DAY_SECONDS ? time : ''));
}

export const withoutPageLabels = (text: string): string => text.replace(LABEL, '');

export const withoutPageFields = (json: string): string => json.replace(PAGE_FIELD, '');

/** The text of what a handler selected, but for the numbers in links, and the page's label in a heading or the like. */
export function readSelectedText(searches: Search[]): string {
  const texts = searches.flatMap(({ found }) =>
    Array.from(found, (node) => {
      const text = DomUtils.textContent(node);
      if (isTag(node) && node.name === 'a') return text.replace(/\d/g, '').trim();
      return found.length === 1 ? withoutPageLabels(text).replace(/^\P{L}*$/u, '') : text;
    }),
  );
  return texts.filter(Boolean).join('\n');
}
