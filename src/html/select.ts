import { compile } from 'css-select';
import type { AnyNode, Document, Element, ParentNode } from 'domhandler';

interface Query {
  test(element: Element): boolean;
  /** The name that every match has, if the selector plainly gives one. Comparing it spares most elements the test. */
  name: string | undefined;
}

const MAX_CACHED = 1000;
/** HTML to be parsed, and selectors that are relative to a context, which only cheerio reads correctly. */
const NEEDS_CHEERIO = /^\s*[<>+~]|,\s*[>+~]|:scope|<|^\s*$/;
const NAME_OF_LAST = /^(?:[\w.#\s>-]*[\s>])?([a-z][a-z\d]*)(?:[.#][\w-]+)*$/;
const compiled = new Map<string, Query | undefined>();

/** The elements that a selector matches, or undefined if it needs cheerio. cheerio compiles a selector on each call. */
export function selectAll(selector: string, root: Document): Element[] | undefined {
  const query = queryFor(selector);
  if (!query) return undefined;
  const { test, name } = query;
  const found: Element[] = [];
  // By sibling and parent links, since recursion would overflow on a deep page.
  for (let node: AnyNode | null = root.children[0] ?? null; node; ) {
    const { children } = node as Partial<ParentNode>;
    const element = node as Element;
    if (children && (name ? element.name === name : node.type !== 'root') && test(element)) found.push(element);
    if (children?.length) node = children[0] as AnyNode;
    else {
      while (node && !node.next) node = node.parent;
      node = node?.next ?? null;
    }
  }
  return found;
}

function queryFor(selector: string): Query | undefined {
  if (compiled.has(selector)) return compiled.get(selector);
  if (compiled.size >= MAX_CACHED) compiled.clear();
  let query: Query | undefined;
  try {
    // Cached results would go stale when a handler changes the tree.
    const test = !NEEDS_CHEERIO.test(selector) && compile<AnyNode, Element>(selector, { cacheResults: false });
    if (test) query = { test, name: NAME_OF_LAST.exec(selector)?.[1] };
  } catch {
    // It has one of jQuery's own pseudo-classes, such as :first, or an error that cheerio will report.
  }
  compiled.set(selector, query);
  return query;
}
