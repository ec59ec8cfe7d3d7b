import { isTag } from 'domhandler';
import { suggestClicks } from '../../fetch/browser/paging/hints.js';
import { isInFrame } from './links.js';
import type { LoadedPage } from './loader.js';
import { listTexts, mayChange } from './page-content.js';
import { explorePaging, learnPagingSelector } from './paging.js';
import type { PlannedLink, PlannedRoute } from './plan.js';
import { learnMatch, matchExactly, matches } from './url-shape.js';
import type { Visits } from './visits.js';

/** A shorter text may be on both by chance. */
const MIN_TEXT = 5;

/**
 * The routes for a list whose rows open by a click, and have no links. A click can do anything, so none is tried: the
 * rows are believed if one of them shows a text that is an example's own.
 */
export async function planClicks(
  visits: Visits,
  start: LoadedPage,
  examples: [LoadedPage, ...LoadedPage[]],
): Promise<PlannedRoute[] | undefined> {
  const urls = examples.map(({ url }) => url);
  const match = learnMatch(urls, [start.url]);
  if (matches(match, start.url) || (start.mode === 'static' && !mayChange(start) && !start.$('[onclick]').length))
    return undefined;
  let selector: string | undefined;
  const rendered = await visits.probe(start.url, {
    async look(tab) {
      selector = (await suggestClicks(tab))?.selector;
    },
  });
  if (!rendered || !selector) return undefined;
  const readRows = ({ $ }: LoadedPage): string[] =>
    $(selector)
      .toArray()
      .flatMap((row) => (isTag(row) && !isInFrame(row) ? listTexts(row) : []));
  const { pages, paginate } = await explorePaging(visits, rendered, readRows);
  const shown = new Set(pages.flatMap(readRows));
  if (!examples.some(({ root }) => listTexts(root).some((text) => text.length >= MIN_TEXT && shown.has(text))))
    return undefined;

  visits.notes.add(`The rows have no links, so the spider clicks each "${selector}". Check that this only opens it.`);
  const paging = paginate ? undefined : learnPagingSelector(pages);
  const follow: PlannedLink[] = [{ selector, purpose: 'click' }];
  if (paging) follow.push({ selector: paging, purpose: 'paging', route: 'list' });
  const starts = matchExactly([start.requestedUrl, start.url]);
  // A saved page can't be clicked, so the list has no samples.
  return [
    { name: 'item', match, mode: examples[0].mode, list: false, follow: [], hasItems: true, samples: [] },
    { name: 'list', match: starts, mode: 'browser', list: true, paginate, follow, hasItems: false, samples: [] },
  ];
}
