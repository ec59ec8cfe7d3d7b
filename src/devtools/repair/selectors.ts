import type { Element } from 'domhandler';
import type { FieldRule } from '../../html/fields/field.js';
import { linkTarget } from '../../html/link-target.js';
import { listCandidates } from '../../learn/candidates.js';
import { Contest } from '../../learn/learn-rule.js';
import { learnSelector } from '../../learn/learn-selector.js';
import { indexPage, listAncestors } from '../../learn/page-index.js';
import { Scope } from '../../learn/scope.js';
import { clipText, type Match } from '../../store/good-pages.js';
import { learnPagingSelector } from '../explore/paging.js';
import { compareLists, type Place, type Proof, select, type Trial, toProof } from './evidence.js';
import type { SelectorLiteral } from './literals.js';

export type Use = Pick<SelectorLiteral, 'kind' | 'selector' | 'attr' | 'isFirst'>;

const VALUE_ATTRIBUTES = ['href', 'src', 'content', 'datetime', 'value', 'title', 'alt'];
const MAX_SEEDS = 4;
const MAX_KINDS = 4;

/** Finds what one selector matched again, by the text or the attribute that the spider reads. */
export class SelectorSearch {
  readonly #attr: string | undefined;

  constructor(
    private readonly use: Use,
    private readonly trials: Trial[],
  ) {
    const matches = trials.flatMap(({ read }) => read.matches);
    const own = matches.some(({ text }) => text) ? [] : VALUE_ATTRIBUTES;
    this.#attr =
      use.kind === 'follow' ? 'href' : (use.attr ?? own.find((name) => matches.some((each) => each.attributes[name])));
  }

  prove(selector: string): Proof {
    return this.proveFinder((place) => select(place, selector));
  }

  proveFinder(find: (place: Place) => Element[]): Proof {
    return toProof(
      this.trials.map((trial) => {
        const { place, read } = trial;
        const before = this.#listKeys(
          place,
          this.#listMatches(trial).map((match) => this.#readMatch(match)),
        );
        const now = this.#listKeys(
          place,
          this.#toLinks(place, find(place)).map((each) => this.#read(place, each)),
        );
        const share = before.filter((key) => now.includes(key)).length / (before.length || 1);
        // Only the first few matches were kept.
        const count = this.use.isFirst ? 1 : (before.length * read.count) / (read.matches.length || 1);
        return { had: before.length > 0, has: now.length > 0, likeness: compareLists(share, count, now.length) };
      }),
    );
  }

  /** The selectors that may take its place, with those first that are to be preferred. */
  listCandidates(): string[] {
    const located = this.trials.map((trial) => ({
      ...trial,
      options: this.#listMatches(trial).map((match) => this.#locate(trial.place, match)),
    }));
    const isList = !this.use.isFirst && this.trials.some(({ read }) => read.count > 1);
    const alike = this.use.isFirst ? [] : learnLists(located);
    const exact = [...new Set([isList, !this.use.isFirst])].map((all) => this.#learnExact(located, all));
    const paging = this.use.kind === 'follow' ? learnPagingSelector(this.trials.map(({ place }) => place.loaded)) : '';
    const all = isList ? [paging, ...alike, ...exact] : [paging, ...exact, ...alike];
    return [...new Set(all.flatMap((selector) => selector || []))];
  }

  #learnExact(located: Located[], all: boolean): string | undefined {
    const reading: FieldRule = this.#attr ? { attr: this.#attr, ...(this.#attr === 'href' && { as: 'url' }) } : {};
    const cases = located.flatMap(({ place, options }) => {
      const scope = new Scope(place.page, place.root);
      const values = options
        .slice(0, all ? undefined : 1)
        .flatMap(([one]) => (one ? scope.readNode(reading, one) : []));
      // A value that has changed says nothing.
      return options.length && !values.length ? [] : { scope, values, first: options.find(({ length }) => length) };
    });
    const changed = located.filter(({ options }) => options.length && !options.flat().length);
    const contest = new Contest(
      cases,
      changed.map(({ place }) => new Scope(place.page, place.root)),
    );
    for (const { scope, values, first } of cases.filter(({ values }) => values.length).slice(0, MAX_SEEDS))
      contest.enter(
        listCandidates(scope, this.use.selector, values, all)
          .filter(({ element, rule }) => first?.includes(element) && rule.css && rule.after === undefined)
          .map((candidate) => ({ ...candidate, rule: { css: candidate.rule.css, ...reading, all } })),
      );
    return contest.findWinner()?.css;
  }

  /** The elements that are most like one that was matched. The code may read more of it than is plain to see. */
  #locate(place: Place, match: Match): Element[] {
    const index = indexPage({ root: place.root });
    const [key] = this.#listKeys(place, [this.#readMatch(match)]);
    if (!key) return [];
    const isNear = (element: Element): boolean => !!this.#attr || index.size(element) <= match.length * 2 + 100;
    const same = index.elements.filter(
      (each) => isNear(each) && this.#listKeys(place, [this.#read(place, each)])[0] === key,
    );
    const rate = (element: Element): number =>
      VALUE_ATTRIBUTES.filter((name) => match.attributes[name] && match.attributes[name] === element.attribs[name])
        .length - Math.min(0.9, Math.abs(index.text(element).length - match.length) / (match.length + 1));
    const best = Math.max(...same.map(rate));
    return same.filter((element) => rate(element) === best);
  }

  /** `follow` may name what holds the links. */
  #listMatches({ read }: Trial): Match[] {
    if (this.use.kind !== 'follow') return read.matches;
    return read.matches.flatMap(
      (match) => match.reads?.find(({ selector }) => selector === 'a[href]')?.matches ?? match,
    );
  }

  #toLinks({ loaded: { $ } }: Place, found: Element[]): Element[] {
    if (this.use.kind !== 'follow') return found;
    return found.flatMap((each) => (linkTarget(each) === undefined ? $(each).find('a[href]').toArray() : each));
  }

  #readMatch({ text, attributes }: Match): string | undefined {
    return this.#attr ? attributes[this.#attr] : text;
  }

  #read({ root }: Place, element: Element): string | undefined {
    return this.#attr ? element.attribs[this.#attr] : clipText(indexPage({ root }).text(element));
  }

  /** What is compared of the values. A link is the same however it is spelled, and is followed once. */
  #listKeys({ page }: Place, values: (string | undefined)[]): string[] {
    const used = (this.use.isFirst ? values.slice(0, 1) : values).flatMap((value) => value || []);
    const keys = this.#attr === 'href' ? used.map((href) => URL.parse(href, page.url)?.href ?? href) : used;
    return this.use.kind === 'follow' ? [...new Set(keys)] : keys;
  }
}

interface Located extends Trial {
  /** For each match, the elements that it may now be. */
  options: Element[][];
}

/** A list may be shown twice, as in a box of recent entries. Each place in the page's template gives a selector. */
function learnLists(located: Located[]): (string | undefined)[] {
  const kindOf = (element: Element): string => [element, ...listAncestors(element)].map(({ name }) => name).join();
  const kinds = located.flatMap(({ options }) => options.flatMap((each) => [...new Set(each.map(kindOf))]));
  const count = (kind: string): number => kinds.filter((each) => each === kind).length;
  const commonest = [...new Set(kinds)].sort((a, b) => count(b) - count(a)).slice(0, MAX_KINDS);
  return commonest.map((kind) => {
    const marked = located.flatMap(({ place, options }) => {
      const elements = options.flatMap((each) => each.find((element) => kindOf(element) === kind) ?? []);
      const within = place.parent === undefined ? undefined : (place.root as Element);
      return elements.length ? { page: place.page, elements, within } : [];
    });
    return learnSelector(marked, [], { partial: true });
  });
}
