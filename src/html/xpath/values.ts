import { getOrCreate } from '../../util/maps.js';
import type { Tree, TreeNode } from './tree.js';

/** Nodes are distinct and in document order. Lists are shared, so none is ever changed. */
export type Value = TreeNode[] | string | number | boolean;

export type ValueType = 'nodes' | 'string' | 'number' | 'boolean';

export type Comparison = '=' | '!=' | '<' | '<=' | '>' | '>=';

type Scalar = Exclude<Value, TreeNode[]>;

const NUMBER = /^[ \t\r\n]*-?(\d+(\.\d*)?|\.\d+)[ \t\r\n]*$/;

export const toBoolean = (value: Value): boolean => (Array.isArray(value) ? value.length > 0 : Boolean(value));

export function toText(value: Value, tree: Tree): string {
  if (Array.isArray(value)) return value[0] ? tree.readText(value[0]) : '';
  const text = String(value);
  if (typeof value !== 'number' || !text.includes('e')) return text;
  // XPath writes no exponent.
  return value.toLocaleString('en-US', { useGrouping: false, maximumSignificantDigits: 21 });
}

export function toNumber(value: Value, tree: Tree): number {
  const scalar = Array.isArray(value) ? toText(value, tree) : value;
  return typeof scalar !== 'string' || NUMBER.test(scalar) ? Number(scalar) : Number.NaN;
}

/** What decides how a list of nodes compares, so that a list which each row is compared with is read once. */
interface Summary {
  texts: Set<string>;
  numbers: Set<number>;
  least: number;
  most: number;
}

const summaries = new WeakMap<TreeNode[], Summary>();

function summarise(nodes: TreeNode[], tree: Tree): Summary {
  const texts = new Set(nodes.map((node) => tree.readText(node)));
  const numbers = new Set([...texts].map((text) => toNumber(text, tree)));
  const sorted = Float64Array.from(numbers)
    .filter((number) => !Number.isNaN(number))
    .sort();
  return { texts, numbers, least: sorted[0] ?? Number.NaN, most: sorted.at(-1) ?? Number.NaN };
}

const MIRRORED = { '=': '=', '!=': '!=', '<': '>', '<=': '>=', '>': '<', '>=': '<=' } as const;

/** A comparison with nodes holds if it holds for any of them. */
export function compare(left: Value, operator: Comparison, right: Value, tree: Tree): boolean {
  if (!Array.isArray(right)) {
    return Array.isArray(left)
      ? compareWithNodes(right, MIRRORED[operator], left, tree)
      : compareScalars(left, operator, right, tree);
  }
  if (!Array.isArray(left)) return compareWithNodes(left, operator, right, tree);
  if (left.length > right.length) return compare(right, MIRRORED[operator], left, tree);
  return left.some((node) => compareWithNodes(tree.readText(node), operator, right, tree));
}

function compareWithNodes(left: Scalar, operator: Comparison, nodes: TreeNode[], tree: Tree): boolean {
  if (typeof left === 'boolean') return compareScalars(left, operator, nodes.length > 0, tree);
  if (nodes.length < 16) return nodes.some((node) => compareScalars(left, operator, tree.readText(node), tree));
  const { texts, numbers, least, most } = getOrCreate(summaries, nodes, () => summarise(nodes, tree));
  if (operator !== '=' && operator !== '!=')
    return compareScalars(left, operator, operator[0] === '<' ? most : least, tree);
  const values: Set<Scalar> = typeof left === 'string' ? texts : numbers;
  const hasEqual = values.has(left) && !Number.isNaN(left);
  return operator === '=' ? hasEqual : !hasEqual || values.size > 1;
}

function compareScalars(left: Scalar, operator: Comparison, right: Scalar, tree: Tree): boolean {
  if (operator === '=' || operator === '!=') return areEqual(left, right, tree) === (operator === '=');
  const [one, other] = [toNumber(left, tree), toNumber(right, tree)];
  if (operator === '<') return one < other;
  if (operator === '>') return one > other;
  return operator === '<=' ? one <= other : one >= other;
}

function areEqual(left: Scalar, right: Scalar, tree: Tree): boolean {
  if (typeof left === typeof right) return left === right;
  if (typeof left === 'boolean' || typeof right === 'boolean') return Boolean(left) === Boolean(right);
  return toNumber(left, tree) === toNumber(right, tree);
}
