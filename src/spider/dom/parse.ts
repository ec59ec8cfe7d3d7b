import { type ChildNode, type Document, DomHandler, Element, isTag, isText, type ParentNode } from 'domhandler';
import { Parser } from 'htmlparser2';

const TABLE_PARTS = new Set(['caption', 'colgroup', 'thead', 'tbody', 'tfoot']);

/** htmlparser2 is several times faster than a standard parser, but leaves out elements that a browser implies. */
export function parseHtml(html: string): Document {
  const tables: Element[] = [];
  const handler = new DomHandler(null, null, (element) => {
    if (element.name === 'table') tables.push(element);
  });
  // A browser reads every line ending as a line feed.
  new Parser(handler).end(html.includes('\r') ? html.replace(/\r\n?/g, '\n') : html);
  tables.forEach(implyTableParts);
  implyBody(handler.root);
  return handler.root;
}

export function parseXml(xml: string): Document {
  const handler = new DomHandler(null, { xmlMode: true });
  new Parser(handler, { xmlMode: true }).end(xml);
  return handler.root;
}

function implyTableParts(table: Element): void {
  wrapRuns(table, 'tbody', named('tr', 'td', 'th'), (node) => isTag(node) && TABLE_PARTS.has(node.name));
  for (const part of table.children.filter(named('thead', 'tbody', 'tfoot'))) {
    wrapRuns(part, 'tr', named('td', 'th'), named('tr'));
  }
}

function implyBody(root: Document): void {
  const isContent = (node: ChildNode): boolean => isTag(node) || (isText(node) && node.data.trim() !== '');
  const never = (): boolean => false;
  if (!root.children.some(named('html'))) wrapRuns(root, 'html', isContent, never);
  const html = root.children.find(named('html'));
  if (!html || html.children.some(named('body', 'frameset'))) return;
  const inHead = named('head', 'title', 'meta', 'link', 'base', 'style', 'script');
  wrapRuns(html, 'body', (node) => isContent(node) && !inHead(node), never);
}

function named(...names: string[]): (node: ChildNode) => node is Element {
  return (node): node is Element => isTag(node) && names.includes(node.name);
}

/** Moves each run of children, from one that `starts` it up to one that `ends` it, into a new element. */
function wrapRuns(
  parent: ParentNode,
  name: string,
  starts: (node: ChildNode) => boolean,
  ends: (node: ChildNode) => boolean,
): void {
  if (!parent.children.some(starts)) return;
  let wrapper: Element | undefined;
  for (const node of parent.children.splice(0)) {
    if (ends(node)) wrapper = undefined;
    else if (!wrapper && starts(node)) {
      wrapper = new Element(name, {});
      append(parent, wrapper);
    }
    append(wrapper ?? parent, node);
  }
}

function append(parent: ParentNode, node: ChildNode): void {
  node.parent = parent;
  node.next = null;
  node.prev = parent.children.at(-1) ?? null;
  if (node.prev) node.prev.next = node;
  parent.children.push(node);
}
