import { learnSelector } from '../../learn/learn-selector.js';
import type { PageLink } from './links.js';
import type { LoadedPage } from './loader.js';

/** The selector for the links that `pick` gives on each page. */
export function learnLinkSelector(
  pages: LoadedPage[],
  pick: (page: LoadedPage) => Pick<PageLink, 'element'>[],
): string | undefined {
  const examples = pages.map((page) => ({ page, elements: pick(page).map(({ element }) => element) }));
  return examples.some(({ elements }) => elements.length) ? learnSelector(examples) : undefined;
}
