import { type AnyNode, type ChildNode, Element, hasChildren, isTag, isText, Text } from 'domhandler';
import { DomUtils } from 'htmlparser2';
import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../../util/maps.js';
import { BLOCKS, holdsText, rawText } from '../content/elements.js';

/** A label on a page, and what follows it. */
export interface Labelled {
  /** The element that holds the label's last word. */
  label: Element;
  /** One element, or several `<dd>`. Text and inline elements that have no element of their own are given one. */
  values: Element[];
}

/** Where a label ends. */
interface Place {
  node: Text;
  /** What the node has after the label and its colon. */
  rest: string;
  rank: number;
}

/** How surely some words are a label. Only the surest on a page count. */
const RANK = { marked: 0, alone: 1, inMenu: 2, beginsText: 3 };
const FILLER = /[\s\p{Cf}]/u;
const COLON = /^[\s\p{Cf}]*[:：][\s\p{Cf}]*/u;
const HAS_CONTENT = /[^\s\p{Cf}:：]/u;
/** What stands between two labelled values of one line. */
const DIVIDER = /[|·•;,.(\n]\s*$/;
const NEXT_LABEL = /(?:\s[|·•]|[;,\n])\s*\p{L}[\p{L}\d -]{0,30}[:：](?:\s|$)/u;
const LABEL_TAGS = new Set(['th', 'dt', 'label', 'b', 'strong']);
const MENU_TAGS = new Set(['a', 'nav', 'button', 'option']);
/** A label in one of these has its value in the same one, or in the next cell or `<dd>`. */
const RECORDS = new Set(['tr', 'li', 'dl', 'body']);

const searches = new LRUCache<string, { letters: string; start: RegExp }>({ max: 1000 });

/** How a search for a label is named among a handler's selectors. It is no valid CSS, so the two can't be confused. */
export const toLabelSelector = (label: string): string => `after "${label}"`;

export const fromLabelSelector = (selector: string): string | undefined => /^after "(.*)"$/s.exec(selector)?.[1];

/** What such a selector finds: the first label's value, or the label itself if its value is blank. */
export const toMatches = ([first]: Labelled[]): Element[] => (first ? [first.values[0] ?? first.label] : []);

/** The places where a label stands in a node, each with the value that follows it. */
export function findLabelled(label: string, within: AnyNode): Labelled[] {
  const { letters, start } = getOrCreate(searches, label, () => {
    const bare = label.replace(/[:：][\s\p{Cf}]*$/u, '').toLowerCase();
    const word = /[\p{L}\d]+|[^\s\p{Cf}]/u.exec(bare)?.[0] ?? ':';
    const start = new RegExp(word.replace(/^[$()*+.?[\\\]^{|}]/, '\\$&'), 'gi');
    return { letters: bare.replace(/[\s\p{Cf}]/gu, ''), start };
  });
  const places: Place[] = [];
  for (let node = nextText(within, within); node; node = nextText(node, within)) {
    start.lastIndex = 0;
    for (let found = start.exec(node.data); found; found = start.exec(node.data)) {
      const place = readLabel(letters, node, found.index, within);
      if (place) places.push(place);
    }
  }
  const best = places.reduce((least, { rank }) => Math.min(least, rank), RANK.beginsText);
  return places
    .filter(({ rank, node }) => rank === best && node.parent && isTag(node.parent))
    .map((place) => {
      let values: Element[] | undefined;
      return {
        label: place.node.parent as Element,
        // A list may have the label in each of thousands of rows, and mostly only the first is read.
        get values() {
          values ??= findValues(place, within);
          return values;
        },
      };
    });
}

/** The next text that a reader sees. */
function nextText(from: AnyNode, within: AnyNode): Text | undefined {
  for (let node = from; ; ) {
    const child = hasChildren(node) && holdsText(node as Element) && node.children[0];
    if (child) node = child;
    else {
      while (node !== within && !node.next && node.parent) node = node.parent;
      if (node === within || !node.next) return undefined;
      node = node.next;
    }
    if (isText(node)) return node;
  }
}

/** Reads a label's letters from a point on. Markup may split them, and may hold the colon apart. */
function readLabel(letters: string, first: Text, from: number, within: AnyNode): Place | undefined {
  const before = first.data.slice(Math.max(0, from - 200), from);
  const isFirst = !/[\p{L}\d]/u.test(before);
  if (!isFirst && !DIVIDER.test(before)) return undefined;
  let node: Text | undefined = first;
  let at = from;
  for (let read = 0; read < letters.length; ) {
    const char = node.data[at++]?.toLowerCase();
    if (char === undefined) [node, at] = [nextText(node, within), 0];
    else if (letters.startsWith(char, read)) read += char.length;
    else if (!FILLER.test(char)) return undefined;
    if (!node) return undefined;
  }
  const rest = node.data.slice(at);
  if (COLON.test(rest)) return { node, rest: rest.replace(COLON, ''), rank: RANK.marked };
  if (!isFirst) return undefined;
  const holder = (node.parent as Element).name;
  if (HAS_CONTENT.test(rest)) {
    // "Price range" and "Price (net):" are other labels than "Price".
    const isLonger = /^[\p{L}\d-]|^\s*\p{Ll}|^[^:\d]{0,30}:/u.test(rest) || LABEL_TAGS.has(holder) || isInMenu(node);
    return isLonger ? undefined : { node, rest: rest.replace(/^\s*[-–—=]\s/, ''), rank: RANK.beginsText };
  }
  let next = nextText(node, within);
  while (next && !next.data.trim()) next = nextText(next, within);
  if (next && COLON.test(next.data)) return { node: next, rest: next.data.replace(COLON, ''), rank: RANK.marked };
  return { node, rest: '', rank: isInMenu(node) ? RANK.inMenu : LABEL_TAGS.has(holder) ? RANK.marked : RANK.alone };
}

function isInMenu(node: AnyNode): boolean {
  for (let above = node.parent; above; above = above.parent) if (MENU_TAGS.has((above as Element).name)) return true;
  return false;
}

function findValues({ node, rest }: Place, within: AnyNode): Element[] {
  if (HAS_CONTENT.test(rest)) return readLine(new Text(rest), node);
  for (let at: AnyNode = node; at !== within && at.parent; at = at.parent) {
    if (isTag(at) && RECORDS.has(at.name)) break;
    if (isTag(at) && at.name === 'dt') return findDefinitions(at);
    if (isTag(at) && (at.name === 'th' || at.name === 'td')) return findCell(at);
    let hasBlank = false;
    for (let next = at.next; next; next = next.next) {
      if (isLabel(next)) return [];
      if (hasContent(next)) return isBlock(next) ? [next as Element] : readLine(next, next);
      // An empty element that is like the label's, or ends its row, is its value, left blank.
      if (!isTag(next) || next.name === 'br' || isIcon(next)) continue;
      if (next.name === (at as Element).name) return [];
      hasBlank = true;
    }
    if (hasBlank) return [];
    // What follows a block that has more than the label belongs to something else.
    if (isBlock(at.parent) && hasContentBefore(at)) break;
  }
  return [];
}

function* siblingsAfter(node: AnyNode): Generator<ChildNode> {
  for (let next = node.next; next; next = next.next) yield next;
}

function hasContentBefore(node: AnyNode): boolean {
  for (let { prev } = node; prev; prev = prev.prev) if (isTag(prev) && isLabel(prev)) return true;
  return false;
}

const isBlock = (node: AnyNode): boolean => isTag(node) && BLOCKS.has(node.name);

const isIcon = ({ name }: Element): boolean => name === 'svg' || name === 'i' || name === 'sup';

function hasContent(node: AnyNode): boolean {
  if (isText(node)) return HAS_CONTENT.test(node.data);
  if (!isTag(node) || !holdsText(node)) return false;
  return node.name === 'img' || node.name === 'input' || node.children.some(hasContent);
}

/** The text of the element before, if that is of the same kind, as the lines of a list of facts are. */
function textBefore(node: Element): string {
  const before = DomUtils.prevElementSibling(node);
  const isAlike = before?.name === node.name && before.attribs.class === node.attribs.class && node.name !== 'td';
  return isAlike ? rawText(before) : '';
}

/** Whether a node is, or begins with, the next label. */
function isLabel(node: AnyNode): boolean {
  if (!isTag(node) || !holdsText(node)) return false;
  const first = node.children.find(hasContent);
  if (first && isTag(first)) return isLabel(first);
  if (!first) return false;
  const text = rawText(node);
  if (isBlock(node) && /^\s*\p{L}[\p{L} -]{0,24}[:：]\s/u.test(text) && /[:：]\s*$/.test(textBefore(node))) return true;
  if (text.length < 80 && /^[^:：]+[:：][\s\p{Cf}]*$/u.test(text) && text.trim().split(/\s+/).length < 5) return true;
  return !!node.next && isText(node.next) && COLON.test(node.next.data);
}

/** The nodes up to the line's end or the next label. `first` is what the line has of the node at `place`. */
function readLine(first: ChildNode, place: AnyNode): Element[] {
  const line: ChildNode[] = [];
  for (let node: ChildNode | null = first; node; node = node === first ? place.next : node.next) {
    if (line.length && (isBlock(node) || (node as Element).name === 'br' || isLabel(node))) break;
    const end: number = isText(node) ? node.data.search(NEXT_LABEL) : -1;
    line.push(end < 0 ? node : new Text((node as Text).data.slice(0, end)));
    if (end >= 0) break;
  }
  const last = line.at(-1);
  if (last && isText(last)) line[line.length - 1] = new Text(last.data.replace(/[|·•;,]\s*$/, ''));
  const [only, other] = line.filter(hasContent);
  if (only && !other && isTag(only)) return [only];
  // The nodes keep their own parent, so the page stays as it is.
  return only ? [Object.assign(new Element('span', {}, line), { parent: place.parent })] : [];
}

function findDefinitions(term: Element): Element[] {
  const definitions: Element[] = [];
  for (const next of siblingsAfter(term)) {
    if (!isTag(next)) continue;
    if (next.name === 'dt') break;
    definitions.push(next);
  }
  return definitions;
}

/** The next cell, or the one below if the label is in a row of headers. */
function findCell(cell: Element): Element[] {
  const row = cell.parent as Element;
  const cells = row.children.filter(isTag);
  const column = cells.indexOf(cell);
  if (cells.some(({ name }) => name === 'td')) {
    const next = cells.slice(column + 1).find((other) => !/^\s*[:：]\s*$/.test(rawText(other)));
    if (next) return isLabel(next) ? [] : [next];
    if (cells.length > 1) return [];
  }
  const section = row.parent && DomUtils.nextElementSibling(row.parent);
  const below = DomUtils.nextElementSibling(row) ?? (section?.name === 'tbody' && section.children.find(isTag));
  const value = below ? below.children.filter(isTag)[column] : undefined;
  return value ? [value] : [];
}
