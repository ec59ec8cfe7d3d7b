import { type Element, isTag } from 'domhandler';
import { learnFields } from '../../learn/learn-fields.js';
import { learnSelector } from '../../learn/learn-selector.js';
import { indexPage } from '../../learn/page-index.js';
import { flatten, type ItemValues, type Match } from '../../store/good-pages.js';
import { compareLists, mean, type Place, type Proof, select, type Trial, toProof } from './evidence.js';

const MAX_PAGES_LEARNED = 4;

/** The first text, or else the address, that each selector found in a row. */
function readRow({ reads = [] }: Match, { page }: Place): Record<string, string> {
  const values = flatten(reads).flatMap(({ selector, matches: [first] }) => {
    if (!first || first.reads || first.text.length < first.length) return [];
    const address = first.attributes.href ?? first.attributes.src;
    const value = first.text || (address && URL.parse(address, page.url)?.href);
    return value ? [[selector, value]] : [];
  });
  return Object.fromEntries(values);
}

/** Whether a selector's matches are known by what was read in them. */
export const hasRows = (trials: Trial[]): boolean =>
  trials.some(({ place, read }) => read.matches.some((match) => Object.keys(readRow(match, place)).length));

/** For each row that is still there: the element that it is now, and the share of its values that this holds. */
function pairRows({ place, read }: Trial, found: Element[]) {
  const index = indexPage({ root: place.root });
  const contents = found.map((element) => {
    const addresses = [element, ...indexPage({ root: element }).elements].flatMap(
      ({ attribs }) => URL.parse(attribs.href ?? attribs.src ?? 'http://', place.page.url)?.href ?? [],
    );
    return [index.text(element), ...addresses].join('\n');
  });
  const pairs = read.matches.flatMap((match, at) => {
    const values = Object.values(readRow(match, place));
    // A long value tells more than a short one, which may be in any row.
    const weigh = (some: string[]): number =>
      some.reduce((sum, { length }) => sum + Math.sqrt(Math.min(length, 40)), 0);
    return contents.flatMap((content, place) => {
      const share = weigh(values.filter((value) => content.includes(value))) / (weigh(values) || 1);
      return share >= 0.5 ? { match, at, element: found[place] as Element, share } : [];
    });
  });
  const taken = new Set<Match | Element>();
  return pairs
    .sort((a, b) => b.share - a.share)
    .filter(({ match, element }) => !taken.has(match) && !taken.has(element) && taken.add(match).add(element));
}

export function proveRows(trials: Trial[], selector: string, isFirst: boolean): Proof {
  return toProof(
    trials.map((trial) => {
      const found = select(trial.place, selector).slice(0, isFirst ? 1 : undefined);
      const known = trial.read.matches.filter((match) => Object.keys(readRow(match, trial.place)).length);
      const pairs = pairRows(trial, found);
      const lists = compareLists(pairs.length / (known.length || 1), isFirst ? 1 : trial.read.count, found.length);
      return { had: known.length > 0, has: found.length > 0, likeness: lists * mean(pairs.map(({ share }) => share)) };
    }),
  );
}

export function listRowSelectors(trials: Trial[]): string[] {
  const examples = trials.flatMap(({ place, read }) => {
    const rows = read.matches.map((match) => readRow(match, place)).filter((row) => Object.keys(row).length);
    return rows.length ? { page: { ...place.page, root: place.root }, rows } : [];
  });
  const others = examples.slice(MAX_PAGES_LEARNED).map(({ page }) => page);
  const { within } = learnFields(examples.slice(0, MAX_PAGES_LEARNED), others, { rows: true });
  if (!within) return [];
  // That may be a wrapper, which other things than rows have too.
  const marked = trials.map((trial) => {
    const { page, root, parent } = trial.place;
    const elements = pairRows(trial, select(trial.place, within)).map(({ element }) => toRow(element));
    return { page, elements, within: parent === undefined ? undefined : (root as Element) };
  });
  const inner = learnSelector(
    marked.filter(({ elements }) => elements.length),
    [],
    { partial: true },
  );
  return inner ? [inner, within] : [within];
}

/** The spider searches in a row, so the element of its one value is no row. */
function toRow(element: Element): Element {
  const [only, other] = element.children.filter(isTag);
  if (!only && element.parent && isTag(element.parent)) return element.parent;
  const isWrapper = element.name === 'div' && only && !other && only.name !== 'a' && only.children.some(isTag);
  return isWrapper ? toRow(only) : element;
}

/** The rows that a selector finds now, as places in which the spider's further selectors are tried. */
export function listRowPlaces(trial: Trial, selector: string): Place[] {
  const { place, read } = trial;
  const found = select(place, selector);
  const [only] = read.matches;
  const isOnly = only && read.count === 1 && found.length === 1;
  const pairs = isOnly ? [{ match: only, at: 0, element: found[0] as Element }] : pairRows(trial, found);
  return pairs.map(({ match, at, element }) => ({
    ...place,
    root: element,
    parent: read.selector,
    reads: match.reads ?? [],
    items: isOnly ? place.items : findItem(place.items, Object.values(readRow(match, place)), at),
  }));
}

/** The item that came from a row has the most of its values. A handler may skip rows, so their order only breaks a tie. */
function findItem(items: ItemValues[], values: string[], position: number): ItemValues[] {
  const rated = items.map((item, at) => {
    const own = Object.values(item).flat().map(String);
    return { item, shared: values.filter((value) => own.includes(value)).length + (at === position ? 0.5 : 0) };
  });
  const [best] = rated.sort((a, b) => b.shared - a.shared);
  return best?.shared ? [best.item] : [];
}
