import type { Node } from '@babel/types';
import type { FieldRule } from '../../html/fields/field.js';
import { type Placed, readLiteral, readName, Syntax } from './syntax.js';

interface Span {
  start: number;
  end: number;
  line: number;
}

interface Literal extends Span {
  /** The routes in which it is used. Left out, it may be used in any. */
  routes?: string[];
  /** It is searched for in an element, and not in the page. */
  isScoped: boolean;
}

export interface SelectorLiteral extends Literal {
  kind: 'search' | 'follow' | 'waitFor' | 'next';
  selector: string;
  /** The attribute that is read, where the code plainly says so. */
  attr?: string;
  /** Only its first match is read. */
  isFirst: boolean;
}

/** One field of an `extract`. */
export interface FieldLiteral extends Literal {
  kind: 'field';
  name: string;
  rule: FieldRule;
}

/** A place in a spider's file that a repair may change. */
export type SpiderLiteral = SelectorLiteral | FieldLiteral;

const SEARCHES = /^(\$|find|table|markdown|follow|extract)$/;

/** The selectors and fields that a spider's file spells out, in the order of their use. */
export function findLiterals(source: string, routeNames: string[]): SpiderLiteral[] {
  const syntax = new Syntax(source);
  const found = new Map<number, SpiderLiteral>();
  for (const placed of syntax.nodes) {
    const route = findRoute(placed, routeNames);
    for (const literal of readLiterals(syntax, placed)) {
      // A constant may serve in several places, and is best known by one in which it is read.
      const known = found.get(literal.start);
      const routes = route === undefined || (known && !known.routes) ? undefined : [...(known?.routes ?? []), route];
      found.set(literal.start, { ...(known && known.kind !== 'waitFor' ? known : literal), routes });
    }
  }
  return [...found.values()];
}

function findRoute({ ancestors }: Placed, routeNames: string[]): string | undefined {
  const keys = ancestors.filter(({ type }) => type === 'ObjectProperty').map(readName);
  return keys.find((key, at) => keys[at + 1] === 'routes' && routeNames.includes(key ?? ''));
}

function readLiterals(syntax: Syntax, { node, ancestors }: Placed): SpiderLiteral[] {
  const selector = (given: Node | undefined, use: Partial<SelectorLiteral>): SelectorLiteral[] => {
    const written = syntax.resolve(given);
    const text = readLiteral(written);
    if (!written || typeof text !== 'string' || text.trimStart().startsWith('<')) return [];
    return [{ kind: 'search', selector: text, isScoped: false, isFirst: false, ...toSpan(written), ...use }];
  };
  if (node.type === 'ObjectProperty') {
    if (readName(node) === 'waitFor') return selector(node.value, { kind: 'waitFor' });
    const next = readName(node) === 'paginate' && syntax.members(node.value).find(([name]) => name === 'next');
    return next ? selector(next[1], { kind: 'next' }) : [];
  }
  if (node.type !== 'CallExpression' && node.type !== 'OptionalCallExpression') return [];
  const name = readName(node.callee) ?? '';
  if (!SEARCHES.test(name)) return [];
  const [first, second] = node.arguments;
  if (name === 'follow') return selector(first, { kind: 'follow' });
  if (name !== 'extract')
    return selector(first, { isScoped: name === 'find' || (name === '$' && !!second), ...readChain(ancestors) });
  const fields = syntax.members(first).flatMap(([name, given]): FieldLiteral[] => {
    const written = syntax.resolve(given);
    const rule = written && readRule(syntax, written);
    return rule ? [{ kind: 'field', name, rule, isScoped: !!second, ...toSpan(written) }] : [];
  });
  return [...selector(second, { isFirst: true }), ...fields];
}

/** What the calls that follow a search do with it, as in `$('img').first().attr('src')`. */
function readChain([member, call, ...outer]: Node[]): Partial<SelectorLiteral> {
  if (member?.type !== 'MemberExpression' || call?.type !== 'CallExpression' || call.callee !== member) return {};
  const [method, argument] = [readName(member), readLiteral(call.arguments[0])];
  if (method === 'first') return { ...readChain(outer), isFirst: true };
  if (method === 'attr' && typeof argument === 'string') return { attr: argument, isFirst: true };
  return method === 'data' && typeof argument === 'string' ? { attr: `data-${argument}`, isFirst: true } : {};
}

function readRule(syntax: Syntax, node: Node): FieldRule | undefined {
  const css = readLiteral(node);
  if (typeof css === 'string') return { css };
  const settings = syntax.members(node).map(([name, value]) => [name, readLiteral(syntax.resolve(value))]);
  return settings.length && settings.every(([, value]) => value !== undefined)
    ? Object.fromEntries(settings)
    : undefined;
}

const toSpan = ({ start, end, loc }: Node): Span => ({ start: start ?? 0, end: end ?? 0, line: loc?.start.line ?? 0 });
