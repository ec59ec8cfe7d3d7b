import { isTag } from 'domhandler';
import { AmbiguousDate } from '../../html/fields/date.js';
import type { Field, FieldRule, Value } from '../../html/fields/field.js';
import { toLabelSelector } from '../../html/fields/label.js';
import { findNodes, readField } from '../../html/fields/read.js';
import { learnFields } from '../../learn/learn-fields.js';
import type { ItemValues } from '../../store/good-pages.js';
import {
  type Comparison,
  chooseBest,
  compareLists,
  isIntact,
  isProved,
  isSale,
  type Place,
  type Proof,
  type Proved,
  type Trial,
  toProof,
} from './evidence.js';
import type { FieldLiteral } from './literals.js';
import { SelectorSearch } from './selectors.js';

const MAX_EXAMPLES = 24;
/** A title or a meta tag may lag behind a value that has changed, and so seem to be the better source. */
const STALE_COPY_MARGIN = 0.35;

/** The search by which a field is known among what a page read. */
export const toSearch = ({ css, after }: FieldRule): string | undefined =>
  after === undefined ? css : toLabelSelector(after);

function compareValues(before: Value[], now: Value[]): Comparison {
  const share = before.filter((value) => now.includes(value)).length / (before.length || 1);
  return { had: before.length > 0, has: now.length > 0, likeness: compareLists(share, before.length, now.length) };
}

/** How well a field works as it is, and the one that works better if there is such. */
export function repairField({ name, rule }: FieldLiteral, trials: Trial[]): { proof: Proof; fix?: Proved<Field> } {
  const known = trials.flatMap(({ place, read }) => {
    const value = read.count ? findValue(place.items, name) : null;
    return value === undefined ? [] : { place, value };
  });
  const prove = (value: FieldRule): Proved<FieldRule> => ({
    value,
    proof: toProof(known.map(({ place, value: before }) => compareValues([before ?? []].flat(), read(place, value)))),
  });
  const { proof } = prove(rule);
  if (isIntact(proof)) return { proof };

  // The handler may have changed the value before it emitted it, so the elements are evidence too.
  const use = { kind: 'search', selector: rule.css ?? '', attr: rule.attr, isFirst: !rule.all } as const;
  const search = new SelectorSearch(use, trials);
  const found = search.proveFinder((place) => {
    const where = rule.after === undefined ? { css: rule.css, all: true } : { after: rule.after };
    return read(place, rule).length ? findNodes(place.page, where, place.root).filter(isTag) : [];
  });
  if (isIntact(found)) return { proof: found };

  const examples = known.slice(0, MAX_EXAMPLES).map(({ place, value }) => ({
    page: { ...place.page, root: place.root },
    rows: [{ [name]: value }],
  }));
  const learned = proof.of ? learnFields(examples, [], { rows: false }).fields[name] : undefined;
  const best = chooseBest(proof, listVariants(rule, learned).map(prove));
  const keepsReading =
    best && best.value.match === rule.match && best.value.as === rule.as && best.value.attr === rule.attr;
  const selectors = keepsReading || (rule.after && rule.css) ? [] : search.listCandidates();
  const moved = chooseBest(
    found,
    selectors
      .map((css) => ({ value: { ...rule, css, after: undefined }, proof: search.prove(css) }))
      .filter(({ value }) => trials.some(({ place }) => read(place, value).length)),
  );
  const margin = moved?.proof.empty ? 0 : STALE_COPY_MARGIN;
  const fix = moved && moved.proof.score + margin >= (best?.proof.score ?? 0) ? moved : best;
  const isFixed = fix && !isSale(found, trials, ({ page, root }) => findNodes(page, fix.value, root));
  return { proof: isProved(proof) ? proof : found, fix: isFixed ? { ...fix, value: shorten(fix.value) } : undefined };
}

/** A learned field, but first with the author's way of reading, so that the value keeps its type and its form. */
function listVariants(rule: FieldRule, learned: Field | undefined): FieldRule[] {
  if (!learned) return [];
  const own: FieldRule = typeof learned === 'string' ? { css: learned } : learned;
  const { css: _css, after: _after, ...reading } = rule;
  const kept = { all: rule.all, required: rule.required };
  return [
    { css: own.css, after: own.after, ...reading },
    { ...own, as: rule.as, ...kept },
    { ...own, ...kept },
  ];
}

function findValue(items: ItemValues[], name: string): Value | Value[] | undefined {
  const own = items.find((item) => Object.hasOwn(item, name));
  return own ? own[name] : items.flatMap(Object.entries).find(([field]) => field.endsWith(`.${name}`))?.[1];
}

function read({ page, root }: Place, rule: FieldRule): Value[] {
  try {
    return [readField(page, rule, root) ?? []].flat();
  } catch (error) {
    if (error instanceof AmbiguousDate) return [];
    throw error;
  }
}

function shorten(rule: FieldRule): Field {
  const { css, ...rest } = rule;
  return css && Object.values(rest).every((setting) => setting === undefined) ? css : rule;
}
