import { type Document, type Element, isTag } from 'domhandler';
import { byCost, COST, listHooks, type Priced } from './hooks.js';
import { indexPage, listAncestors, type PageIndex } from './page-index.js';
import { listNarrowed, listPaths } from './paths.js';

interface Page {
  root: Document | Element;
}

export interface Marked {
  page: Page;
  elements: Element[];
  /** The row that the selector starts from. */
  within?: Element;
}

const MAX_SEEDS = 3;
const MAX_NARROWED = 12;
/** The cost of matching nothing on all of the other pages. */
const ABSENT = 3;

/**
 * The selector that a careful person would write for these elements. With none that is exact, it is the one that misses
 * the fewest and then adds the fewest. With `partial`, the elements stand for all that are like them.
 */
export function learnSelector(examples: Marked[], others: Page[] = [], { partial = false } = {}): string | undefined {
  const cases = examples.map(({ page, elements, within }) => {
    const index = indexPage(within ? { root: within } : page);
    return { index, given: elements, wanted: new Set(partial ? listAlike(index, elements) : elements) };
  });
  const seeds = cases.filter(({ given }) => given.length).slice(0, MAX_SEEDS);
  const paths = seeds.flatMap(({ index, given }) => listPaths(index, given[0] as Element)).sort(byCost);
  const otherPages = examples.some(({ within }) => within) ? [] : others.map(indexPage);
  let best: { css: string; errors: number; cost: number } | undefined;
  let narrowed = 0;

  const consider = (path: Priced, mayNarrow: boolean): void => {
    if (best?.errors === 0 && path.cost >= best.cost) return;
    let [lost, unmatched] = [0, 0];
    const extra: Element[] = [];
    for (const { index, given, wanted } of cases) {
      const found = new Set(index.select(path.css));
      lost += given.filter((element) => !found.has(element)).length;
      for (const element of wanted) if (!found.has(element)) unmatched++;
      for (const element of found) if (!wanted.has(element)) extra.push(element);
    }
    // A miss loses data, so no number of extra matches is as bad.
    const errors = lost * 1e6 + unmatched + extra.length;
    if (!best || errors <= best.errors) {
      const absent = otherPages.filter((index) => !index.select(path.css).length).length;
      const cost = path.cost + (ABSENT * absent) / (otherPages.length || 1);
      if (!best || errors < best.errors || cost < best.cost) best = { css: path.css, errors, cost };
    }
    if (!mayNarrow || unmatched || !extra.length || narrowed++ >= MAX_NARROWED) return;
    const wanted = cases.flatMap((each) => [...each.wanted]);
    for (const narrower of listNarrowed(path, wanted, extra)) consider(narrower, false);
  };
  for (const path of paths) consider(path, true);
  return best?.css;
}

/** A selector whose first match is the element. It also matches those like it, as in the rows of a list, if they all follow. */
export function learnSelectorOfFirst(page: Page, element: Element): string | undefined {
  const wide = learnSelector([{ page, elements: [element] }], [], { partial: true });
  return wide && indexPage(page).select(wide)[0] === element ? wide : learnSelector([{ page, elements: [element] }]);
}

/** The elements that the same part of the page's template made. */
export function listAlike(index: PageIndex, elements: Element[]): Element[] {
  const lineOf = (element: Element): Element[] => [element, ...listAncestors(element, index.root)];
  const tagsOf = (line: Element[]): string => line.map(({ name }) => name).join();
  const lines = elements.map(lineOf);
  const kinds = [...new Set(lines.map(tagsOf))].map((tags) => {
    const [first = [], ...rest] = lines.filter((line) => tagsOf(line) === tags);
    // Only the best name that they share, since the others may tell a state, such as `featured` or `in-stock`.
    const names = first.map((node, height) => {
      const shared = listHooks(node).filter(({ css }) => rest.every((line) => hasHook(line[height], css)));
      const counted = shared.filter(({ cost }) => cost < COST.generated || rest.length > 0);
      const count = (css: string): number => index.select(css).filter(({ name }) => name === node.name).length;
      const named = counted.filter(({ cost }) => cost <= COST.weakName);
      return (named.length ? named : counted).toSorted((a, b) => count(b.css) - count(a.css))[0]?.css;
    });
    return { tags, names };
  });
  const tags = new Set(elements.map(({ name }) => name));
  return index.elements.filter((element) => {
    if (!tags.has(element.name) || (isHeadRow(element) && !elements.some(isHeadRow))) return false;
    const line = lineOf(element);
    const path = tagsOf(line);
    return kinds.some((kind) => kind.tags === path && kind.names.every((css, at) => !css || hasHook(line[at], css)));
  });
}

const isHeadRow = ({ name, children }: Element): boolean =>
  name === 'tr' && !children.some((cell) => isTag(cell) && cell.name === 'td');

const hasHook = (element: Element | undefined, css: string): boolean =>
  !!element && listHooks(element).some((hook) => hook.css === css);
