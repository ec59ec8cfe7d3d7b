// A parsed query, and the functions that build its parts.
import type { AxisName } from './axes.js';
import type { CoreFunction, FocusPart } from './functions.js';
import type { NodeKind } from './tree.js';
import type { Comparison, ValueType } from './values.js';

export type Arithmetic = '+' | '-' | '*' | 'div' | 'mod';
export type Operator = 'or' | 'and' | '|' | Comparison | Arithmetic;

/** What is left out matches any node. */
export interface NodeTest {
  kind?: NodeKind | 'processing-instruction';
  foldedName?: string;
}

export interface Step {
  axis: AxisName;
  test: NodeTest;
  /** The first predicates, which hold for a node or not, wherever the step starts. */
  filters: Expression[];
  /** The predicates from the first that needs a position. */
  positional: Expression[];
  /** The same for steps that have the same test, and for those that have the same filters too. */
  testKey: string;
  matchKey: string;
}

type Form =
  | { form: 'root' | 'self' }
  | { form: 'literal'; value: string | number }
  | { form: 'call'; callee: CoreFunction; given: Expression[] }
  | { form: 'operation'; operator: Operator; left: Expression; right: Expression }
  | { form: 'filter'; input: Expression; predicate: Expression }
  | { form: 'step'; input: Expression; step: Step };

export type Expression = Form & {
  type: ValueType;
  /** What its value depends on. With nothing, it has one value for the whole page. */
  uses: FocusPart[];
  /** The same for expressions that mean the same. */
  key: string;
};

export const ROOT: Expression = { form: 'root', type: 'nodes', uses: [], key: '/' };
export const SELF: Expression = { form: 'self', type: 'nodes', uses: ['node'], key: '.' };

const joinKeys = (expressions: Expression[]): string => expressions.map(({ key }) => key).join();

export function literal(value: string | number): Expression {
  const isText = typeof value === 'string';
  return {
    form: 'literal',
    value,
    type: isText ? 'string' : 'number',
    uses: [],
    key: isText ? JSON.stringify(value) : `${value}`,
  };
}

export function call(name: string, callee: CoreFunction, given: Expression[]): Expression {
  const uses = [callee.uses ?? [], ...given.map((each) => each.uses)].flat();
  return { form: 'call', callee, given, type: callee.gives, uses, key: `${name}(${joinKeys(given)})` };
}

export function operation(left: Expression, operator: Operator, right: Expression): Expression {
  const type = operator === '|' ? 'nodes' : /^([-+*]|div|mod)$/.test(operator) ? 'number' : 'boolean';
  const uses = [...left.uses, ...right.uses];
  return { form: 'operation', operator, left, right, type, uses, key: `(${left.key} ${operator} ${right.key})` };
}

export function filter(input: Expression, predicate: Expression): Expression {
  return { form: 'filter', input, predicate, type: 'nodes', uses: input.uses, key: `(${input.key})[${predicate.key}]` };
}

const needsPosition = ({ type, uses }: Expression): boolean =>
  type === 'number' || uses.some((part) => part !== 'node');

function splitPredicates(predicates: Expression[]): Pick<Step, 'filters' | 'positional'> {
  const first = predicates.findIndex(needsPosition);
  const at = first < 0 ? predicates.length : first;
  return { filters: predicates.slice(0, at), positional: predicates.slice(at) };
}

export function step(input: Expression, axis: AxisName, test: NodeTest, predicates: Expression[] = []): Expression {
  const { filters, positional } = splitPredicates(predicates);
  const testKey = `${test.kind ?? 'node'}(${test.foldedName ?? ''})`;
  const matchKey = `${testKey}[${joinKeys(filters)}]`;
  const key = `${input.key}/${axis}::${matchKey}[${joinKeys(positional)}]`;
  const parts = { axis, test, filters, positional, testKey, matchKey };
  return { form: 'step', input, step: parts, type: 'nodes', uses: input.uses, key };
}

/** A step after `//`. It starts from the nodes that match, where the standard's definition starts from every node. */
export function deepStep(input: Expression, axis: AxisName, test: NodeTest, predicates: Expression[]): Expression {
  if (axis !== 'child') return step(step(input, 'descendant-or-self', {}), axis, test, predicates);
  const { filters, positional } = splitPredicates(predicates);
  const matches = step(input, 'descendant', test, filters);
  return positional.length ? step(step(matches, 'parent', {}), 'child', test, predicates) : matches;
}
