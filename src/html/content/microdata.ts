import { type Element, isTag } from 'domhandler';
import { FailRequest } from '../../util/errors.js';
import { getOrCreate } from '../../util/maps.js';
import { extractText } from './text.js';

/** With `itemref`, a small page can describe any number of items, so its size bounds the work. */
const MIN_STEPS = 100_000;
const STEPS_PER_ELEMENT = 100;
const MAX_NESTING = 100;

/** In the JSON form of the HTML standard. */
export interface MicrodataItem {
  type?: string[];
  id?: string;
  properties: Record<string, MicrodataValue[]>;
  /** The text of an item that has no properties. */
  value?: string;
}

/** The last form is that of schema.org's `query-input` and its like. */
export type MicrodataValue = string | MicrodataItem | { valueRequired?: true; valueName?: string };

const URL_ATTRIBUTES = new Map([
  ...['audio', 'embed', 'iframe', 'img', 'source', 'track', 'video'].map((name) => [name, 'src'] as const),
  ...['a', 'area', 'link'].map((name) => [name, 'href'] as const),
  ['object', 'data'],
]);
const VALUE_ATTRIBUTES = new Map(Object.entries({ data: 'value', meter: 'value', time: 'datetime' }));

const splitWords = (text = ''): string[] => [...new Set(text.split(/\s+/).filter(Boolean))];
export const isItem = ({ attribs }: Element): boolean => 'itemscope' in attribs;

/** The items that are no other item's property. `elements` is all those of the page. */
export function extractMicrodata(elements: Element[], baseUrl: string): MicrodataItem[] {
  const byId = new Map(elements.toReversed().map((element) => [element.attribs.id, element]));
  let stepsLeft = MIN_STEPS + STEPS_PER_ELEMENT * elements.length;
  const tooMuch = (): FailRequest =>
    new FailRequest("the page's microdata refers to itself too often to be read; read it with $");

  /** Its own first, and then those that it refers to. */
  function findProperties(scope: Element): Set<Element> {
    const found = new Set<Element>();
    const visit = (element: Element, enters = !isItem(element)): void => {
      if (--stepsLeft < 0) throw tooMuch();
      if (element !== scope && element.attribs.itemprop?.trim()) found.add(element);
      if (enters) for (const child of element.children) if (isTag(child)) visit(child);
    };
    visit(scope, true);
    for (const target of splitWords(scope.attribs.itemref).flatMap((id) => byId.get(id) ?? []))
      visit(target, !isItem(target) || !target.attribs.itemprop);
    return found;
  }

  function readItem(scope: Element, outer: Element[]): MicrodataItem {
    if (outer.length > MAX_NESTING) throw tooMuch();
    const properties = new Map<string, MicrodataValue[]>();
    for (const element of findProperties(scope)) {
      if (outer.includes(element)) continue;
      const value = isItem(element) ? readItem(element, [...outer, scope]) : readPlainValue(element, baseUrl);
      for (const name of splitWords(element.attribs.itemprop)) getOrCreate(properties, name, () => []).push(value);
    }
    const [type, id] = [splitWords(scope.attribs.itemtype), scope.attribs.itemid?.trim()];
    const value = !properties.size && readPlainValue(scope, baseUrl);
    return {
      ...(type.length && { type }),
      ...(id && { id }),
      properties: Object.fromEntries(properties),
      ...(value && typeof value === 'string' && { value }),
    };
  }

  const scopes = elements.filter(isItem);
  // Pages also put `itemprop` on items that are inside no other.
  const owned = new Set(scopes.flatMap((scope) => [...findProperties(scope)]));
  return scopes.filter((scope) => !owned.has(scope)).map((scope) => readItem(scope, []));
}

function readPlainValue(element: Element, baseUrl: string): MicrodataValue {
  const { name, attribs } = element;
  const url = attribs[URL_ATTRIBUTES.get(name) ?? '']?.trim();
  if (url !== undefined) return url && (URL.parse(url, baseUrl)?.href ?? url);
  // The standard has `content` only on <meta>, but search engines read it anywhere, so pages put it anywhere.
  const given = attribs[VALUE_ATTRIBUTES.get(name) ?? ''] ?? attribs.content;
  if (given !== undefined) return given;
  if (!/-(in|out)put$/.test(attribs.itemprop ?? '')) return extractText(element);
  return { ...('required' in attribs && { valueRequired: true }), ...(attribs.name && { valueName: attribs.name }) };
}
