import { load } from 'cheerio/slim';
import { type AnyNode, type Element, hasChildren } from 'domhandler';
import { selectAll } from '../select.js';

/** In an element, such a selector must match from there down, which only cheerio sees to. */
const HAS_COMBINATOR = /[^\s,]\s+[^\s,]|[>+~]/;

let cheerio: ReturnType<typeof load> | undefined;

/** The elements in a node that a selector matches, as `find` gives them. It may stop at `limit`. */
export function selectIn(selector: string, within: AnyNode, limit = Number.POSITIVE_INFINITY): Element[] {
  if (!hasChildren(within)) return [];
  const isQuick = within.type === 'root' || !HAS_COMBINATOR.test(selector);
  const found = isQuick && selectAll(selector, within, limit);
  if (found) return found;
  cheerio ??= load('');
  return cheerio(within).find(selector).toArray();
}
