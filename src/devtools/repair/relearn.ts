import type { Field } from '../../html/fields/field.js';
import { countMatches } from '../../learn/near-selectors.js';
import { chooseBest, isIntact, isSale, type Place, type Proof, type Proved, select, type Trial } from './evidence.js';
import { repairField, toSearch } from './fields.js';
import type { SelectorLiteral, SpiderLiteral } from './literals.js';
import { hasRows, listRowPlaces, listRowSelectors, proveRows } from './rows.js';
import { SelectorSearch } from './selectors.js';

/** What became of one literal. */
export interface Finding {
  literal: SpiderLiteral;
  /** Of the literal as it is. */
  proof: Proof;
  fix?: Proved<Field>;
}

export const isUsedIn = ({ routes }: SpiderLiteral, { route }: Place): boolean => routes?.includes(route) ?? true;

export const readSearch = (literal: SpiderLiteral): string | undefined =>
  literal.kind === 'field' ? toSearch(literal.rule) : literal.selector;

/** Tries each literal on the pages, and then those that are used in rows on the rows, and learns the broken ones again. */
export function relearn(literals: SpiderLiteral[], pages: Place[]): Finding[] {
  const findings = new Map<SpiderLiteral, Finding>();
  const searches = literals.filter(({ kind }) => kind !== 'waitFor' && kind !== 'next');
  for (let places = pages; places.length; ) {
    const rows = new Map<unknown, Place[]>();
    for (const literal of searches) {
      const trials = findings.has(literal) ? [] : listTrials(literal, searches, places);
      if (!trials.length) continue;
      if (literal.kind === 'field') {
        findings.set(literal, { literal, ...repairField(literal, trials) });
        continue;
      }
      const { proof, fix } = repairSelector(literal, trials);
      findings.set(literal, { literal, proof, fix });
      for (const trial of trials.filter(
        ({ read }) => literal.kind === 'search' && read.matches.some(({ reads }) => reads),
      ))
        rows.set(trial.read, listRowPlaces(trial, fix?.value ?? literal.selector));
    }
    places = [...rows.values()].flat();
  }
  const found = [...findings.values()];
  return [
    ...found,
    ...literals.flatMap((literal) => (literal.kind === 'waitFor' ? repairWait(literal, pages, found) : [])),
  ];
}

function listTrials(literal: SpiderLiteral, all: SpiderLiteral[], places: Place[]): Trial[] {
  const search = readSearch(literal);
  const trials = places.flatMap((place) => {
    const isOwn = isUsedIn(literal, place) && literal.isScoped === (place.parent !== undefined);
    const read = isOwn && place.reads.find(({ selector }) => selector === search);
    return read ? { place, read } : [];
  });
  // The same selector may be written once for each of several kinds of row.
  const parents = [...new Set(trials.map(({ place }) => place.parent))];
  const twins = all.filter(
    (each) => each.isScoped && readSearch(each) === search && trials.some(({ place }) => isUsedIn(each, place)),
  );
  if (parents.length < 2 || parents.length !== twins.length) return trials;
  return trials.filter(({ place }) => place.parent === parents[twins.indexOf(literal)]);
}

function repairSelector(literal: SelectorLiteral, trials: Trial[]): { proof: Proof; fix?: Proved<string> } {
  const search = new SelectorSearch(literal, trials);
  const isRows = literal.kind === 'search' && !literal.attr && hasRows(trials);
  const prove = (value: string): Proved<string> => ({
    value,
    proof: isRows ? proveRows(trials, value, literal.isFirst) : search.prove(value),
  });
  const { proof } = prove(literal.selector);
  if (isIntact(proof) || !proof.of) return { proof };
  const candidates = [...(isRows ? listRowSelectors(trials) : []), ...search.listCandidates()].filter(
    (selector) => !isSale(proof, trials, (place) => select(place, selector)),
  );
  return { proof, fix: chooseBest(proof, candidates.map(prove)) };
}

/** A page is ready once it has what the handler reads, and best of all what was awaited before. */
function repairWait(literal: SelectorLiteral, pages: Place[], found: Finding[]): Finding {
  const own = pages.filter((place) => isUsedIn(literal, place));
  const prove = (value: string): Proved<string> => {
    // One that only a browser understands is given the benefit of the doubt.
    const right = own.filter(({ loaded }) => countMatches(loaded.$, value) !== 0).length;
    return { value, proof: { score: right / (own.length || 1), right, of: own.length, empty: own.length - right } };
  };
  const { proof } = prove(literal.selector);
  const isNamed = ({ literal: other }: Finding): number => {
    const search = readSearch(other) ?? '';
    return search === literal.selector
      ? 2
      : Number(search.includes(literal.selector) || literal.selector.includes(search));
  };
  const candidates = found
    .filter(({ literal: other }) => !other.isScoped && own.some((place) => isUsedIn(other, place)))
    .filter(({ proof, fix }) => fix || isIntact(proof))
    // What has moved was likely inside what was awaited, while a heading may be there from the start.
    .sort((a, b) => isNamed(b) - isNamed(a) || Number(!!b.fix) - Number(!!a.fix))
    .flatMap(({ literal: other, fix }) => {
      const field = fix?.value ?? (other.kind === 'field' ? other.rule : other.selector);
      return (typeof field === 'string' ? field : field.css) ?? [];
    })
    // The browser has no such selector.
    .filter((selector) => !selector.includes(':contains('));
  return { literal, proof, fix: chooseBest(proof, candidates.map(prove)) };
}
