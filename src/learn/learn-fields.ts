import type { Element } from 'domhandler';
import { foldSpaces } from '../html/content/text.js';
import type { Field, FieldPage, FieldRule, Value } from '../html/fields/field.js';
import { listRules } from './candidates.js';
import { type Case, Contest, countRight, isRight, learnRule } from './learn-rule.js';
import { learnSelector } from './learn-selector.js';
import { findNearest, findValue } from './occurrences.js';
import { indexPage } from './page-index.js';
import { listRowElements } from './rows.js';
import { Scope } from './scope.js';
import { ISO_DATE, toNumber } from './values.js';

export type { Value };

/** An empty value means that the page has none. A name that is left out says nothing. */
export type Row = Record<string, Value | Value[] | null | undefined>;

export interface Example {
  page: FieldPage;
  /** Some or all of the page's rows. */
  rows: Row[];
}

export interface Learned {
  /** The selector of a page's rows, in which the fields are read. */
  within?: string;
  /** The fields that stand outside the rows, and are read on the page. */
  pageFields?: string[];
  /** The locale that the examples' dates need. */
  locale?: string;
  fields: Record<string, Field>;
  /** The values that are nowhere on their page. */
  missing: { field: string; url: string; value: Value; nearest?: string }[];
  /** The fields with no rule, or with one that does not read most of their examples. */
  unproved: string[];
  support: Record<string, { right: number; of: number }>;
}

type Rules = Omit<Learned, 'missing' | 'unproved'>;

const MAX_OTHER_PAGES = 12;
const MAX_OTHER_ROWS = 30;
/** Digits under such a name are no amount. */
export const CODE_NAME =
  /(^|[^a-z])(id|sku|zip|zipcode|postcode|postal|code|phone|tel|isbn|ean|upc|gtin|mpn|version)([^a-z]|$)/i;

/** Learns the fields that give the examples' values. `others` are pages of the same kind, whose values are not known. */
export function learnFields(examples: Example[], others: FieldPage[] = [], { rows }: { rows?: boolean } = {}): Learned {
  const locale = learnLocale(examples);
  const localised = (page: FieldPage): FieldPage => (locale ? { ...page, locale } : page);
  const given = examples.map((example) => ({ ...example, page: localised(example.page) }));
  const unseen = others
    .filter(({ root }) => !examples.some(({ page }) => page.root === root))
    .slice(0, MAX_OTHER_PAGES)
    .map(localised);
  const hasRows = rows ?? examples.some((example) => example.rows.length > 1);
  const rules = (hasRows && learnRows(given, unseen)) || learnPages(given, unseen);
  const isProved = (name: string): boolean => (rules.support[name]?.right ?? 0) * 2 > (rules.support[name]?.of ?? 0);
  const doubtful = listNames(given).filter((name) => rules.support[name]?.right !== rules.support[name]?.of);
  return {
    ...rules,
    ...(locale && { locale }),
    missing: doubtful.flatMap((name) => listMissing(given, name)),
    unproved: listNames(given).filter((name) => !isProved(name)),
  };
}

/** The field that reads the text of these elements. */
export function learnField(
  examples: { page: FieldPage; elements: Element[] }[],
  others: FieldPage[] = [],
  { all = false } = {},
): Field | undefined {
  const cases = examples.map(({ page, elements }) => {
    const scope = new Scope(page);
    return { scope, values: elements.flatMap((element) => scope.readNode({}, element)), element: elements[0] };
  });
  const contest = new Contest(
    cases,
    others.slice(0, MAX_OTHER_PAGES).map((page) => new Scope(page)),
  );
  for (const { scope, element } of cases.filter(({ values }) => values.length).slice(0, 2)) {
    if (!element) continue;
    const rules = listRules(scope, { element, readings: [{ reading: {}, cost: 0 }] }, all);
    contest.enter(rules.map((rule) => ({ ...rule, scope, element })));
  }
  const rule = contest.findWinner();
  return rule && shorten(rule);
}

function learnPages(examples: Example[], others: FieldPage[]): Rules {
  const rows = examples.flatMap(({ page, rows }) => {
    const scope = new Scope(page);
    return rows.map((row) => ({ scope, row }));
  });
  return learnInScopes(
    listNames(examples),
    rows,
    others.map((page) => new Scope(page)),
  );
}

function learnRows(examples: Example[], others: FieldPage[]): Rules | undefined {
  const names = listNames(examples);
  const levels = examples.map(({ page, rows }) =>
    listRowElements(
      page,
      rows.map((row) => names.flatMap((name) => valuesOf(row, name))),
    ),
  );
  let best: { rules: Rules; right: number; worth: number } | undefined;
  for (let height = 0; height < Math.max(...levels.map(({ length }) => length)); height++) {
    const marked = examples.map(({ page, rows }, at) => {
      const level = levels[at]?.[height] ?? levels[at]?.at(-1) ?? [];
      return { page, rows, level, elements: level.filter((element) => !!element) };
    });
    const within = learnSelector(
      marked.filter(({ elements }) => elements.length),
      others,
      { partial: true },
    );
    if (!within) continue;
    const rows = marked.flatMap(({ page, rows, level }) =>
      rows.map((row, at) => ({ row, scope: level[at] && new Scope(page, level[at]) })),
    );
    const unseen = [...examples.map(({ page }) => page), ...others].flatMap((page) =>
      indexPage(page)
        .select(within)
        .map((element) => ({ page, element })),
    );
    const step = Math.ceil(unseen.length / MAX_OTHER_ROWS);
    const sample = unseen.filter(
      ({ element }, at) => at % step === 0 && !rows.some(({ scope }) => scope?.root === element),
    );
    const rules = {
      within,
      ...learnInScopes(
        names,
        rows,
        sample.map(({ page, element }) => new Scope(page, element)),
      ),
    };
    const right = Object.values(rules.support).reduce((sum, each) => sum + each.right, 0);
    // A level higher up may hold several rows in each element.
    const worth = Math.log(unseen.length) * 30 - `${within}${JSON.stringify(rules.fields)}`.length / 10;
    if (!best || right > best.right || (right === best.right && worth > best.worth)) best = { rules, right, worth };
  }
  return best && addPageFields(best.rules, examples, others);
}

/** A value that is the same in all of a page's rows, and in none of their elements. */
function addPageFields(rules: Rules, examples: Example[], others: FieldPage[]): Rules {
  const names = listNames(examples);
  const outside = names.filter((name) => !rules.support[name]?.right);
  const pick = (row: Row): Row => Object.fromEntries(outside.map((name) => [name, row[name]]));
  const onPage = learnPages(
    examples.map(({ page, rows }) => ({ page, rows: rows.map(pick) })),
    others,
  );
  const pageFields = outside.filter((name) => (onPage.support[name]?.right ?? 0) * 2 > (onPage.support[name]?.of ?? 0));
  if (!pageFields.length) return rules;
  const merge = <Kept>(inRows: Record<string, Kept>, inPage: Record<string, Kept>): Record<string, Kept> =>
    Object.fromEntries(
      names.flatMap((name) => {
        const kept = (pageFields.includes(name) ? inPage : inRows)[name];
        return kept === undefined ? [] : [[name, kept]];
      }),
    );
  return {
    ...rules,
    pageFields,
    fields: merge(rules.fields, onPage.fields),
    support: merge(rules.support, onPage.support),
  };
}

/** A row with no scope was not found on its page. */
function learnInScopes(names: string[], rows: { scope?: Scope; row: Row }[], others: Scope[]): Rules {
  const learned = names.map((name) => {
    const given = rows.filter(({ row }) => row[name] !== undefined);
    const cases = given.flatMap(({ scope, row }) => (scope ? { scope, values: valuesOf(row, name) } : []));
    const silent = rows.flatMap(({ scope, row }) => (scope && row[name] === undefined ? scope : []));
    const all = given.some(({ row }) => Array.isArray(row[name]));
    const unseen = [...others, ...silent];
    const found = learnRule(name, cases, unseen, all);
    const rule = found && keepCodesAsText(name, found, cases, unseen);
    const right = cases.filter(
      ({ scope, values }) => rule && values.length && isRight(scope.read(rule).values, values),
    );
    return {
      name,
      rule,
      support: { right: right.length, of: given.filter(({ row }) => valuesOf(row, name).length).length },
    };
  });
  return {
    fields: Object.fromEntries(learned.flatMap(({ name, rule }) => (rule ? [[name, shorten(rule)]] : []))),
    support: Object.fromEntries(learned.map(({ name, support }) => [name, support])),
  };
}

/** As a number, the postcode 02886 would lose its zero, and the size "10 XL" its letters. */
function keepCodesAsText(name: string, rule: FieldRule, cases: Case[], others: Scope[]): FieldRule {
  const { as, ...asText } = rule;
  const values = cases.flatMap((each) => each.values);
  if (as !== 'number' || values.some((value) => typeof value === 'number')) return rule;
  const worded = others.filter((scope) => scope.read(asText).values.some((text) => /\p{L}{3}/u.test(`${text}`)));
  const isCode =
    worded.length * 2 > others.length ||
    CODE_NAME.test(name.replace(/([a-z])([A-Z])/g, '$1 $2')) ||
    values.some((value) => toNumber(value) === undefined) ||
    others.some((scope) => scope.read(asText).values.some((text) => /^0\d|^\d+-\d|^[A-Z]+-?\d+$/.test(`${text}`)));
  return isCode && countRight(asText, cases) >= countRight(rule, cases) ? asText : rule;
}

/** Whether 03/04/2024 begins with its day, if the pages don't say so or say it wrongly. */
function learnLocale(examples: Example[]): string | undefined {
  const dates = examples.flatMap(({ page, rows }) =>
    rows
      .flatMap((row) => Object.keys(row).flatMap((name) => valuesOf(row, name)))
      .flatMap((value) => {
        const [, year = '', month, day] =
          (ISO_DATE.test(`${value}`) && /^\d\d(\d\d)-0?(\d+)-0?(\d+)/.exec(`${value}`)) || [];
        return month === day || page.locale ? [] : { page, year, month, day };
      }),
  );
  for (const { page, year, month, day } of dates) {
    const index = indexPage(page);
    const [html] = index.elements;
    const text = html ? index.text(html) : '';
    const has = (first = '', second = ''): boolean =>
      new RegExp(`\\b0?${first}[-/]0?${second}[-/](\\d\\d)?${year}\\b`).test(text);
    const [isDayFirst, isMonthFirst] = [has(day, month), has(month, day)];
    if (isDayFirst === isMonthFirst || !/^(en\b.*)?$/i.test(html?.attribs.lang ?? '')) continue;
    return isDayFirst ? 'en-GB' : 'en-US';
  }
  return undefined;
}

function listMissing(examples: Example[], field: string): Learned['missing'] {
  return examples.flatMap(({ page, rows }) =>
    [...new Set(rows.flatMap((row) => valuesOf(row, field)))]
      .filter((value) => !findValue(page, value).length)
      .map((value) => ({ field, url: page.url, value, nearest: findNearest(page, value) })),
  );
}

const listNames = (examples: Example[]): string[] => [
  ...new Set(examples.flatMap(({ rows }) => rows.flatMap(Object.keys))),
];

const valuesOf = (row: Row, name: string): Value[] =>
  [row[name] ?? []]
    .flat()
    .map((value) => (typeof value === 'string' ? foldSpaces(value) : value))
    .filter((value) => value !== '');

const shorten = (rule: FieldRule): Field => (rule.css && Object.keys(rule).length === 1 ? rule.css : rule);
