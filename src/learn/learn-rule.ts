import { type Element, isTag } from 'domhandler';
import type { FieldRule, Value } from '../html/fields/field.js';
import { cutTrailingLink } from './boilerplate.js';
import { type Candidate, listCandidates } from './candidates.js';
import { measureDissent, measureDoubt } from './doubt.js';
import { byCost } from './hooks.js';
import { listNarrowed } from './paths.js';
import type { Scope } from './scope.js';
import { isSame } from './values.js';

/** What a field should give in a scope. No values mean that it has none there. */
export interface Case {
  scope: Scope;
  values: Value[];
}

/** Any one example may be stale, or lack the usual layout. */
const MAX_SEEDS = 5;
const MAX_NARROWED = 25;
/** A cell may be empty only because nobody filled it in, so a value there counts against a rule but does not end it. */
const FILLS_EMPTY = 5;
/** How much dearer than the cheapest a rule may be, and still be heard on what the other pages hold. */
const FINALIST_MARGIN = 3.5;

export const isRight = (read: Value[], wanted: Value[]): boolean =>
  read.length === wanted.length && wanted.every((value, at) => isSame(read[at], value));

export const countRight = (rule: FieldRule, cases: Case[]): number =>
  cases.filter(({ scope, values }) => isRight(scope.read(rule).values, values)).length;

/** The rule that reads the most examples rightly, and of those the one that is least likely to break. */
export function learnRule(name: string, given: Case[], unseen: Scope[], all: boolean): FieldRule | undefined {
  // No rule reads a value that its page has lost, and the search for one would try them all.
  const cases = given.filter(
    ({ scope, values }) => !values.length || values.some((value) => scope.locate(value).length),
  );
  const others = [...unseen, ...given.flatMap((each) => (cases.includes(each) ? [] : each.scope))];
  const contest = new Contest(cases, others);
  let seeds = 0;
  for (const { scope, values } of cases) {
    const best = contest.findWinner();
    if (best && isRight(scope.read(best).values, values)) continue;
    const candidates = listCandidates(scope, name, values, all);
    contest.enter(candidates);
    if (candidates.length && ++seeds === MAX_SEEDS) break;
  }
  const rule = contest.findWinner();
  if (!rule) return undefined;
  const joined = joinLayouts(rule, name, cases, all) ?? rule;
  const cut = cutTrailingLink(joined, others);
  return cut && countRight(cut, cases) >= countRight(joined, cases) ? cut : joined;
}

/** Keeps the best of the candidates that it is given. */
export class Contest {
  #errors = Number.POSITIVE_INFINITY;
  #leastCost = Number.POSITIVE_INFINITY;
  /** Of the rules with the fewest errors, the cheapest for each place that shows the value. */
  readonly #finalists = new Map<Element, { rule: FieldRule; cost: number }>();
  readonly #filled: Case[];
  readonly #empty: Case[];
  readonly #known: Value[];
  readonly #tried = new Set<string>();

  constructor(
    cases: Case[],
    private readonly others: Scope[],
  ) {
    this.#filled = cases.filter(({ values }) => values.length);
    this.#empty = cases.filter(({ values }) => !values.length);
    this.#known = this.#filled.flatMap(({ values }) => values).slice(0, 12);
  }

  enter(candidates: Candidate[]): void {
    let narrowed = 0;
    for (const candidate of candidates.sort(byCost)) {
      if (this.#errors === 0 && candidate.cost >= this.#costToBeat(candidate)) continue;
      if (this.#judge(candidate) || narrowed >= MAX_NARROWED) continue;
      const narrower = this.#narrow(candidate);
      if (narrower.length) narrowed++;
      for (const each of narrower) this.#judge(each);
    }
  }

  findWinner(): FieldRule | undefined {
    const finalists = [...this.#finalists.values()].filter(({ cost }) => cost < this.#leastCost + FINALIST_MARGIN);
    const dissent = measureDissent(finalists, this.others);
    return finalists.map(({ rule, cost }, at) => ({ rule, cost: cost + (dissent[at] ?? 0) })).sort(byCost)[0]?.rule;
  }

  #costToBeat({ element }: Candidate): number {
    return Math.min(this.#leastCost + FINALIST_MARGIN, this.#finalists.get(element)?.cost ?? Number.POSITIVE_INFINITY);
  }

  /** Returns whether there is no more to be gained from the candidate. */
  #judge(candidate: Candidate): boolean {
    const { rule } = candidate;
    const key = [rule.css, rule.after, rule.attr, rule.as, rule.match].join('\n');
    if (this.#tried.has(key)) return true;
    this.#tried.add(key);
    let errors = 0;
    for (const { scope, values } of this.#filled) {
      errors += measureError(scope.read(rule).values, values);
      if (errors > this.#errors) return false;
    }
    if (errors >= this.#filled.length) return false;
    if (errors < this.#errors) {
      [this.#errors, this.#leastCost] = [errors, Number.POSITIVE_INFINITY];
      this.#finalists.clear();
    }
    if (candidate.cost >= this.#costToBeat(candidate)) return !errors;
    const filled = this.#empty.filter(({ scope }) => scope.read(rule).values.length).length;
    const scopes = this.#filled.map(({ scope }) => scope);
    const doubt = measureDoubt(candidate, scopes, this.others, this.#known);
    const cost = candidate.cost + doubt + (filled && FILLS_EMPTY * (1 + filled / this.#empty.length));
    if (cost < this.#costToBeat(candidate)) this.#finalists.set(candidate.element, { rule, cost });
    this.#leastCost = Math.min(this.#leastCost, cost);
    return !errors;
  }

  /** For a selector that finds the right elements among wrong ones, such as a price after the one that is struck out. */
  #narrow(candidate: Candidate): Candidate[] {
    const { rule, cost } = candidate;
    if (!rule.css || rule.after !== undefined || rule.match) return [];
    const [wanted, unwanted]: [Element[], Element[]] = [[], []];
    for (const { scope, values } of this.#filled.slice(0, MAX_SEEDS)) {
      const nodes = scope.find(rule).filter(isTag);
      if (nodes.length > values.length * 3 + 10) return [];
      const right = nodes.filter((node) => values.some((value) => isSame(scope.readNode(rule, node)[0], value)));
      if (right.length < values.length) continue;
      const rivals = rule.all ? nodes : nodes.slice(0, nodes.indexOf(right[0] as Element));
      wanted.push(...(rule.all ? right : right.slice(0, 1)));
      unwanted.push(...rivals.filter((node) => !right.includes(node)));
    }
    if (!unwanted.length) return [];
    const paths = listNarrowed({ css: rule.css, cost }, wanted, unwanted);
    return paths.map((path) => ({ ...candidate, rule: { ...rule, css: path.css }, cost: path.cost }));
  }
}

/** From 0 to 1. A list may have gained or lost an entry since it was copied, or be only the start of the page's. */
function measureError(read: Value[], wanted: Value[]): number {
  if (isRight(read, wanted)) return 0;
  if (read.length < 2 || read.length > wanted.length * 10) return 1;
  const shared = wanted.filter((value) => read.some((each) => isSame(each, value))).length;
  if (shared * 2 <= wanted.length) return 1;
  return shared === wanted.length ? 0.5 : 0.75;
}

/** Where pages have two layouts and the rule finds nothing in one, a selector for each. */
function joinLayouts(rule: FieldRule, name: string, cases: Case[], all: boolean): FieldRule | undefined {
  const left = cases.filter(({ scope, values }) => values.length && !scope.find(rule).length);
  if (!rule.css || rule.after !== undefined || !left.length) return undefined;
  const contest = new Contest(cases, []);
  const isAlike = ({ rule: { css, after, attr, as, match } }: Candidate): boolean =>
    !!css && after === undefined && attr === rule.attr && as === rule.as && `${match}` === `${rule.match}`;
  for (const { scope, values } of left.slice(0, 2))
    contest.enter(
      listCandidates(scope, name, values, all)
        .filter((candidate) => isAlike(candidate) && candidate.cost < 5)
        .map((candidate) => ({ ...candidate, rule: { ...rule, css: `${rule.css}, ${candidate.rule.css}` } })),
    );
  const joined = contest.findWinner();
  return joined && countRight(joined, cases) > countRight(rule, cases) ? joined : undefined;
}
