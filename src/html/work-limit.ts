import type { Token } from 'parse5';
import { tooMuchWork } from './limits.js';
import type { Adapter } from './tree-adapter.js';

/** A step is one look at an open element. This many take a few seconds. */
const MAX_STEPS = 200_000_000;
/** Searches up to this length cost nothing, so that a large page of ordinary depth is not refused. */
const FREE_STEPS = 100;
/** What a copy of an element or of an attribute costs, which allows 500,000 of them. */
const COPY_STEPS = 400;
const ATTRIBUTE_READ_STEPS = 20;

/** Some of the standard's rules take time or memory by the square of a page's size, so parse5's work is counted. */
export class WorkLimit {
  /** Counts the work that parse5 does on the tree. */
  readonly treeAdapter: Adapter;
  #steps = 0;

  constructor(base: Adapter) {
    // A tag's second element is a copy, and the page's size does not bound those.
    const used = new WeakSet<Token.Attribute[]>();
    this.treeAdapter = {
      ...base,
      createElement: (name, namespace, attributes) => {
        if (used.has(attributes)) this.#spend((1 + attributes.length) * COPY_STEPS);
        else used.add(attributes);
        return base.createElement(name, namespace, attributes);
      },
      getAttrList: (element) => {
        const attributes = base.getAttrList(element);
        this.#spend((1 + attributes.length) * ATTRIBUTE_READ_STEPS);
        return attributes;
      },
      detachNode: (node) => {
        this.search((node.parent?.children.length ?? 0) >> 4);
        base.detachNode(node);
      },
    };
  }

  search(steps: number): void {
    if (steps > FREE_STEPS) this.#spend(steps);
  }

  #spend(steps: number): void {
    this.#steps += steps;
    if (this.#steps > MAX_STEPS) throw tooMuchWork();
  }
}
