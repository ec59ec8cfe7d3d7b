// A spreadsheet writes the dates and numbers that are pasted into it in its own way. The page tells which was meant.
import { parseDate } from '../../html/fields/date.js';
import type { FieldPage } from '../../html/fields/field.js';
import { parseNumber } from '../../html/fields/number.js';
import type { Example, Row, Value } from '../../learn/learn-fields.js';
import { findValue } from '../../learn/occurrences.js';
import { unlessThrown } from '../../util/errors.js';

/** Between them they have both orders of day and month, and both decimal marks. */
const LOCALES = ['en-US', 'en-GB', 'de-DE'];

const DATE = /^\d{1,4}[./ -]+(\d{1,2}|\p{L}{3,9})[./ -]+\d{1,4}( \d\d?:\d\d(:\d\d)?)?$/u;
const NUMBER = /^-?\p{Nd}[\p{Nd}.,．'’\s]*$/u;
const EXPONENT = /^-?\d(\.\d+)?e[+-]?\d+$/i;
/** A date in a cell that has lost its format: the days since the end of 1899. */
const DAY_NUMBER = /^[2-6]\d{4}$/;

const isOn = (page: FieldPage, value: Value): boolean => value === '' || findValue(page, value).length > 0;

function readingsOf(text: string): Value[] {
  if (EXPONENT.test(text)) return [Number(text)];
  if (DAY_NUMBER.test(text)) return [new Date(Date.UTC(1899, 11, 30 + Number(text))).toISOString().slice(0, 10)];
  const parse = DATE.test(text) ? parseDate : NUMBER.test(text) ? parseNumber : undefined;
  // A spreadsheet gives a day the time of midnight.
  const plain = text.replace(/ 0?0:00(:00)?$/, '');
  return [...new Set(LOCALES.flatMap((locale) => unlessThrown(() => parse?.(plain, locale)) ?? []))];
}

/** The rows, with each date or number that the page lacks as written put in the one reading that the page has. */
export function asOnPage(page: FieldPage, rows: Row[]): Row[] {
  const settle = (value: Row[string]): Row[string] => {
    if (typeof value !== 'string' || isOn(page, value)) return value;
    const [only, second] = readingsOf(value).filter((reading) => isOn(page, reading));
    return only !== undefined && second === undefined ? only : value;
  };
  return rows.map((row) => Object.fromEntries(Object.entries(row).map(([name, value]) => [name, settle(value)])));
}

export function countMissing(page: FieldPage, rows: Row[]): number {
  const values = asOnPage(page, rows).flatMap((row) => Object.values(row).flatMap((cell) => cell ?? []));
  return values.filter((value) => !isOn(page, value)).length;
}

export const inLocale = (page: FieldPage, locale: string | undefined): FieldPage =>
  locale ? { ...page, locale } : page;

/** A locale in which the pages have the examples' dates and numbers, if they lack them in their own language. */
export function neededLocale(examples: Example[]): string | undefined {
  const fits = (locale?: string) => examples.every(({ page, rows }) => !countMissing(inLocale(page, locale), rows));
  return fits() ? undefined : LOCALES.find(fits);
}
