import { type AnyNode, type Element, hasChildren, isTag, isText } from 'domhandler';
import { BLOCKS, elementsIn, NOT_TEXT, PARAGRAPHS, rawText } from './elements.js';
import { renderFormula } from './math.js';
import { isDecoration, isDisplayed, isHidden, isShown } from './visibility.js';

const LINE_NUMBERS = /\b(linenos?|line-?number|lnt?|gutter)(\s|$)/i;

const NEEDS_FOLDING = /[^\S ]| {2}|[\u00ad\u200b]/;

/** Text on one line, with single spaces, and without the unseen marks that allow a line break. */
export const foldSpaces = (text: string): string =>
  (NEEDS_FOLDING.test(text) ? text.replace(/[\u00ad\u200b]/g, '').replace(/\s+/g, ' ') : text).trim();

/** What a person reads in a node, on one line. The node is read even if it is hidden, since it was asked for. */
export function readableText(root: AnyNode): string {
  const only = hasChildren(root) && root.children.length === 1 ? root.children[0] : root;
  if (only && isText(only)) return foldSpaces(only.data);
  // Where decorations are all there is, as with the stars of a rating, they are the text.
  return foldSpaces(joinText(root, isShown)) || foldSpaces(joinText(root, isDisplayed));
}

/** All of a node's text, hidden or not, with its white space collapsed and a line break between blocks. */
export const extractText = (root: AnyNode): string => joinText(root, ({ name }) => !NOT_TEXT.has(name));

/** What the icon in an element with no text stands for, such as a tick in a cell. */
export function iconLabel(element: Element): string {
  const labels = elementsIn(element).map((each) =>
    each.name === 'title' ? rawText(each) : each.attribs['aria-label'] || each.attribs.alt || each.attribs.title,
  );
  return foldSpaces(labels.find(Boolean) ?? '');
}

function joinText(root: AnyNode, includes: (element: Element) => boolean): string {
  let text = '';
  /** What goes before the next word. */
  let gap = '';
  const separate = (wider: string): void => {
    if (wider.length > gap.length || (wider && gap === ' ')) gap = wider;
  };
  const write = (words: string): void => {
    text += (text && gap) + words;
    gap = '';
  };
  // A string is the gap that ends an element. Recursion would overflow on a deep page.
  const pending: (AnyNode | string)[] = [root];
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (typeof node === 'string') separate(node);
    else if (isText(node)) {
      const { data } = node;
      const words = data.trim();
      if (data && data[0] !== words[0]) separate(' ');
      if (words) write(NEEDS_FOLDING.test(words) ? words.replace(/\s+/g, ' ') : words);
      if (data && data.at(-1) !== words.at(-1)) separate(' ');
    } else if (hasChildren(node) && (node === root || !isTag(node) || includes(node))) {
      const around = isTag(node) ? gapAround(node.name) : '';
      separate(around);
      if (around) pending.push(around);
      const whole = isTag(node) && (node.name === 'pre' ? extractCode(node) : renderFormula(node));
      if (whole) write(whole);
      else for (let at = node.children.length; at--; ) pending.push(node.children[at] as AnyNode);
    }
  }
  return text;
}

function gapAround(name: string): string {
  if (name === 'td' || name === 'th') return ' ';
  if (PARAGRAPHS.has(name)) return '\n\n';
  return BLOCKS.has(name) || name === 'br' ? '\n' : '';
}

function isLineNumber(element: Element): boolean {
  const { class: names = '', style = '' } = element.attribs;
  const isMarked = (LINE_NUMBERS.test(names) && !names.includes('code-line')) || /user-select:\s*none/.test(style);
  return isMarked && element.name !== 'code' && /^\s*\d[\d\s]*$/.test(rawText(element));
}

/** The text of code. Highlighters make each line an element, and add line numbers and buttons. */
export function extractCode(block: Element): string {
  const parts: string[] = [];
  let endsLine = false;
  const visit = (node: AnyNode): void => {
    if (isText(node) && node.data) {
      parts.push((endsLine && !node.data.startsWith('\n') ? '\n' : '') + node.data);
      endsLine = false;
    }
    if (!isTag(node) || NOT_TEXT.has(node.name) || node.name === 'button') return;
    if (isHidden(node) || isDecoration(node) || isLineNumber(node)) return;
    if (node.name === 'br') {
      parts.push(endsLine ? '\n\n' : '\n');
      endsLine = false;
    }
    node.children.forEach(visit);
    endsLine ||= BLOCKS.has(node.name) && parts.at(-1)?.endsWith('\n') === false;
  };
  block.children.forEach(visit);
  return parts.join('').replace(/^\n+/, '').trimEnd();
}
