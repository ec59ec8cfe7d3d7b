import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../../util/maps.js';
import { AXES, isReverse, type Matches, type Span, toSpan } from './axes.js';
import type { Arithmetic, Expression, NodeTest, Operator, Step } from './expression.js';
import type { CoreFunction, Focus } from './functions.js';
import { inDocumentOrder, type Tree, type TreeNode } from './tree.js';
import { compare, toBoolean, toNumber, toText, type Value } from './values.js';

/** A shorter list costs less to go through again than to remember. */
const LONG_LIST = 16;
const MAX_REMEMBERED = 100;

type Index = Map<Value, TreeNode[]>;

const ARITHMETIC: Record<Arithmetic, (left: number, right: number) => number> = {
  '+': (left, right) => left + right,
  '-': (left, right) => left - right,
  '*': (left, right) => left * right,
  div: (left, right) => left / right,
  mod: (left, right) => left % right,
};

const isArithmetic = (operator: Operator): operator is Arithmetic => operator in ARITHMETIC;

const passes = (node: TreeNode, { kind = node.kind, foldedName = node.foldedName }: NodeTest): boolean =>
  node.kind === kind && node.foldedName === foldedName;

/** The number that ends the positions which a predicate can take, as in `[3]`, `[last()]` and `[position() < 3]`. */
function findBound(predicate: Expression): { bound: Expression; isExact: boolean } | undefined {
  const comparesPosition =
    predicate.form === 'operation' && predicate.left.key === 'position()' && /^(=|<=?)$/.test(predicate.operator);
  const bound = comparesPosition ? predicate.right : predicate;
  if (bound.type !== 'number' || bound.uses.some((part) => part !== 'size')) return undefined;
  return { bound, isExact: !comparesPosition || predicate.operator === '=' };
}

/** Answers one page's queries. It remembers the parts that they share, so a query for each row does not search the page each time. */
export class Evaluator {
  readonly #values = new LRUCache<string, Value>({ max: MAX_REMEMBERED });
  readonly #matches = new LRUCache<string, Matches>({ max: MAX_REMEMBERED });
  readonly #indexes = new LRUCache<string, Index>({ max: MAX_REMEMBERED });

  constructor(private readonly tree: Tree) {}

  /** Gives nodes as their texts. */
  read(expression: Expression): string[] | Exclude<Value, TreeNode[]> {
    const value = this.#evaluate(expression, this.#focusOn(this.tree.root));
    return Array.isArray(value) ? value.map((node) => this.tree.readText(node)) : value;
  }

  #focusOn(node: TreeNode, position = 1, size = 1): Focus {
    return { tree: this.tree, node, position, size };
  }

  /** With `firstOnly`, a list of nodes may lack any but its first. */
  #evaluate(expression: Expression, focus: Focus, firstOnly = false): Value {
    if (expression.uses.length || expression.form === 'literal') return this.#compute(expression, focus, firstOnly);
    return getOrCreate(this.#values, expression.key, () => this.#compute(expression, focus, false));
  }

  /** The parser has checked the expression's type. */
  #select(expression: Expression, focus: Focus): TreeNode[] {
    return this.#evaluate(expression, focus) as TreeNode[];
  }

  #convert(expression: Expression, type: CoreFunction['takes'][number] | undefined, focus: Focus): Value {
    if (type === 'string') return toText(this.#evaluate(expression, focus, true), this.tree);
    if (type === 'number') return this.#number(expression, focus);
    return type === 'boolean' ? this.#holds(expression, focus) : this.#evaluate(expression, focus);
  }

  #number(expression: Expression, focus: Focus): number {
    return toNumber(this.#evaluate(expression, focus, true), this.tree);
  }

  #holds(expression: Expression, focus: Focus): boolean {
    return toBoolean(this.#evaluate(expression, focus, true));
  }

  #compute(expression: Expression, focus: Focus, firstOnly: boolean): Value {
    this.tree.time.spend(1);
    switch (expression.form) {
      case 'root':
        return [this.tree.root];
      case 'self':
        return [focus.node];
      case 'literal':
        return expression.value;
      case 'call': {
        const { takes, call } = expression.callee;
        return call(
          focus,
          ...expression.given.map((each, at) => this.#convert(each, takes[at] ?? takes.at(-1), focus)),
        );
      }
      case 'operation':
        return this.#operate(expression.left, expression.operator, expression.right, focus);
      case 'filter':
        return this.#narrow(toSpan(this.#select(expression.input, focus)), expression.predicate, false).list;
      case 'step':
        return this.#takeStep(this.#select(expression.input, focus), expression.step, firstOnly);
    }
  }

  #operate(left: Expression, operator: Operator, right: Expression, focus: Focus): Value {
    if (operator === 'or') return this.#holds(left, focus) || this.#holds(right, focus);
    if (operator === 'and') return this.#holds(left, focus) && this.#holds(right, focus);
    if (isArithmetic(operator)) return ARITHMETIC[operator](this.#number(left, focus), this.#number(right, focus));
    if (operator !== '|')
      return compare(this.#evaluate(left, focus), operator, this.#evaluate(right, focus), this.tree);
    const nodes = this.#select(left, focus).concat(this.#select(right, focus));
    this.tree.time.spend(nodes.length);
    return inDocumentOrder(new Set(nodes));
  }

  #takeStep(starts: TreeNode[], step: Step, firstOnly: boolean): TreeNode[] {
    const matches = getOrCreate(this.#matches, step.matchKey, () => this.#createMatches(step));
    const findSpan = (start: TreeNode): Span => {
      const span = this.#findSpan(start, step, matches);
      return firstOnly ? { ...span, to: Math.min(span.to, span.from + 1) } : span;
    };
    // All that precedes any node precedes the last.
    const needed = step.axis === 'preceding' && !step.positional.length ? starts.slice(-1) : starts;
    return this.#unite(needed, findSpan);
  }

  #findSpan(start: TreeNode, { axis, positional }: Step, matches: Matches): Span {
    const bound = positional[0] && findBound(positional[0])?.bound;
    const needed = bound?.form === 'literal' ? Number(bound.value) : Number.POSITIVE_INFINITY;
    let span = AXES[axis](start, matches, needed);
    this.tree.time.spend(axis === 'preceding' ? 1 + span.to : 1);
    for (const predicate of positional) span = this.#narrow(span, predicate, isReverse(axis));
    return span;
  }

  /** The nodes of each start's span. What a span shares with the one before it in the same list is skipped. */
  #unite(starts: TreeNode[], findSpan: (start: TreeNode) => Span): TreeNode[] {
    if (starts.length === 1) {
      const { list, from, to } = findSpan(starts[0] as TreeNode);
      if (to - from === list.length) return list;
      this.tree.time.spend((to - from) >> 4);
      return list.slice(from, to);
    }
    const found = new Set<TreeNode>();
    const taken = new WeakMap<TreeNode[], Span>();
    for (const start of starts) {
      const span = findSpan(start);
      const { list, from, to } = span;
      const before = taken.get(list);
      for (let at = from; at < to; at++) {
        if (before && at >= before.from && at < before.to) at = before.to - 1;
        else {
          found.add(list[at] as TreeNode);
          this.tree.time.spend(1);
        }
      }
      if (to - from > Math.max(LONG_LIST, before && from < before.to ? before.to - before.from : 0))
        taken.set(list, span);
    }
    return inDocumentOrder(found);
  }

  /** The nodes of a span for which a predicate holds. */
  #narrow({ list, from, to }: Span, predicate: Expression, backwards: boolean): Span {
    const size = to - from;
    const { bound, isExact } = findBound(predicate) ?? {};
    const last = bound ? Math.floor(this.#number(bound, this.#focusOn(this.tree.root, 1, size))) : size;
    const kept: TreeNode[] = [];
    for (let position = isExact ? Math.max(1, last) : 1; position <= Math.min(last, size); position++) {
      this.tree.time.spend(1);
      const node = list[backwards ? to - position : from + position - 1] as TreeNode;
      const value = this.#evaluate(predicate, this.#focusOn(node, position, size), true);
      if (typeof value === 'number' ? value === position : toBoolean(value)) kept.push(node);
    }
    return toSpan(backwards ? kept.reverse() : kept);
  }

  #createMatches(step: Step): Matches {
    const { test, filters } = step;
    const known = new WeakMap<TreeNode[], TreeNode[]>();
    const sift = (nodes: TreeNode[]): TreeNode[] => {
      this.tree.time.spend(nodes.length);
      return nodes.filter(
        (node) => passes(node, test) && filters.every((each) => this.#holds(each, this.#focusOn(node))),
      );
    };
    return {
      among: (nodes) => (nodes.length < LONG_LIST ? sift(nodes) : getOrCreate(known, nodes, () => sift(nodes))),
      inPage: () => getOrCreate(known, this.tree.nodes, () => sift(this.#listCandidates(step))),
    };
  }

  /** The page's nodes that may match a step. One such as `tr[@id="7"]` is looked up in an index of `tr` by `@id`. */
  #listCandidates({ test, testKey, filters: [first] }: Step): TreeNode[] {
    const passing = getOrCreate(this.#values, testKey, () =>
      this.tree.nodes.filter((node) => passes(node, test)),
    ) as TreeNode[];
    if (first?.form !== 'operation' || first.operator !== '=') return passing;
    const { left, right } = first;
    const comparesTexts = right.form === 'literal' && right.type === 'string' && /nodes|string/.test(left.type);
    if (!comparesTexts || !left.uses.length) return passing;
    const index = getOrCreate(this.#indexes, `${testKey} ${left.key}`, () => this.#indexBy(left, passing));
    return index.get(right.value) ?? [];
  }

  #indexBy(expression: Expression, nodes: TreeNode[]): Index {
    const index: Index = new Map();
    for (const node of nodes) {
      const value = this.#evaluate(expression, this.#focusOn(node));
      for (const text of Array.isArray(value) ? value.map((each) => this.tree.readText(each)) : [value]) {
        const having = getOrCreate(index, text, () => []);
        if (having.at(-1) !== node) having.push(node);
      }
    }
    return index;
  }
}
