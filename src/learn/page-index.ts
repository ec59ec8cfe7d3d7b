import { compile } from 'css-select';
import { type AnyNode, type Document, type Element, hasChildren, isTag, isText } from 'domhandler';
import { LRUCache } from 'lru-cache';
import { foldSpaces, readableText } from '../html/content/text.js';
import { selectIn } from '../html/fields/search.js';
import { getOrCreate } from '../util/maps.js';

type Test = (element: Element) => boolean;

interface Label {
  text: string;
  tag: string;
}

const NO_LABEL: Label = { text: '', tag: '' };
const NOT_CONTENT = /^(script|style|template|noscript)$/;
/** The last step of a selector. What is quoted or in brackets may have spaces. */
const LAST_STEP = /(?:"(?:[^"\\]|\\.)*"|\((?:"(?:[^"\\]|\\.)*"|[^()"]|\([^()]*\))*\)|[^\s>+~"(])+$/;

const QUOTED = /"(?:[^"\\]|\\.)*"/g;

const tests = new LRUCache<string, Test>({ max: 20_000 });
const testFor = (css: string): Test => getOrCreate(tests, css, () => compile<AnyNode, Element>(css));

/** A page or a row, made ready for the thousands of searches that learning takes. The tree must not change meanwhile. */
export class PageIndex {
  /** In the order of the page. */
  readonly elements: Element[] = [];
  readonly #labels = new Map<AnyNode, Label>();
  readonly #sizes = new Map<AnyNode, number>();
  readonly #texts = new Map<Element, string>();
  readonly #found = new Map<string, Element[]>();

  constructor(readonly root: Document | Element) {
    let last = NO_LABEL;
    // With a list, since a page may be nested more deeply than the stack allows.
    for (const open: AnyNode[] = root.children.toReversed(); open.length; ) {
      const node = open.pop() as AnyNode;
      this.#labels.set(node, last);
      if (isText(node) && /[\p{L}\p{N}]/u.test(node.data)) last = { text: node.data, tag: tagAround(node) };
      else if (isText(node) && /^\s*[:：]\s*$/.test(node.data)) last = { ...last, text: `${last.text.trimEnd()}:` };
      if (isTag(node)) this.elements.push(node);
      if (hasChildren(node) && !(isTag(node) && NOT_CONTENT.test(node.name)))
        for (const child of node.children.toReversed()) open.push(child);
    }
    for (const node of [...this.elements.toReversed(), root]) {
      const sizes = node.children.map((child) => (isText(child) ? child.data.trim().length : this.size(child)));
      const isContent = !isTag(node) || !NOT_CONTENT.test(node.name);
      this.#sizes.set(node, isContent ? sizes.reduce((sum, size) => sum + size, 0) : 0);
    }
  }

  /** The readable text, on one line. */
  text(element: Element): string {
    return getOrCreate(this.#texts, element, () => (NOT_CONTENT.test(element.name) ? '' : readableText(element)));
  }

  /** About the length of a node's text, without the work of reading it. */
  size(node: AnyNode): number {
    return this.#sizes.get(node) ?? 0;
  }

  /** The nearest text before a node, which is its label if it has one. */
  labelOf(node: AnyNode): Label {
    const { text, tag } = this.#labels.get(node) ?? NO_LABEL;
    return { text: foldSpaces(text), tag };
  }

  /** Takes the selectors that the learner writes. In a row, their first step must be inside it. */
  select(css: string, within?: Element): Element[] {
    if (within) return indexPage({ root: within }).select(css);
    return getOrCreate(this.#found, css, () => {
      if (/, /.test(css.replace(QUOTED, ''))) return selectIn(css, this.root);
      const step = LAST_STEP.exec(css)?.[0] ?? css;
      if (step === css) return this.elements.filter(testFor(css));
      const ends = this.select(step);
      if (!ends.length) return ends;
      return isTag(this.root) ? selectIn(css, this.root) : ends.filter(testFor(css));
    });
  }
}

/** The cell, term or label that a text is in, or else its own element. */
function tagAround({ parent }: AnyNode): string {
  const [own = '', outer = ''] = [parent, parent?.parent].map((node) => (node && isTag(node) ? node.name : ''));
  return /^(th|dt|label)$/.test(outer) ? outer : own;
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
