import { type AnyNode, type Element, isTag } from 'domhandler';
import type { FieldRule, Value } from '../html/fields/field.js';
import { keepOutermost } from '../html/select.js';
import type { Candidate } from './candidates.js';
import { COST, listHooks } from './hooks.js';
import { isLabelText, priceLabel } from './paths.js';
import type { Outcome, Scope } from './scope.js';
import { measureOddness, toKey } from './values.js';

/** What each sign of a wrong rule costs, if every page shows it. */
const WEIGHT = { absent: 4, neverFound: 4, ambiguous: 1.6, odd: 4, constant: 3, dissent: 8 };

/** How much a rule's behaviour speaks against it, on pages whose values nobody gave. It adds to the rule's cost. */
export function measureDoubt(candidate: Candidate, examples: Scope[], others: Scope[], known: Value[]): number {
  const { rule } = candidate;
  const scopes = [...examples, ...others];
  const outcomes = scopes.map((scope) => scope.read(rule));
  const ambiguous = rule.all
    ? 0
    : mean(outcomes.map((outcome, at) => measureAmbiguity(scopes[at] as Scope, rule, outcome)));
  const unseen = outcomes.slice(examples.length);
  if (!unseen.length) return WEIGHT.ambiguous * ambiguous;

  // A neighbour's value in the place of a missing one is worse than none.
  const absent = mean(
    unseen.map(({ node }, at) => (node ? measureStrangeness(candidate, others[at] as Scope, node) : 1)),
  );
  const odd = mean(unseen.map(({ values }) => mean(values.slice(0, 5).map((value) => measureOddness(value, known)))));
  const read = outcomes.flatMap(({ values }) => (values.length ? values.join() : []));
  const isConstant = read.length > 2 && new Set(read).size === 1;
  // All pages may have one brand. A menu that has it too has no label, and examples that agree foretell it.
  const isForetold = examples.length > 1 || rule.after !== undefined;
  return (
    WEIGHT.ambiguous * ambiguous +
    WEIGHT.absent * absent +
    WEIGHT.neverFound * Math.min(1, absent) ** 4 +
    WEIGHT.odd * odd +
    (isConstant ? WEIGHT.constant / (isForetold ? 3 : 1) : 0)
  );
}

/**
 * A page often shows a value in several places, such as its heading, its title and its metadata. Where two of them agree
 * on another page, that speaks against each rule that reads something else there. It adds to the rules' costs.
 */
export function measureDissent(rivals: { rule: FieldRule; cost: number }[], others: Scope[]): number[] {
  const pages = others.map((scope) => {
    const votes = rivals.map(({ rule, cost }) => {
      const { values, node } = scope.read(rule);
      return { key: toKey(values.join()), node, weight: Math.exp(-cost / 2) };
    });
    return votes.map((vote) => {
      const alike = votes.filter(({ key }) => key === vote.key);
      const isSeconded = keepOutermost(alike.flatMap(({ node }) => node ?? [])).length > 1;
      return {
        ...vote,
        isShared: !!vote.node && alike.length > 1,
        support: isSeconded ? alike.reduce((sum, { weight }) => sum + weight, 0) : 0,
      };
    });
  });
  // One that agrees with another on most pages is also believed where it stands alone.
  const isTrusted = rivals.map((_, at) => mean(pages.map((votes) => (votes[at]?.isShared ? 1 : 0))) > 0.5);
  const dissents = pages.map((votes) => {
    const supports = votes.map(({ support, node, weight }, at) => support || (node && isTrusted[at] ? weight : 0));
    const most = Math.max(...supports);
    // A rule that reads nothing has nothing to set against them.
    return votes.map(({ node, weight }, at) => most && (most - (supports[at] ?? 0)) / (most + (node ? weight : 0)));
  });
  return rivals.map((_, at) => WEIGHT.dissent * mean(dissents.map((page) => page[at] ?? 0)));
}

const mean = (numbers: number[]): number => numbers.reduce((sum, each) => sum + each, 0) / (numbers.length || 1);

/** The first of several matches is right only while their order holds. */
function measureAmbiguity(scope: Scope, rule: FieldRule, { nodes, values }: Outcome): number {
  if (nodes.length < 2) return 0;
  const differs = nodes.slice(0, 4).some((node) => scope.readNode(rule, node).some((value) => value !== values[0]));
  return differs ? Math.min(2, 0.75 + nodes.length / 8) : 0.2;
}

/** Whether a rule has landed on another kind of element than in its example: one with another label, or other names. */
function measureStrangeness({ rule, scope, element }: Candidate, other: Scope, node: AnyNode): number {
  if (rule.after !== undefined || !isTag(node)) return 0;
  const label = scope.index.labelOf(element);
  const isLabel = isLabelText(label.text) && priceLabel(label.text, label.tag) < 2;
  const names = listNames(element);
  const hasName = listNames(node).some((name) => names.includes(name));
  // A name of its own outweighs a label that is worded in two ways.
  const isNamed = hasName && other.index.select(names[0] as string).length === 1;
  if (isLabel && !isNamed && other.index.labelOf(node).text !== label.text) return 1.2;
  return names.length && !hasName ? 0.8 : 0;
}

const listNames = (element: Element): string[] =>
  listHooks(element).flatMap(({ css, cost }) => (cost < COST.weakName ? css : []));
