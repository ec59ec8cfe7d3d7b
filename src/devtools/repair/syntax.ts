import { parse } from '@babel/parser';
import type { Node, ObjectExpression, VariableDeclarator } from '@babel/types';

export interface Placed {
  node: Node;
  /** Nearest first. */
  ancestors: Node[];
}

const isNode = (value: unknown): value is Node => typeof value === 'object' && !!value && 'type' in value;

/** A source file's syntax tree, and the values of its constants. */
export class Syntax {
  /** In the order of the file. */
  readonly nodes: Placed[] = [];
  readonly #constants: VariableDeclarator[] = [];

  constructor(source: string) {
    const visit = (node: Node, ancestors: Node[]): void => {
      this.nodes.push({ node, ancestors });
      if (node.type === 'VariableDeclaration' && node.kind === 'const') this.#constants.push(...node.declarations);
      const line = [node, ...ancestors];
      for (const child of Object.values(node).flat()) if (isNode(child)) visit(child, line);
    };
    const options = { sourceType: 'module', errorRecovery: true, attachComment: false } as const;
    visit(parse(source, { ...options, plugins: ['typescript', 'decorators'] }).program, []);
  }

  /** Where the value of an expression is written, if it is a constant or a member of one. */
  resolve(node: Node | null | undefined, seen = new Set<Node>()): Node | undefined {
    if (!node || seen.has(node)) return undefined;
    seen.add(node);
    if (node.type === 'TSAsExpression' || node.type === 'TSSatisfiesExpression')
      return this.resolve(node.expression, seen);
    if (node.type === 'MemberExpression') {
      const object = this.resolve(node.object, seen);
      const members = object?.type === 'ObjectExpression' ? listMembers(object) : [];
      return this.resolve(members.find(([name]) => name === readName(node))?.[1], seen);
    }
    if (node.type !== 'Identifier') return node;
    const named = this.#constants.filter(({ id }) => id.type === 'Identifier' && id.name === node.name);
    return this.resolve((named.findLast(({ start }) => (start ?? 0) < (node.start ?? 0)) ?? named[0])?.init, seen);
  }

  /** The members of an object literal, with those that it spreads. */
  members(given: Node | undefined): [name: string, value: Node][] {
    const node = this.resolve(given);
    if (node?.type !== 'ObjectExpression') return [];
    const spread = node.properties.flatMap((each) =>
      each.type === 'SpreadElement' ? this.members(each.argument) : [],
    );
    return [...spread, ...listMembers(node)];
  }
}

function listMembers({ properties }: ObjectExpression): [string, Node][] {
  return properties.flatMap((each): [string, Node][] => {
    const name = readName(each);
    return each.type === 'ObjectProperty' && name !== undefined ? [[name, each.value]] : [];
  });
}

/** The name of a variable, of a property, or of the member that an expression ends in. */
export function readName(node: Node | undefined): string | undefined {
  if (node?.type === 'Identifier') return node.name;
  const isMember = node?.type === 'MemberExpression' || node?.type === 'OptionalMemberExpression';
  if (!isMember && node?.type !== 'ObjectProperty' && node?.type !== 'ObjectMethod') return undefined;
  const key = isMember ? node.property : node.key;
  return key.type === 'StringLiteral' ? key.value : node.computed ? undefined : readName(key);
}

export function readLiteral(node: Node | undefined): string | boolean | RegExp | undefined {
  if (node?.type === 'StringLiteral' || node?.type === 'BooleanLiteral') return node.value;
  if (node?.type === 'RegExpLiteral') return new RegExp(node.pattern, node.flags);
  return node?.type === 'TemplateLiteral' && !node.expressions.length ? node.quasis[0]?.value.cooked : undefined;
}
