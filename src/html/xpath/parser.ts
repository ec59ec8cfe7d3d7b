import { LRUCache } from 'lru-cache';
import { InputError } from '../../util/errors.js';
import { getOrCreate } from '../../util/maps.js';
import { AXES, type AxisName } from './axes.js';
import {
  call,
  deepStep,
  type Expression,
  filter,
  literal,
  type NodeTest,
  type Operator,
  operation,
  ROOT,
  SELF,
  step,
} from './expression.js';
import { FUNCTIONS } from './functions.js';

const NAME = String.raw`[\p{L}_][\p{L}\p{M}\p{N}_.·-]*`;
const TOKEN = new RegExp(
  String.raw`"[^"]*"|'[^']*'|\d+\.?\d*|\.\d+|${NAME}(?::(?:${NAME}|\*))?|\.\.|::|//|[!<>]=|\S`,
  'gu',
);
const NAME_TEST = /^[\p{L}_*]/u;
const NODE_TYPES = ['node', 'text', 'comment', 'processing-instruction'] as const;
/** From the loosest to the tightest. A minus sign and then `|` are tighter still. */
const PRECEDENCE: Operator[][] = [
  ['or'],
  ['and'],
  ['=', '!='],
  ['<', '<=', '>', '>='],
  ['+', '-'],
  ['*', 'div', 'mod'],
];

const parsed = new LRUCache<string, Expression>({ max: 1000 });

export function parseXPath(text: string): Expression {
  return getOrCreate(parsed, text, () => new Parser(text).parse());
}

class Parser {
  readonly #tokens: string[];
  #at = 0;

  constructor(private readonly text: string) {
    this.#tokens = text.match(TOKEN) ?? [];
  }

  parse(): Expression {
    const expression = this.#expression();
    if (this.#peek()) this.#failAtToken();
    return expression;
  }

  #expression(level = 0): Expression {
    const operators = PRECEDENCE[level];
    if (!operators) return this.#signed();
    let left = this.#expression(level + 1);
    for (let operator = this.#take(...operators); operator; operator = this.#take(...operators))
      left = operation(left, operator, this.#expression(level + 1));
    return left;
  }

  #signed(): Expression {
    if (this.#take('-')) return operation(literal(-1), '*', this.#signed());
    let left = this.#path();
    while (this.#take('|')) left = operation(this.#requireNodes(left, '|'), '|', this.#requireNodes(this.#path(), '|'));
    return left;
  }

  #path(): Expression {
    const startsAtRoot = this.#peek().startsWith('/');
    let path = startsAtRoot ? ROOT : (this.#primary() ?? this.#step(SELF, step));
    for (let slash = this.#take('/', '//'); slash; slash = this.#take('/', '//')) {
      if (path === ROOT && slash === '/' && !/^[\p{L}_*@.]/u.test(this.#peek())) break;
      path = this.#step(this.#requireNodes(path, slash), slash === '/' ? step : deepStep);
    }
    return path;
  }

  /** Nothing if a step comes next. */
  #primary(): Expression | undefined {
    const token = this.#peek();
    const isCall = this.#peek(1) === '(' && NAME_TEST.test(token) && !NODE_TYPES.some((type) => type === token);
    let primary: Expression;
    if (/^["']./s.test(token)) primary = literal(this.#next().slice(1, -1));
    else if (/^\.?\d/.test(token)) primary = literal(Number(this.#next()));
    else if (this.#take('(')) primary = this.#closedBy(')');
    else if (isCall) primary = this.#call();
    else return undefined;
    return this.#predicates().reduce((input, each) => filter(this.#requireNodes(input, '['), each), primary);
  }

  #call(): Expression {
    const name = this.#next();
    const callee = FUNCTIONS.get(name) ?? this.#fail(`XPath 1.0 has no function ${name}()`);
    const given: Expression[] = [];
    this.#expect('(');
    while (!this.#take(')')) {
      if (given.length) this.#expect(',');
      given.push(this.#expression());
    }
    if (!given.length && callee.defaultsToNode) given.push(SELF);
    const { takes, arity: [least, most] = [takes.length, takes.length] } = callee;
    if (given.length < least || given.length > most)
      this.#fail(`${name}() has too ${given.length < least ? 'few' : 'many'} arguments`);
    if (takes[0] === 'nodes') for (const each of given) this.#requireNodes(each, `${name}()`);
    return call(name, callee, given);
  }

  #step(input: Expression, build: typeof deepStep): Expression {
    const dots = this.#take('.', '..');
    if (dots === '.' && input === SELF && build === step && this.#peek() !== '[') return SELF;
    if (dots) return build(input, dots === '.' ? 'self' : 'parent', {}, this.#predicates());
    const axis = this.#axis();
    return build(input, axis, this.#nodeTest(axis), this.#predicates());
  }

  #axis(): AxisName {
    if (this.#take('@')) return 'attribute';
    if (this.#peek(1) !== '::') return 'child';
    const axis = this.#take(...(Object.keys(AXES) as AxisName[])) ?? this.#fail(`there is no axis ${this.#peek()}`);
    this.#expect('::');
    return axis;
  }

  #nodeTest(axis: AxisName): NodeTest {
    if (!NAME_TEST.test(this.#peek())) this.#failAtToken();
    if (this.#peek(1) !== '(') {
      const name = this.#next().replace(/.*:/, '').toLowerCase();
      return { kind: axis === 'attribute' ? 'attribute' : 'element', foldedName: name === '*' ? undefined : name };
    }
    const type = this.#take(...NODE_TYPES) ?? this.#fail(`${this.#peek()}() can't be a step of a path`);
    this.#expect('(');
    if (type === 'processing-instruction' && /^["']/.test(this.#peek())) this.#next();
    this.#expect(')');
    return type === 'node' ? {} : { kind: type };
  }

  #predicates(): Expression[] {
    const predicates: Expression[] = [];
    while (this.#take('[')) predicates.push(this.#closedBy(']'));
    return predicates;
  }

  #closedBy(bracket: string): Expression {
    const expression = this.#expression();
    this.#expect(bracket);
    return expression;
  }

  #requireNodes(expression: Expression, user: string): Expression {
    return expression.type === 'nodes' ? expression : this.#fail(`"${user}" needs nodes, and has a ${expression.type}`);
  }

  #peek(ahead = 0): string {
    return this.#tokens[this.#at + ahead] ?? '';
  }

  #next(): string {
    return this.#tokens[this.#at++] ?? '';
  }

  #take<Token extends string>(...tokens: Token[]): Token | undefined {
    return tokens.includes(this.#peek() as Token) ? (this.#next() as Token) : undefined;
  }

  #expect(token: string): void {
    if (!this.#take(token)) this.#failAtToken();
  }

  #failAtToken(): never {
    this.#fail(this.#peek() ? `${this.#peek()} is out of place` : 'it ends too soon');
  }

  #fail(cause: string): never {
    throw new InputError(`xpath can't read ${this.text}: ${cause}`);
  }
}
