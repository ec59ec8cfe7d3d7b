import { createRequire } from 'node:module';
import { type ChildNode, type Document, DomHandler, Element, isTag, isText, type ParentNode } from 'domhandler';
import { Parser } from 'htmlparser2';
import { Scanner } from './scanner.js';
import { MAX_DEPTH, TreeBuilder, tooDeep } from './tree-builder.js';

const TABLE_PARTS = new Set(['caption', 'colgroup', 'thead', 'tbody', 'tfoot']);

class DepthBoundHandler extends DomHandler {
  override onopentag(name: string, attributes: Record<string, string>): void {
    if (this.tagStack.length > MAX_DEPTH) throw tooDeep();
    super.onopentag(name, attributes);
  }
}

// Few pages need the standard parser, so it loads on first use.
const lazily = createRequire(import.meta.url);

/**
 * The scanner is many times faster than a standard parser, but leaves out elements that a browser implies.
 * It also nests a row, cell or list item in one that was left open. Such a page goes to the standard parser.
 */
export function parseHtml(html: string): Document {
  const tables: Element[] = [];
  let misnested = false;
  const tree = new TreeBuilder((element, { name, parents }) => {
    if (parents) misnested ||= isMisnested(element, parents);
    if (name === 'table') tables.push(element);
  });
  // A browser reads every line ending as a line feed.
  new Scanner(html.includes('\r') ? html.replace(/\r\n?/g, '\n') : html, tree).scan();
  if (misnested) {
    const { load }: typeof import('cheerio') = lazily('cheerio');
    return load(html, { scriptingEnabled: false })._root;
  }
  tables.forEach(implyTableParts);
  implyBody(tree.root);
  return tree.root;
}

export function parseXml(xml: string): Document {
  const handler = new DepthBoundHandler(null, { xmlMode: true });
  new Parser(handler, { xmlMode: true }).end(xml);
  return handler.root;
}

/** A row outside any table is left alone: it is a fragment, whose tags a standard parser would drop. */
function isMisnested(element: Element, allowed: ReadonlySet<string>): boolean {
  const container = element.name === 'li' ? 'li' : 'table';
  for (let above = element.parent; above && isTag(above); above = above.parent) {
    const isParent = above === element.parent;
    if (allowed.has(above.name) && (isParent || container === 'li')) return false;
    if (above.name === container) return true;
  }
  return false;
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
  if (!html) return;
  const inHead = named('title', 'meta', 'link', 'base', 'style', 'script');
  const startsBody = (node: ChildNode): boolean => isContent(node) && !inHead(node) && !named('head')(node);
  if (!html.children.some(named('body', 'frameset'))) wrapRuns(html, 'body', startsBody, never);
  const body = html.children.find(named('body'));
  if (body) adoptLatecomers(body, [...after(body), ...after(html)].filter(isContent));
  if (!html.children.some(named('head'))) wrapRuns(html, 'head', inHead, startsBody);
}

function after(node: ChildNode): ChildNode[] {
  const siblings = node.parent?.children ?? [];
  return siblings.slice(siblings.indexOf(node) + 1);
}

/** What follows a premature `</body>` or `</html>` is still part of the body. */
function adoptLatecomers(body: Element, nodes: ChildNode[]): void {
  const moving = new Set(nodes);
  for (const parent of new Set(nodes.flatMap((node) => node.parent ?? []))) {
    for (const node of parent.children.splice(0)) append(moving.has(node) ? body : parent, node);
  }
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
