// Lays pages of one kind over each other, to find the places that their template fills in.
import { type Element, isTag, isText, type ParentNode } from 'domhandler';
import { DomUtils } from 'htmlparser2';
import { BLOCKS } from '../../html/content/elements.js';
import { foldSpaces, readableText } from '../../html/content/text.js';
import { isShown } from '../../html/content/visibility.js';
import { getOrCreate } from '../../util/maps.js';
import { COST, listHooks } from '../hooks.js';

/** The same place in each page or row. One that lacks it has no elements. */
type Layers<Node = Element> = Node[][];

export interface Slot {
  kind: 'text' | 'prose' | 'image';
  isList: boolean;
  layers: Layers;
}

const MAX_DEPTH = 100;
const MIN_PROSE = 120;
const FURNITURE_TAG = /^(nav|button|label|option|dt|th)$/;
const FURNITURE_ROLE = /^(navigation|banner|contentinfo|search|dialog|menu)$/;
const FURNITURE_NAME =
  /(^|[\s_-])(bread[_-]?crumbs?|related|recommend\w*|upsells?|similar|pagination|pager|nav|navbar|navigation|menu|share|sharing|cookies?|newsletter|comments|respond|ads?|sr-only|visually-hidden|screen-reader-text)($|[\s_-])/i;
const TEXT_NAME = /content|description|body|prose|markdown|summary/i;
const LIST_NAME = /(tags|labels|categories|genres|authors|(cat|tag|term)s?-links)(\s|$)/i;
const SMALL_IMAGE = /avatar|icon|logo|emoji/i;
const MAX_ICON_WIDTH = 48;
const STATE = /^\.(is-.+|active|selected|current|odd|even|first|last)$/;

const holds = (element: Element, name: RegExp): boolean =>
  !!DomUtils.findOne((each) => name.test(each.name), [element]);

/** What a site puts around its content: menus, buttons and other items. */
export function isFurniture(element: Element): boolean {
  const { name, attribs } = element;
  if (!isShown(element) || FURNITURE_ROLE.test(attribs.role ?? '') || name === 'nav') return true;
  if (name === 'img') return SMALL_IMAGE.test(attribs.class ?? '') || Number(attribs.width || 'NaN') <= MAX_ICON_WIDTH;
  const isEdge = (name === 'header' || name === 'footer') && !isInContent(element);
  return (isEdge || FURNITURE_NAME.test(`${attribs.class} ${attribs.id}`)) && !holds(element, /^(h1|main)$/);
}

const isInContent = ({ parent }: Element): boolean =>
  !!parent && isTag(parent) && (/^(main|article|section|li)$/.test(parent.name) || isInContent(parent));

/** The places that hold a value, in the order of the page. Elements in `taken` are passed over. */
export function findSlots(roots: ParentNode[], taken: Set<Element>): Slot[] {
  const visit = (parents: Layers<ParentNode>, depth: number): Slot[] =>
    groupChildren(parents, taken).flatMap((layers) => {
      if (layers.every(({ length }) => length < 2) && !layers.flat().every(isEntry)) return read(layers, depth);
      if (isList(layers) && !holdsValue(layers, taken)) return { kind: 'text', isList: true, layers };
      return areRecords(layers) ? [] : byPosition(layers).flatMap((each) => read(each, depth));
    });
  const read = (layers: Layers, depth: number): Slot[] => {
    const kind = kindOf(layers, taken);
    if (kind) return [{ kind, isList: false, layers }];
    return depth < MAX_DEPTH ? visit(layers, depth + 1) : [];
  };
  return visit(
    roots.map((root) => [root]),
    0,
  );
}

/** Children are the same place if they have the same tag, and agree in the names that no page lacks. */
function groupChildren(parents: Layers<ParentNode>, taken: Set<Element>): Layers[] {
  const children = parents.map((nodes) =>
    nodes
      .flatMap((node) => node.children.filter(isTag))
      .filter((child) => !taken.has(child) && !FURNITURE_TAG.test(child.name) && !isFurniture(child)),
  );
  const names = children.filter(({ length }) => length).map((layer) => new Set(layer.flatMap(namesOf)));
  const count = (name: string): number => names.filter((each) => each.has(name)).length;
  const groups = new Map<string, Layers>();
  for (const [at, layer] of children.entries())
    for (const child of layer) {
      const common = namesOf(child).filter((name) => count(name) === names.length);
      const usual = namesOf(child).filter((name) => count(name) > 1 || name === bestName(child));
      const own = /^(html|body|main|h1)$/.test(child.name) ? [] : common.length ? common : usual.slice(0, 1);
      getOrCreate(groups, [child.name, ...own].join(' '), () => parents.map(() => []))[at]?.push(child);
    }
  return [...groups.values()];
}

const namesOf = (element: Element): string[] => listHooks(element).flatMap(({ css }) => (STATE.test(css) ? [] : css));

const bestName = (element: Element): string | undefined =>
  listHooks(element).find(({ cost }) => cost <= COST.weakName)?.css;

const ownText = ({ children }: Element): string =>
  foldSpaces(children.map((child) => (isText(child) ? child.data : '')).join(' '));

const hasWords = (text: string): boolean => /[\p{L}\p{N}]/u.test(text);

const textParts = (element: Element): Element[] =>
  DomUtils.findAll((each) => isShown(each) && hasWords(ownText(each)), [element]);

/** Whether each element is one entry: a line of text, and not a block with parts of its own. */
function isList(layers: Layers): boolean {
  const elements = layers.flat();
  const [first] = elements;
  if (!first || /^(td|tr|img|h\d)$/.test(first.name)) return false;
  const isLine = (element: Element): boolean => {
    const parts = textParts(element);
    return parts.length < 2 || (element.name === 'li' && !parts.some((part) => part !== element && isBlock(part)));
  };
  const counts = new Set(layers.map(({ length }) => length).filter(Boolean));
  const isRepeated = /^(li|a)$/.test(first.name) || !!bestName(first) || (counts.size > 1 && first.name !== 'p');
  return isRepeated && elements.every(isLine);
}

/** The only entry of a list, by the name of what holds it. */
const isEntry = ({ name, parent }: Element): boolean =>
  /^(a|li)$/.test(name) && !!parent && isTag(parent) && LIST_NAME.test(parent.attribs.class ?? '');

const isBlock = ({ name }: Element): boolean => BLOCKS.has(name);

/** Whether they are other items, such as reviews or suggestions, whose parts are no fields of this one. */
function areRecords(layers: Layers): boolean {
  const shapeOf = (element: Element): string =>
    textParts(element)
      .slice(0, 2)
      .map((part) => `${part.name}${bestName(part)}`)
      .join();
  const longest = layers.reduce((most, layer) => (layer.length > most.length ? layer : most));
  if (longest.some((element) => holds(element, /^h1$/))) return false;
  const alike = longest.filter((element) => textParts(element).length > 1).map(shapeOf);
  return new Set(alike).size * 2 <= alike.length && alike.length > 1;
}

function byPosition(layers: Layers): Layers[] {
  const length = Math.min(30, Math.max(...layers.map((layer) => layer.length)));
  return Array.from({ length }, (_, at) => layers.map((layer) => layer.slice(at, at + 1)));
}

/** Undefined, if the values are further in. */
function kindOf(layers: Layers, taken: Set<Element>): Slot['kind'] | undefined {
  const elements = layers.flat();
  const name = elements[0]?.name ?? '';
  if (name === 'img') return 'image';
  if (/^(h1|time)$/.test(name)) return 'text';
  if (holdsValue(layers, taken)) return undefined;
  if (elements.some(isProse) || elements.every(hasOnlyParagraphs)) return 'prose';
  const own = elements.map(ownText);
  if (!own.some(hasWords)) return elements.every(isSplitPrice) ? 'text' : undefined;
  // Words that never change, such as "by", only introduce the values.
  const isFrame =
    new Set(own.map((text) => text.replace(/[^\p{L}\p{N}]/gu, ''))).size === 1 &&
    elements.length > 1 &&
    elements.some((each) => textParts(each).length > 1);
  return isFrame ? undefined : 'text';
}

/** Whether the title or a labelled value is inside. */
const holdsValue = (layers: Layers, taken: Set<Element>): boolean =>
  layers.flat().some(({ children }) => DomUtils.findOne((each) => each.name === 'h1' || taken.has(each), children));

function isProse(element: Element): boolean {
  const paragraphs = element.children.filter(isTag).filter((child) => child.name === 'p' && !bestName(child));
  return paragraphs.length > 1 && paragraphs.map(readableText).join('').length >= MIN_PROSE;
}

/** A text that has one paragraph on these pages may have several on the next. */
function hasOnlyParagraphs(element: Element): boolean {
  const children = element.children.filter(isTag);
  const isBare = children.every((child) => child.name === 'p' && !bestName(child));
  return isBare && children.length > 0 && (children.length === 1 || TEXT_NAME.test(element.attribs.class ?? ''));
}

/** Shops put the sign, the amount and the cents in an element each. */
const isSplitPrice = (element: Element): boolean =>
  element.children.filter(isTag).filter((child) => !isBlock(child) && readableText(child)).length > 1 &&
  /^(\p{Sc} ?\d+([.,]\d+)*|\d+([.,]\d+)* ?\p{Sc})$/u.test(readableText(element));
