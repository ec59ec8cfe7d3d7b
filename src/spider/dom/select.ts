import { compile } from 'css-select';
import type { AnyNode, Document, Element, ParentNode } from 'domhandler';

type Test = (element: Element) => boolean;

const MAX_CACHED = 1000;
/** HTML to be parsed, and selectors that only cheerio reads aright: those relative to a context. */
const CHEERIOS_OWN = /^\s*[<>+~]|,\s*[>+~]|:scope|<|^\s*$/;
const compiled = new Map<string, Test | undefined>();

/** The elements that a selector matches, or undefined if it is cheerio's to answer. cheerio compiles it on each call. */
export function selectAll(selector: string, root: Document): Element[] | undefined {
  const test = testFor(selector);
  if (!test) return undefined;
  const found: Element[] = [];
  // By sibling and parent links, since recursion would overflow on a deep page.
  for (let node: AnyNode | null = root.children[0] ?? null; node; ) {
    const { children } = node as Partial<ParentNode>;
    if (children && node.type !== 'root' && test(node as Element)) found.push(node as Element);
    if (children?.length) node = children[0] as AnyNode;
    else {
      while (node && !node.next) node = node.parent;
      node = node?.next ?? null;
    }
  }
  return found;
}

function testFor(selector: string): Test | undefined {
  if (compiled.has(selector)) return compiled.get(selector);
  if (compiled.size >= MAX_CACHED) compiled.clear();
  let test: Test | undefined;
  try {
    // Cached results would go stale when a handler changes the tree.
    if (!CHEERIOS_OWN.test(selector)) test = compile<AnyNode, Element>(selector, { cacheResults: false });
  } catch {
    // It has one of jQuery's own pseudo-classes, such as :first, or an error that cheerio will report.
  }
  compiled.set(selector, test);
  return test;
}
