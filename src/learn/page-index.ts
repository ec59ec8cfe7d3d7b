import { compile } from 'css-select';
import { type AnyNode, type Document, type Element, hasChildren, isTag, isText } from 'domhandler';
import { LRUCache } from 'lru-cache';
import { foldSpaces, readableText } from '../html/content/text.js';
import { getOrCreate } from '../util/maps.js';

type Test = (element: Element) => boolean;

const NOT_CONTENT = /^(script|style|template|noscript)$/;
/** The last step of a selector. What is quoted or in brackets may have spaces. */
const LAST_STEP = /(?:"(?:[^"\\]|\\.)*"|\((?:"(?:[^"\\]|\\.)*"|[^()"]|\([^()]*\))*\)|[^\s>+~"(])+$/;

const tests = new LRUCache<string, Test>({ max: 20_000 });
const testFor = (css: string): Test => getOrCreate(tests, css, () => compile<AnyNode, Element>(css));

/** A page or a row, made ready for the thousands of searches that learning takes. The tree must not change meanwhile. */
export class PageIndex {
  /** In the order of the page. */
  readonly elements: Element[] = [];
  /** The nearest text before each element, which is its label if it has one. */
  readonly #before = new Map<Element, { text: string; holder: AnyNode | null }>();
  readonly #texts = new Map<Element, string>();
  readonly #found = new Map<string, Element[]>();

  constructor(readonly root: Document | Element) {
    let last = { text: '', holder: null as AnyNode | null };
    // With a list, since a page may be nested more deeply than the stack allows.
    for (const open: AnyNode[] = root.children.toReversed(); open.length; ) {
      const node = open.pop() as AnyNode;
      if (isText(node) && /[\p{L}\p{N}]/u.test(node.data)) last = { text: node.data, holder: node.parent };
      if (isTag(node)) {
        this.elements.push(node);
        this.#before.set(node, last);
        if (NOT_CONTENT.test(node.name)) continue;
      }
      if (hasChildren(node)) for (const child of node.children.toReversed()) open.push(child);
    }
  }

  /** The readable text, on one line. */
  text(element: Element): string {
    return getOrCreate(this.#texts, element, () => readableText(element));
  }

  textBefore(element: Element): { text: string; holder: AnyNode | null } {
    const { text = '', holder = null } = this.#before.get(element) ?? {};
    return { text: foldSpaces(text), holder };
  }

  /** Takes the selectors that the learner writes. In a row, their first step must be inside it. */
  select(css: string, within?: Element): Element[] {
    if (within) return indexPage({ root: within }).select(css);
    return getOrCreate(this.#found, css, () => {
      const step = LAST_STEP.exec(css)?.[0] ?? css;
      if (step === css) return this.elements.filter(testFor(css));
      const ends = this.select(step);
      if (!ends.length) return ends;
      if (!isTag(this.root)) return ends.filter(testFor(css));
      return ends.filter(compile<AnyNode, Element>(`:scope ${css}`, undefined, [this.root]));
    });
  }
}

const indexes = new WeakMap<Document | Element, PageIndex>();

export function indexPage({ root }: { root: Document | Element }): PageIndex {
  return getOrCreate(indexes, root, () => new PageIndex(root));
}

/** The elements above one, nearest first, up to `root` and without it. */
export function listAncestors(element: AnyNode, root?: AnyNode): Element[] {
  const ancestors: Element[] = [];
  for (let node = element.parent; node && node !== root && isTag(node); node = node.parent) ancestors.push(node);
  return ancestors;
}
