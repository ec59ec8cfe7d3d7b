import { type AnyNode, type Element, hasChildren, isTag } from 'domhandler';
import { DomUtils } from 'htmlparser2';
import { FailRequest } from '../../util/errors.js';

/** Chromium nests no deeper. The libraries take time by the square of the depth, or more. */
const MAX_DEPTH = 512;

const nameSet = (names: string): Set<string> => new Set(names.split(/\s+/));

/** Those that have a blank line around them in plain text. */
export const PARAGRAPHS = nameSet('p h1 h2 h3 h4 h5 h6 blockquote pre ul ol dl figure table');

export const BLOCKS = new Set([
  ...PARAGRAPHS,
  ...nameSet(`address article aside body caption center dd details dialog div dt fieldset figcaption footer form header
    hgroup hr legend li main menu nav option section summary tbody td tfoot th thead tr`),
]);

/** Those whose content is not the page's text. */
export const NOT_TEXT = nameSet('head title script style template noscript iframe noframes noembed svg');

/** A flattened frame holds its document's content. Any other holds only text for browsers that have no frames. */
export const holdsText = ({ name, children }: Element): boolean =>
  !NOT_TEXT.has(name) || (name === 'iframe' && children.some(isTag));

export const childElements = (element: Element, ...names: string[]): Element[] =>
  element.children.filter(isTag).filter(({ name }) => names.includes(name));

export function rootOf(node: AnyNode): AnyNode {
  let root = node;
  while (root.parent) root = root.parent;
  return root;
}

/** The text in a node, as it was written. */
export const rawText = DomUtils.textContent;

/** The elements at and below a node, in document order. Throws if they nest too deeply to be converted. */
export function elementsIn(root: AnyNode): Element[] {
  const found: Element[] = [];
  const visit = (node: AnyNode, depth: number): void => {
    if (depth > MAX_DEPTH)
      throw new FailRequest(`the page nests more than ${MAX_DEPTH} elements, too many to convert; read it with $`);
    if (isTag(node)) found.push(node);
    if (hasChildren(node) && !(isTag(node) && node.name === 'template'))
      for (const child of node.children) visit(child, depth + 1);
  };
  visit(root, 0);
  return found;
}
