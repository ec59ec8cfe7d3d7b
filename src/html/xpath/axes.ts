// An axis is a span of a list that many nodes share, such as all the rows of a table. So the next row, the last one or
// whether there is any is found with no walk, and a query stays linear however many rows ask.
import { listLineage, type TreeNode } from './tree.js';

/** The nodes of a list in document order, from the index `from` up to but not including `to`. */
export interface Span {
  list: TreeNode[];
  from: number;
  to: number;
}

/** The nodes that pass a step's test, and its predicates that need no position. */
export interface Matches {
  among(nodes: TreeNode[]): TreeNode[];
  inPage(): TreeNode[];
}

/** An axis may leave out what lies past its `needed` nearest nodes. */
type Axis = (node: TreeNode, matches: Matches, needed: number) => Span;

export const toSpan = (list: TreeNode[]): Span => ({ list, from: 0, to: list.length });

/** How many of the nodes come before this place in the document. */
function countBefore(list: TreeNode[], order: number): number {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((list[middle] as TreeNode).order < order) low = middle + 1;
    else high = middle;
  }
  return low;
}

function between(list: TreeNode[], firstOrder: number, lastOrder = Number.POSITIVE_INFINITY): Span {
  return { list, from: countBefore(list, firstOrder), to: countBefore(list, lastOrder + 1) };
}

const listSiblings = ({ kind, parent }: TreeNode): TreeNode[] =>
  parent && kind !== 'attribute' ? parent.children : [];

const preceding: Axis = ({ order }, matches, needed) => {
  const list = matches.inPage();
  const found: TreeNode[] = [];
  for (let at = countBefore(list, order) - 1; at >= 0 && found.length < needed; at--) {
    const node = list[at] as TreeNode;
    const isAncestor = node.lastOrder >= order;
    if (!isAncestor) found.push(node);
  }
  return toSpan(found.reverse());
};

export const AXES = {
  self: (node, matches) => toSpan(matches.among([node])),
  child: (node, matches) => toSpan(matches.among(node.children)),
  attribute: (node, matches) => toSpan(matches.among(node.attributes)),
  namespace: () => toSpan([]),
  parent: ({ parent }, matches) => toSpan(matches.among(parent ? [parent] : [])),
  ancestor: (node, matches) => toSpan(matches.among(listLineage(node.parent))),
  'ancestor-or-self': (node, matches) => toSpan(matches.among(listLineage(node))),
  descendant: (node, matches) => between(matches.inPage(), node.order + 1, node.lastOrder),
  'descendant-or-self': (node, matches) =>
    node.kind === 'attribute' ? toSpan(matches.among([node])) : between(matches.inPage(), node.order, node.lastOrder),
  'following-sibling': (node, matches) => between(matches.among(listSiblings(node)), node.order + 1),
  'preceding-sibling': (node, matches) => between(matches.among(listSiblings(node)), 0, node.order - 1),
  following: (node, matches) => between(matches.inPage(), node.lastOrder + 1),
  preceding,
} satisfies Record<string, Axis>;

export type AxisName = keyof typeof AXES;

/** On these, positions count backwards through the document. */
export const isReverse = (axis: AxisName): boolean => axis.startsWith('ancestor') || axis.startsWith('preceding');
