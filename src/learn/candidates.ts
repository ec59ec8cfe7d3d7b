import { type Element, isTag } from 'domhandler';
import type { FieldRule, Value } from '../html/fields/field.js';
import { byCost, listHooks, splitWords, tagHook } from './hooks.js';
import { listReadings, type Occurrence, type PricedReading } from './occurrences.js';
import { listAncestors } from './page-index.js';
import { isLabelText, listPaths, priceLabel } from './paths.js';
import type { Scope } from './scope.js';

/** A rule that may be right. */
export interface Candidate {
  rule: FieldRule;
  cost: number;
  /** Where it found the example from which it was made. */
  scope: Scope;
  element: Element;
}

const MAX_OCCURRENCES = 12;
/** Each further reading multiplies the paths. */
const PATHS_PER_LATER_READING = 60;
const FURNITURE = /^(nav|footer|aside|head|option|del|s|strike)$/;
const FURNITURE_NAME = /breadcrumb|related|sidebar|recommend/i;
const LIST_SEPARATORS = [/[^,]+/g, /[^;]+/g, /[^|]+/g, /[^/]+/g, /[^·•]+/g];

/** The rules that might read `values` in a scope, for a field of this name. */
export function listCandidates(scope: Scope, name: string, values: Value[], all: boolean): Candidate[] {
  const value = values.find((each) => scope.locate(each).length);
  if (value === undefined) return [];
  const occurrences = scope.locate(value).map((occurrence) => {
    const { element, readings } = occurrence;
    const isJoined = all && readings[0]?.reading.match && !readings[0].reading.attr;
    const splits = isJoined ? LIST_SEPARATORS.map((match, at) => ({ reading: { match }, cost: 1 + at / 10 })) : [];
    const hook = Math.min(listHooks(element)[0]?.cost ?? 3, tagHook(element).cost + 1);
    const place = pricePlace(scope, element, name);
    return { element, readings: [...readings, ...splits], place, cost: (readings[0]?.cost ?? 0) + place + hook / 2 };
  });
  return occurrences
    .sort(byCost)
    .slice(0, MAX_OCCURRENCES)
    .flatMap((occurrence) =>
      listRules(scope, occurrence, all, value).map(({ rule, cost }) => ({
        rule,
        cost: cost + occurrence.place - (isNamedAfter(name, rule) ? 0.8 : 0) - (all && namesList(name, rule) ? 1.5 : 0),
        scope,
        element: occurrence.element,
      })),
    );
}

/** The rules that lead to an element. With `value`, they may cut it out of what follows a label. */
export function listRules(scope: Scope, { element, readings }: Occurrence, all: boolean, value?: Value) {
  const rules: { rule: FieldRule; cost: number }[] = [];
  const add = (where: FieldRule, cost: number, how: PricedReading): void =>
    void rules.push({ rule: { ...where, ...how.reading, ...(all && { all }) }, cost: cost + how.cost });
  const paths = element === scope.root ? [] : listPaths(scope.index, element);
  for (const [at, how] of readings.entries()) {
    if (element === scope.root) add({}, 1.5, how);
    // A position would cut a list short.
    for (const { css, cost } of at ? paths.slice(0, PATHS_PER_LATER_READING) : paths)
      add({ css }, cost + (all && /-of-type(\(\d+\))?$/.test(css) ? 3 : 0), how);
  }
  for (const { after, cost } of listLabels(scope, element, value)) {
    const [first] = scope.find({ after, all });
    const own = first && isTag(first) && value !== undefined ? listReadings(scope.page, scope.index, first, value) : [];
    for (const how of [...own, ...readings]) add({ after }, cost, how);
    const parts = [...listHooks(element).slice(0, 2), tagHook(element)];
    const areas = listAncestors(element, scope.root).flatMap((outer) => listHooks(outer).slice(0, 1));
    for (const { css, cost: more } of [...parts, ...areas.slice(0, 3)])
      for (const how of [...own.slice(0, 1), ...readings.slice(0, 1)]) add({ after, css }, cost + more, how);
  }
  return rules;
}

/** The texts that may be the value's label: the one before its element, and the one before it within its element. */
function listLabels({ index }: Scope, element: Element, value?: Value): { after: string; cost: number }[] {
  const labels = [element, ...element.children].flatMap((node) => {
    const isHolder = node === element || (node.type === 'text' && node.data.includes(`${value}`.slice(0, 3)));
    return isHolder ? index.labelOf(node) : [];
  });
  const text = index.text(element);
  const start = value === undefined ? -1 : text.indexOf(`${value}`.slice(0, typeof value === 'number' ? 1 : undefined));
  const inline = /(?:^|[|·•;,.] )(\p{L}[^|·•;,:：]*[:：])[^:：]*$/u.exec(text.slice(0, Math.max(0, start)))?.[1];
  if (inline) labels.push({ text: inline, tag: '' });
  return labels
    .slice(0, 5)
    .flatMap(({ text, tag }) => (isLabelText(text) ? { after: text, cost: priceLabel(text, tag) } : []));
}

/** Menus, related items and struck prices repeat a value only by chance. */
function pricePlace({ root, index }: Scope, element: Element, name: string): number {
  const line = [element, ...listAncestors(element, root)];
  const isAside = line.some((each) => FURNITURE.test(each.name) || FURNITURE_NAME.test(each.attribs.class ?? ''));
  const names = line.slice(0, 2).flatMap((each) => listHooks(each).map(({ css }) => css));
  // A title is written for search engines, which cut it short or have words added.
  const distance = element.name === 'title' ? 2.4 : isAside ? 1.2 : 0;
  return distance - (shareWord(name, `${names.join(' ')} ${index.labelOf(element).text.slice(0, 40)}`) ? 0.5 : 0);
}

/** A page's `<title>` has the word, but is seldom an item's title. */
const isNamedAfter = (name: string, { css = '', after = '' }: FieldRule): boolean =>
  shareWord(name, `${css.replace(/(^| )title$/, '')} ${after}`);

/** `.labels .label` is the list itself, while a `.label` elsewhere may be a mention of one of its entries. */
const namesList = (name: string, { css = '', after = '' }: FieldRule): boolean =>
  splitWords(name).some((word) => word.endsWith('s') && splitWords(`${css} ${after}`).includes(word));

function shareWord(name: string, text: string): boolean {
  const theirs = splitWords(text);
  // "date" is part of "pubdate", and not of "updated".
  const isPart = (stem: string): boolean => theirs.some((word) => word.startsWith(stem) || word.endsWith(stem));
  return splitWords(name).some((word) => word.length > 2 && isPart(word.replace(/(?<=...)s$/, '')));
}
