import type { Element } from 'domhandler';
import { learnSelector, type Marked } from '../../learn/learn-selector.js';
import { describePlace, listLinks, type PageLink } from './links.js';
import type { LoadedPage } from './loader.js';

/** A selector of more parts is not one that a person would keep. */
const MAX_DESIGNS = 4;

type MarkedPage = Marked & { page: LoadedPage };

/** The selector for the links that `pick` gives on each page. Links of several designs may need one each. */
export function learnLinkSelector(
  pages: LoadedPage[],
  pick: (page: LoadedPage) => Pick<PageLink, 'element'>[],
): string | undefined {
  const examples = pages.map((page) => ({ page, elements: pick(page).map(({ element }) => element) }));
  const places = new Set(examples.flatMap(({ elements }) => elements.map(describePlace)));
  if (!places.size) return undefined;
  const single = learnSelector(examples);
  if (places.size === 1 || places.size > MAX_DESIGNS || (single && !countErrors(single, examples))) return single;
  const parts = [...places].flatMap((place) => {
    const isThere = (element: Element): boolean => describePlace(element) === place;
    return learnSelector(examples.map(({ page, elements }) => ({ page, elements: elements.filter(isThere) }))) ?? [];
  });
  const joined = [...new Set(parts)].join(', ');
  return !joined || (single && countErrors(single, examples) <= countErrors(joined, examples)) ? single : joined;
}

/** How many URLs a selector misses or adds. A second link to the same page does no harm. */
function countErrors(selector: string, examples: MarkedPage[]): number {
  const errors = examples.flatMap(({ page, elements }) => {
    const [wanted, found] = [elements, page.$(selector).toArray()].map((some) => {
      const chosen = new Set(some);
      return new Set(listLinks(page).flatMap(({ element, url }) => (chosen.has(element) ? url : [])));
    }) as [Set<string>, Set<string>];
    return [...wanted, ...found].filter((url) => wanted.has(url) !== found.has(url));
  });
  return errors.length;
}
