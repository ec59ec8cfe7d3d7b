import { compile } from 'css-select';
import type { AnyNode, Element, ParentNode } from 'domhandler';
import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../util/maps.js';
import { internalized } from './name-interner.js';

interface Query {
  test(element: Element): boolean;
  /** The name that every match has, if the selector plainly gives one. Comparing it spares most elements the test. */
  name: string | undefined;
}

const MAX_CACHED = 1000;
/** HTML to be parsed, and selectors that are relative to a context, which only cheerio reads correctly. */
const NEEDS_CHEERIO = /^\s*[<>+~]|,\s*[>+~]|:scope|<|^\s*$/;
const NAME_OF_LAST = /^(?:[\w.#\s>-]*[\s>])?([a-z][a-z\d]*)(?:[.#][\w-]+)*$/;
/** Compiled selectors, or false for those that need cheerio. No result depends on what it holds. */
const compiled = new LRUCache<string, Query | false>({ max: MAX_CACHED });

/** The elements that a selector matches, or undefined if it needs cheerio. cheerio compiles a selector on each call. */
export function selectAll(selector: string, root: ParentNode, limit = Number.POSITIVE_INFINITY): Element[] | undefined {
  const query = findQuery(selector);
  if (!query) return undefined;
  const { test, name } = query;
  const found: Element[] = [];
  // By sibling and parent links, since recursion would overflow on a deep page.
  for (let node: AnyNode | null = root.children[0] ?? null; node; ) {
    const { children } = node as Partial<ParentNode>;
    const element = node as Element;
    if (
      children &&
      (name ? element.name === name : node.type !== 'root') &&
      test(element) &&
      found.push(element) >= limit
    )
      break;
    if (children?.length) node = children[0] as AnyNode;
    else {
      while (node && node !== root && !node.next) node = node.parent;
      node = node === root ? null : (node?.next ?? null);
    }
  }
  return found;
}

const findQuery = (selector: string): Query | false => getOrCreate(compiled, selector, () => compileQuery(selector));

/** Whether a selector matches an element wherever the search began above it, unlike `> td` or `td:first`. */
export const isPlainSelector = (selector: string): boolean => findQuery(selector) !== false;

/** Those of the nodes that are inside no other of them, each once. */
export function keepOutermost(nodes: Iterable<AnyNode>): AnyNode[] {
  const given = new Set(nodes);
  return [...given].filter((node) => {
    for (let above = node.parent; above; above = above.parent) if (given.has(above)) return false;
    return true;
  });
}

function compileQuery(selector: string): Query | false {
  if (NEEDS_CHEERIO.test(selector)) return false;
  try {
    // Cached results would go stale when a handler changes the tree.
    const test = compile<AnyNode, Element>(selector, { cacheResults: false });
    const name = NAME_OF_LAST.exec(selector)?.[1];
    return { test, name: name && internalized(name) };
  } catch {
    // It has one of jQuery's own pseudo-classes, such as :first, or an error that cheerio will report.
    return false;
  }
}
