import type { AnyNode, Document, Element } from 'domhandler';
import type { FieldPage, FieldRule, Value } from '../html/fields/field.js';
import { findNodes } from '../html/fields/read.js';
import { getOrCreate } from '../util/maps.js';
import { findValue, type Occurrence, type Reading, readNode } from './occurrences.js';
import { indexPage, type PageIndex } from './page-index.js';

/** What a rule gives in a scope. */
export interface Outcome {
  values: Value[];
  /** What the first value was read from. */
  node?: AnyNode;
  /** All that the rule found, of which it may have read only the first. */
  nodes: AnyNode[];
}

/** A page or a row. It reads as `extract` does, but remembers each step, since most rules share theirs with others. */
export class Scope {
  readonly index: PageIndex;
  readonly page: FieldPage;
  readonly #labelled = new Map<string, AnyNode[]>();
  readonly #located = new Map<Value, Occurrence[]>();
  readonly #values = new Map<string, Map<AnyNode, Value[]>>();

  constructor(
    page: FieldPage,
    readonly root: Document | Element = page.root,
  ) {
    this.index = indexPage({ root });
    this.page = { root: page.root, url: page.url, locale: page.locale, select: (css) => this.index.select(css) };
  }

  locate(value: Value): Occurrence[] {
    return getOrCreate(this.#located, value, () => findValue(this.page, value, this.root));
  }

  find(rule: FieldRule): AnyNode[] {
    const { css, after, all, match } = rule;
    const search = (): AnyNode[] => findNodes(this.page, rule, this.root);
    return after === undefined ? search() : getOrCreate(this.#labelled, [css, after, all, !match].join('\n'), search);
  }

  read(rule: FieldRule): Outcome {
    const nodes = this.find(rule);
    const tried = rule.all || rule.match ? nodes : nodes.slice(0, 1);
    const node = tried.find((each) => this.readNode(rule, each).length);
    if (!node) return { values: [], nodes };
    const values = rule.all
      ? tried.flatMap((each) => this.readNode(rule, each))
      : this.readNode(rule, node).slice(0, 1);
    return { values, node, nodes };
  }

  readNode({ attr, as, match }: Reading, node: AnyNode): Value[] {
    const known = getOrCreate(this.#values, `${attr} ${as} ${match}`, () => new Map());
    return getOrCreate(known, node, () => readNode(this.page, { attr, as, match }, node));
  }
}
