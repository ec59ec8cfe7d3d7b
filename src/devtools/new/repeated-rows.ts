import { type Element, isTag } from 'domhandler';
import { getOrCreate } from '../../util/maps.js';
import { describeElement } from '../explore/links.js';
import type { LoadedPage } from '../explore/loader.js';
import { countLetters, listTexts } from '../explore/page-content.js';
import { findPagingLinks } from '../explore/paging.js';

const MIN_ROWS = 5;
/** A pager is evidence of a list too. */
const MIN_PAGED_ROWS = 3;

/** The rows of a page that is mostly one list or table, whether or not they link anywhere. Any other page has none. */
export function findRepeatedRows(page: LoadedPage): Element[] {
  const fewest = findPagingLinks(page).length ? MIN_PAGED_ROWS : MIN_ROWS;
  const letters = countLetters(listTexts(page.root));
  const isList = (rows: Element[]): boolean =>
    rows.length >= fewest &&
    rows.every((row) => listTexts(row).length > 1) &&
    countLetters(rows.flatMap(listTexts)) >= letters / 2;
  const groups = page.$('body, body *').toArray().flatMap(groupChildren).filter(isList);
  return groups.sort((a, b) => b.length - a.length)[0] ?? [];
}

/** Rows are of one kind and begin alike, which a table's head does not. Paragraphs are prose. */
function groupChildren({ children }: Element): Element[][] {
  const groups = new Map<string, Element[]>();
  for (const child of children.filter(isTag)) {
    const first = child.children.find(isTag);
    if (first && child.name !== 'p')
      getOrCreate(groups, `${describeElement(child)} ${first.name}`, () => []).push(child);
  }
  return [...groups.values()];
}
