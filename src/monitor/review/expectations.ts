import type { TaskKv } from '../../store/task-kv.js';
import { getOrCreate } from '../../util/maps.js';
import { readBaseline } from './baseline.js';
import { type Example, type ExampleValue, readExamples } from './examples.js';
import { isExpected, type Kind, toShare, USUAL } from './measures.js';
import { isNumeric, toShape } from './values.js';

/** Fewer pages in a row than this may lose something together, as when a brand sells out. */
const MIN_STREAK = 20;

/** Something that a route usually gives. */
export interface Usual {
  kind: Kind;
  subjects: string[];
  /** This many pages in a row don't lose it by chance, even if the site puts those that lack it together. */
  longStreak: number;
}

export interface ExpectedField extends Partial<Record<Kind, Usual>> {
  /** What all its examples look like, if they hold a number. */
  shape?: string;
}

/** What earlier runs say that the pages of a route give. */
export interface Expectations {
  /** The types of item that a page gives. */
  types: Map<string, Usual>;
  /** The routes that a page links to. */
  links: Set<string>;
  /** By type and name. */
  fields: Map<string, Map<string, ExpectedField>>;
  /** The selectors that often match nothing. */
  optionalSelectors: Set<string>;
  /** By selector: where it found a value that varies, if all the examples have that on one path. */
  spots: Map<string, { path: string; nexts: Set<string | undefined> }>;
  /** What the outlines of all the examples share. */
  outline: string[];
  examples: Map<string, Example>;
}

export async function readExpectations(kv: TaskKv, route: string, run: number): Promise<Expectations> {
  const [baseline, { kept: examples }] = await Promise.all([readBaseline(kv, run), readExamples(kv, route)]);
  const expected: Expectations = {
    types: new Map(),
    links: new Set(),
    fields: new Map(),
    optionalSelectors: new Set(),
    spots: new Map(),
    outline: findShared([...examples.values()].flatMap(({ outline }) => (outline ? [outline] : []))),
    examples,
  };
  for (const [name, usual] of Object.entries(baseline.shares)) {
    const [named, kind, ...subjects]: [string, Kind, ...string[]] = JSON.parse(name);
    const [subject = '', field] = subjects;
    if (named !== route) continue;
    if (kind === 'missed' && 1 - toShare(usual) < USUAL) expected.optionalSelectors.add(subject);
    if (!isExpected({ name, kind, usual }, baseline)) continue;
    const lackedBy = (baseline.mostPages[route] ?? 0) * (1 - toShare(usual));
    const thing = { kind, subjects, longStreak: Math.max(MIN_STREAK, 3 * lackedBy) };
    if (kind === 'gave') expected.types.set(subject, thing);
    if (kind === 'links') expected.links.add(subject);
    if (field === undefined) continue;
    const fields = getOrCreate(expected.fields, subject, () => new Map());
    getOrCreate(fields, field, (): ExpectedField => ({}))[kind] = thing;
  }
  addExamples(
    expected,
    [...examples.values()].flatMap(({ values }) => values),
  );
  return expected;
}

function addExamples({ fields, spots }: Expectations, values: ExampleValue[]): void {
  for (const [type, ofType] of fields) {
    for (const [name, field] of ofType) {
      const own = values.filter((value) => value.type === type && value.field === name);
      field.shape = agreed(own.map(({ value }) => (isNumeric(value) ? toShape(`${value}`) : undefined)));
      const [source, path] = [agreed(own.map(({ source }) => source)), agreed(own.map(({ spot }) => spot?.[0]))];
      if (field.varied && source && path) spots.set(source, { path, nexts: new Set(own.map(({ spot }) => spot?.[1])) });
    }
  }
}

const findShared = ([first = [], ...others]: string[][]): string[] =>
  first.filter((member) => others.every((other) => other.includes(member)));

const agreed = <Value>(all: Value[]): Value | undefined => (new Set(all).size === 1 ? all[0] : undefined);
