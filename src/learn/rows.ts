import type { Element } from 'domhandler';
import type { FieldPage, Value } from '../html/fields/field.js';
import { keepOutermost } from '../html/select.js';
import { getOrCreate } from '../util/maps.js';
import { findValue } from './occurrences.js';
import { indexPage, listAncestors } from './page-index.js';

const MAX_LEVELS = 4;

/**
 * The ways in which a page's elements may be its rows, innermost first. Each has an element for each row, or nothing for
 * one that is not on the page. A row is given as its values.
 */
export function listRowElements(page: FieldPage, rows: Value[][]): (Element | undefined)[][] {
  const weights = new Map<Value, Map<Element, number>>();
  const holdersOf = (value: Value): Map<Element, number> =>
    getOrCreate(weights, value, () => weighHolders(page, value));
  // What all rows share may stand above them, as a heading does.
  const isShared = (value: Value): boolean => rows.length > 1 && rows.every((row) => row.includes(value));
  const owns = rows.map((row) => (row.every(isShared) ? row : row.filter((value) => !isShared(value))));
  const options = owns.map((row) => listSmallestHolders(page, row.map(holdersOf)));

  // A row may be shown twice, as in a box of featured items. The rows that belong together have the same tags above them.
  const pathOf = (element: Element): string => [element, ...listAncestors(element)].map(({ name }) => name).join();
  const votes = new Map<string, number>();
  for (const path of options.flatMap((each) => [...new Set(each.map(pathOf))]))
    votes.set(path, (votes.get(path) ?? 0) + 1);
  const taken = new Set<Element>();
  const cores = options.map((each) => {
    const free = each.filter((element) => !taken.has(element));
    const [core] = free.sort((a, b) => (votes.get(pathOf(b)) ?? 0) - (votes.get(pathOf(a)) ?? 0));
    if (core) taken.add(core);
    return core;
  });

  // A row with a stale value may seem to reach into its neighbours.
  const isOuter = (core: Element): boolean => cores.some((other) => other && listAncestors(other).includes(core));
  const lines = cores.map((core) =>
    core && !isOuter(core) ? [core, ...listAncestors(core, page.root)].reverse() : [],
  );
  const depth = Math.min(...lines.flatMap((line) => line.length || []));
  const levels: (Element | undefined)[][] = [];
  for (let at = depth - 1; at >= 0 && Number.isFinite(at) && levels.length < MAX_LEVELS; at--) {
    const level = lines.map((line) => line[at]);
    const found = level.filter((element) => !!element);
    if (keepOutermost(found).length < found.length) break;
    levels.push(level);
  }
  // Rows at several depths, as the replies in a thread.
  return levels.length ? levels : [lines.map((line) => line.at(-1))];
}

/** The elements that hold a value, each with how plainly it does. */
function weighHolders(page: FieldPage, value: Value): Map<Element, number> {
  const holders = new Map<Element, number>();
  for (const { element, readings } of findValue(page, value)) {
    const weight = readings[0]?.reading.match ? 0.8 : 1;
    for (const holder of [element, ...listAncestors(element, page.root)]) {
      if ((holders.get(holder) ?? 0) >= weight) break;
      holders.set(holder, weight);
    }
  }
  return holders;
}

/** The elements that hold the most of a row's values, for their size. */
function listSmallestHolders(page: FieldPage, values: Map<Element, number>[]): Element[] {
  const index = indexPage(page);
  const scores = new Map<Element, number>();
  for (const holders of values)
    for (const [element, weight] of holders) scores.set(element, (scores.get(element) ?? 0) + weight);
  const ranked = [...scores]
    .filter(([element, score]) => !element.children.some((child) => scores.get(child as Element) === score))
    .map(([element, score]) => ({ element, worth: score - Math.log(index.size(element) + 20) * 0.3 }))
    .sort((a, b) => b.worth - a.worth);
  const least = (ranked[0]?.worth ?? 0) - 0.4;
  return ranked.flatMap(({ element, worth }) => (worth >= least ? element : [])).slice(0, 50);
}
