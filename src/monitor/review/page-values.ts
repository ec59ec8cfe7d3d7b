import type { CheerioAPI } from 'cheerio';
import { type AnyNode, type Element, hasChildren, isTag, isText } from 'domhandler';
import { toShape } from './values.js';

/** Longer values are not looked for. */
export const MAX_VALUE_LENGTH = 300;
/** A longer text that has a number in it is prose, and not that number. */
const MAX_NUMBER_TEXT = 30;
const NOT_CONTENT = /^(script|style|template|noscript)$/;
const VALUE_ATTRIBUTE = /^(href|src|content|value|datetime|title|alt|data-.*)$/;
const NAMING_ATTRIBUTE = /^(itemprop|property|name|rel|data-(test.*|qa|cy|field))$/;
const PLAIN_NAME = /^[\p{L}_][\p{L}\p{N}_-]*$/u;

/** An element that has a value: as its text, or in an attribute. */
export interface Occurrence {
  element: Element;
  attribute?: string;
}

export const normalised = (text: string): string => text.replace(/\s+/g, ' ').trim();

/** Finds values on a page. */
export class PageValues {
  /** The innermost element of each short text, in the order of the page. */
  readonly #texts: { element: Element; text: string }[] = [];
  readonly #attributes: { element: Element; attribute: string; text: string }[] = [];
  readonly #shortTexts = new Map<AnyNode, string>();

  constructor(
    readonly $: CheerioAPI,
    private readonly url: string,
  ) {
    for (const root of $.root()) this.#index(root);
  }

  /** Nothing if it is too long. */
  shortText(node: AnyNode): string | undefined {
    return this.#shortTexts.get(node);
  }

  /** Those that hold the value as text come first. `wholeText` is the text that the value was taken from. */
  find(value: string | number, wholeText?: string): Occurrence[] {
    const wanted = typeof value === 'string' ? normalised(value) : value;
    const holds = (text: string): boolean =>
      text === wholeText || (typeof wanted === 'string' ? text === wanted : isNumber(text, wanted));
    const isUrl = typeof wanted === 'string' && /^https?:/.test(wanted);
    const leadsThere = (attribute: string, text: string): boolean =>
      isUrl && /^(href|src)$/.test(attribute) && URL.parse(text, this.url)?.href === wanted;
    return [
      ...this.#texts.filter(({ text }) => holds(text)),
      ...this.#attributes.filter(({ attribute, text }) => text === `${wanted}` || leadsThere(attribute, text)),
    ];
  }

  hasShape(shape: string): boolean {
    return this.#texts.some(({ text }) => toShape(text) === shape);
  }

  /** The simplest selector that matches the element and the fewest others. */
  selectorFor(element: Element): string {
    const own = [...listHooks(element), ...(PLAIN_NAME.test(element.name) ? [element.name] : ['*'])];
    let outer = element.parent;
    while (outer && isTag(outer) && !listHooks(outer).length) outer = outer.parent;
    const outerHooks = outer && isTag(outer) ? listHooks(outer).slice(0, 2) : [];
    const candidates = [...own, ...outerHooks.flatMap((hook) => own.slice(0, 2).map((inner) => `${hook} ${inner}`))];
    const counts = candidates.map((selector) => this.$(selector).length);
    return candidates[counts.indexOf(Math.min(...counts))] ?? element.name;
  }

  /** Walks the tree with a list, since a page may be nested more deeply than the stack allows. */
  #index(root: AnyNode): void {
    const elements: Element[] = [];
    for (const open = [root]; open.length; ) {
      const node = open.pop() as AnyNode;
      if (isTag(node) && NOT_CONTENT.test(node.name)) continue;
      if (isTag(node)) elements.push(node);
      if (hasChildren(node)) for (const child of node.children.toReversed()) open.push(child);
    }
    const raw = new Map<AnyNode, string | null>();
    for (const element of elements.toReversed()) {
      const parts = element.children.map((child) => (isText(child) ? child.data : raw.get(child)));
      const text = parts.includes(null) ? null : parts.join('').replace(/\s+/g, ' ');
      raw.set(element, text !== null && text.length <= MAX_VALUE_LENGTH ? text : null);
      if (raw.get(element) !== null) this.#shortTexts.set(element, text?.trim() ?? '');
    }
    for (const element of elements) {
      const text = this.#shortTexts.get(element);
      if (text && !element.children.some((child) => this.#shortTexts.get(child) === text))
        this.#texts.push({ element, text });
      for (const [attribute, value] of Object.entries(element.attribs))
        if (VALUE_ATTRIBUTE.test(attribute)) this.#attributes.push({ element, attribute, text: value.trim() });
    }
  }
}

/** Whether a text such as "$1,299.50" or "1.299,50 €" is that number. */
export function isNumber(text: string, number: number): boolean {
  const [, digits] = (text.length <= MAX_NUMBER_TEXT && /^\D*(\d(?:[\d.,' ]*\d)?)\D*$/.exec(text)) || [];
  if (!digits) return false;
  const readings = [digits.replace(/[,' ]/g, ''), digits.replace(/[.' ]/g, '').replace(',', '.')];
  return readings.some((reading) => Number(reading) === Math.abs(number));
}

/** Tells a place on a page from others, and stays the same while the site's design does. */
export function describePlace({ element, attribute = '' }: Occurrence): string {
  const describe = (node: AnyNode | null): string => (node && isTag(node) ? node.name + listHooks(node).join('') : '');
  return `${describe(element.parent)} ${describe(element)} ${attribute}`;
}

/** The tags above an element, with its own classes; and the element after it. Unlike a place, it is cheap to find. */
export type Spot = [path: string, next: string];

export function describeSpot(node: AnyNode): Spot {
  let [path, next] = [isTag(node) ? (node.attribs.class ?? '') : '', node.next];
  for (let each: AnyNode | null = node; each && isTag(each); each = each.parent) path = `${each.name} ${path}`;
  while (next && !isTag(next)) next = next.next;
  return [path, next ? `${next.name} ${next.attribs.class ?? ''}` : ''];
}

/** Stands in an outline for a password field anywhere on the page. */
export const SIGN_IN = '(password)';

/** The kinds of element in a page's body, up to the first of `content`. A site's pages share these, and a notice doesn't. */
export function listOutline($: CheerioAPI, content = new Set<AnyNode | undefined>()): string[] {
  const elements = $('body *').toArray();
  const end = elements.findIndex((element) => content.has(element));
  const kinds = (end < 0 ? elements : elements.slice(0, end)).flatMap(({ name, attribs }) =>
    NOT_CONTENT.test(name) ? [] : `${name}.${attribs.class?.split(/\s/, 1)[0] ?? ''}`,
  );
  return [...($('input[type=password]').length ? [SIGN_IN] : []), ...new Set(kinds)];
}

/** The classes, id and attributes by which a selector could name an element. Those with no digit come first. */
function listHooks({ attribs }: Element): string[] {
  const names = (prefix: string, text = ''): string[] =>
    text.split(/\s+/).flatMap((name) => (PLAIN_NAME.test(name) ? prefix + name : []));
  const attributes = Object.entries(attribs).flatMap(([name, value]) =>
    NAMING_ATTRIBUTE.test(name) && /^[\w:.-]+$/.test(value) ? `[${name}='${value}']` : [],
  );
  const hooks = [...names('.', attribs.class), ...attributes];
  const isPlain = (hook: string): boolean => !/\d/.test(hook);
  const plain = [...hooks, ...names('#', attribs.id)].filter(isPlain);
  return [...plain, ...hooks.filter((hook) => !isPlain(hook))].slice(0, 6);
}
