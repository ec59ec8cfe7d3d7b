import type { PageResult } from '../../engine/page/handled-page.js';
import { isPage } from '../../frontier/queue-names.js';
import type { Search } from '../../spider/page-dom.js';
import type { NewItem } from '../../store/item-outbox.js';
import { largeIntegersAsText } from '../../util/large-integers.js';
import { listFields } from './values.js';

export interface ItemFacts {
  item: NewItem;
  fields: [name: string, value: unknown][];
}

/** What a page gave and lacked. It is read once, for all that look at the page. */
export interface PageFacts {
  items: ItemFacts[];
  /** The route of each link. */
  links: string[];
  /** The handler's selectors that matched nothing. */
  missed: string[];
}

export function readFacts({ items = [], entries = [], handled }: PageResult): PageFacts {
  return {
    items: items.map((item) => ({ item, fields: listFields(JSON.parse(largeIntegersAsText(item.json))) })),
    links: entries.filter(isPage).map(({ queue }) => queue),
    missed: findMissed(handled?.searches ?? []),
  };
}

/** A selector that is used for each row has missed only if it matched in none. */
function findMissed(searches: Search[]): string[] {
  if (searches.every(({ matched }) => matched)) return [];
  const missed = new Set(searches.map(({ selector }) => selector));
  for (const { selector, matched } of searches) if (matched) missed.delete(selector);
  return [...missed];
}
