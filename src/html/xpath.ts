import { createRequire } from 'node:module';
import type { Document as XmlDocument, Node as XmlNode } from '@xmldom/xmldom';
import { type AnyNode, type Document, hasChildren, isComment, isTag, isText } from 'domhandler';

type Call<Name extends string> = `${Name}(${string})`;
type Result<Expression> =
  Expression extends Call<'string' | 'normalize-space' | 'concat' | 'translate' | 'name' | `substring${string}`>
    ? string
    : Expression extends Call<'count' | 'sum' | 'number' | 'string-length'>
      ? number
      : Expression extends Call<'boolean' | 'not' | 'contains' | 'starts-with'>
        ? boolean
        : string[];

/** XPath 1.0. A path gives the text of each node that it selects; a function such as `count()` gives its value. */
export type XPath = <Expression extends string>(expression: Expression) => Result<Expression>;

// Few spiders use XPath, so its libraries load on first use.
const lazily = createRequire(import.meta.url);

export function createXPath(root: () => Document): XPath {
  let copy: XmlDocument | undefined;
  return <Expression extends string>(expression: Expression) => {
    const { select }: typeof import('xpath') = lazily('xpath');
    copy ??= toW3cDom(root());
    const found = select(expression, copy as unknown as Node);
    const text = (node: Node): string => node.nodeValue ?? node.textContent ?? '';
    return (Array.isArray(found) ? found.map(text) : found) as Result<Expression>;
  };
}

/** The copy has no namespaces, so `//loc` finds a sitemap's entries as it finds HTML elements. */
function toW3cDom(root: Document): XmlDocument {
  const { DOMImplementation }: typeof import('@xmldom/xmldom') = lazily('@xmldom/xmldom');
  const document = new DOMImplementation().createDocument(null, '');
  const copyInto = (parent: XmlNode, node: AnyNode): void => {
    let target = parent;
    if (isTag(node)) {
      const element = document.createElement(usableName(node.name));
      for (const [name, value] of Object.entries(node.attribs)) element.setAttribute(usableName(name), value);
      target = parent.appendChild(element);
    } else if (isText(node)) parent.appendChild(document.createTextNode(node.data));
    else if (isComment(node)) parent.appendChild(document.createComment(node.data));
    if (hasChildren(node)) for (const child of node.children) copyInto(target, child);
  };
  const [top, ...others] = root.children.filter(isTag);
  if (top) copyInto(document, top);
  for (const other of others) copyInto(document.documentElement ?? document, other);
  return document;
}

/** HTML allows names that XML does not, such as `@click`. */
function usableName(name: string): string {
  return name.replace(/^[\w-]+:(?=\w)/, '').replace(/^[^\p{L}_]|[^\p{L}\d_.-]/gu, '_');
}
