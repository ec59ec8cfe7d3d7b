// XPath 1.0's core library.
import { inDocumentOrder, listLineage, readAttribute, type Tree, type TreeNode } from './tree.js';
import { toNumber, toText, type Value, type ValueType } from './values.js';

/** The node that an expression is asked about, and its place among those that are being filtered. */
export interface Focus {
  tree: Tree;
  node: TreeNode;
  position: number;
  size: number;
}

export type FocusPart = Exclude<keyof Focus, 'tree'>;

interface Types {
  nodes: TreeNode[];
  string: string;
  number: number;
  boolean: boolean;
  any: Value;
}

export interface CoreFunction {
  /** Arguments are converted to these. Those past the last take its type. */
  takes: (keyof Types)[];
  gives: ValueType;
  call(focus: Focus, ...given: Value[]): Value;
  /** How many arguments it may have, if not exactly those of `takes`. */
  arity?: [least: number, most: number];
  /** With no argument, it is given the node in focus. */
  defaultsToNode?: true;
  uses?: FocusPart;
}

function define<const Takes extends (keyof Types)[], Gives extends ValueType>(
  takes: Takes,
  gives: Gives,
  call: (focus: Focus, ...given: { [At in keyof Takes]: Types[Takes[At]] }) => Types[Gives],
  more?: Pick<CoreFunction, 'arity' | 'defaultsToNode' | 'uses'>,
): CoreFunction {
  return { takes, gives, call: call as CoreFunction['call'], ...more };
}

const OF_NODE = { defaultsToNode: true } as const;

/** A no-break space is not white space. */
const splitWords = (text: string): string[] => text.match(/[^ \t\r\n]+/g) ?? [];

function findByIds({ tree }: Focus, ids: Value): TreeNode[] {
  const texts = Array.isArray(ids) ? ids.map((node) => tree.readText(node)) : [toText(ids, tree)];
  return inDocumentOrder(new Set(texts.flatMap(splitWords).flatMap((id) => tree.findById(id) ?? [])));
}

function substring(_: Focus, text: string, start: number, length?: number): string {
  const from = Math.round(start) - 1;
  const to = length === undefined ? text.length : from + Math.round(length);
  return from < to ? text.substring(from, to) : '';
}

function translate(_: Focus, text: string, from: string, to: string): string {
  const [olds, news] = [[...from], [...to]];
  let translated = '';
  for (const char of text) translated += olds.includes(char) ? (news[olds.indexOf(char)] ?? '') : char;
  return translated;
}

function isInLanguage({ node }: Focus, language: string): boolean {
  const declared = listLineage(node).flatMap((each) => readAttribute(each, 'lang') ?? []);
  return `${declared.at(-1) ?? ''}-`.toLowerCase().startsWith(`${language.toLowerCase()}-`);
}

const name = define(['nodes'], 'string', (_, [node]) => node?.name ?? '', OF_NODE);

export const FUNCTIONS = new Map(
  Object.entries({
    last: define([], 'number', ({ size }) => size, { uses: 'size' }),
    position: define([], 'number', ({ position }) => position, { uses: 'position' }),
    count: define(['nodes'], 'number', (_, nodes) => nodes.length),
    id: define(['any'], 'nodes', findByIds),
    name,
    'local-name': name,
    'namespace-uri': define(['nodes'], 'string', () => '', OF_NODE),
    string: define(['string'], 'string', (_, text) => text, OF_NODE),
    concat: define(['string'], 'string', (_, ...texts) => texts.join(''), { arity: [2, Number.POSITIVE_INFINITY] }),
    'starts-with': define(['string', 'string'], 'boolean', (_, text, start) => text.startsWith(start)),
    contains: define(['string', 'string'], 'boolean', (_, text, part) => text.includes(part)),
    'substring-before': define(['string', 'string'], 'string', (_, text, part) =>
      text.substring(0, text.indexOf(part)),
    ),
    'substring-after': define(['string', 'string'], 'string', (_, text, part) =>
      text.includes(part) ? text.slice(text.indexOf(part) + part.length) : '',
    ),
    substring: define(['string', 'number', 'number'], 'string', substring, { arity: [2, 3] }),
    'string-length': define(['string'], 'number', (_, text) => text.length, OF_NODE),
    'normalize-space': define(['string'], 'string', (_, text) => splitWords(text).join(' '), OF_NODE),
    translate: define(['string', 'string', 'string'], 'string', translate),
    boolean: define(['boolean'], 'boolean', (_, holds) => holds),
    not: define(['boolean'], 'boolean', (_, holds) => !holds),
    true: define([], 'boolean', () => true),
    false: define([], 'boolean', () => false),
    lang: define(['string'], 'boolean', isInLanguage, { uses: 'node' }),
    number: define(['number'], 'number', (_, number) => number, OF_NODE),
    sum: define(['nodes'], 'number', ({ tree }, nodes) => nodes.reduce((sum, node) => sum + toNumber([node], tree), 0)),
    floor: define(['number'], 'number', (_, number) => Math.floor(number)),
    ceiling: define(['number'], 'number', (_, number) => Math.ceil(number)),
    round: define(['number'], 'number', (_, number) => Math.round(number)),
  }),
);
