import { type ChildNode, Element, isText, type ParentNode, Text } from 'domhandler';
import type { Token, TreeAdapter } from 'parse5';
import type { Htmlparser2TreeAdapterMap } from 'parse5-htmlparser2-tree-adapter';
import { asciiLowerCase } from './name-interner.js';

export type Adapter = TreeAdapter<Htmlparser2TreeAdapterMap>;

/** Changes parse5's adapter for cheerio's nodes, so that it makes the same nodes as the fast parser. */
export function createAdapter(base: Adapter): Adapter {
  return {
    ...base,
    // Selectors are read in lower case, so they could never match SVG's clipPath or viewBox.
    createElement(name, namespace, attributes) {
      const element = new Element(asciiLowerCase(name), {}, []);
      element.namespace = namespace;
      adoptAttributes(element, attributes);
      return element;
    },
    adoptAttributes,
    // A template's content is its children, where selectors reach it.
    setTemplateContent() {},
    getTemplateContent: (template) => template as ParentNode as Htmlparser2TreeAdapterMap['documentFragment'],
    insertBefore,
    insertTextBefore(parent, text, next) {
      if (next.prev && isText(next.prev)) next.prev.data += text;
      else insertBefore(parent, new Text(text), next);
    },
  };
}

function adoptAttributes({ attribs }: Element, attributes: Token.Attribute[]): void {
  for (const { prefix, name, value } of attributes) {
    const key = asciiLowerCase(prefix ? `${prefix}:${name}` : name);
    if (!Object.hasOwn(attribs, key)) attribs[key] = value;
  }
}

/** `next` is an open table, so it is near the end. The base adapter searches from the start, for every node. */
function insertBefore(parent: ParentNode, node: ChildNode, next: ChildNode): void {
  parent.children.splice(parent.children.lastIndexOf(next), 0, node);
  Object.assign(node, { parent, prev: next.prev, next });
  if (next.prev) next.prev.next = node;
  next.prev = node;
}
