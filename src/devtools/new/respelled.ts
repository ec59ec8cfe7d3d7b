// A spreadsheet writes the dates and numbers that are pasted into it in its own way. The page tells which was meant.

import { parseDate } from '../../html/fields/date.js';
import type { FieldPage } from '../../html/fields/field.js';
import { parseNumber } from '../../html/fields/number.js';
import type { Example, Row, Value } from '../../learn/learn-fields.js';
import { findValue } from '../../learn/occurrences.js';
import { unlessThrown } from '../../util/errors.js';
import { listTexts } from '../explore/page-content.js';

/** Between them they have both orders of day and month, and both decimal marks. */
const LOCALES = ['en-US', 'en-GB', 'de-DE'];

const DATE = /^\d{1,4}[./ -]+(\d{1,2}|\p{L}{3,9})[./ -]+\d{1,4}( \d\d?:\d\d(:\d\d)?)?$/u;
const NUMBER = /^-?\p{Nd}[\p{Nd}.,．'’\s]*$/u;
const EXPONENT = /^-?\d(\.\d+)?e[+-]?\d+$/i;
const ROUNDED = /^\d(?:[.,](\d{1,14}))?e\+\d\d$/i;
const DIGITS = /(?<!\d[.,]?)\d+(?![.,]?\d)/g;
const MIN_CODE_LENGTH = 4;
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

/** The code on the page that a spreadsheet took for a number: it writes 02886 as 2886, and an ISBN as 9.78031E+12. */
function findCode(page: FieldPage, text: string): string | undefined {
  const rounded = ROUNDED.exec(text);
  if (!rounded && !/^[1-9]\d*$/.test(text)) return undefined;
  const number = Number(text.replace(',', '.'));
  const isMeant = (digits: string): boolean =>
    Number(rounded ? Number(digits).toExponential(rounded[1]?.length ?? 0) : digits) === number;
  const [only, second] = new Set(listTexts(page.root).join(' ').match(DIGITS)?.filter(isMeant));
  // A short one, such as the 07 of an episode, is a number all the same.
  return only && !second && only.length >= MIN_CODE_LENGTH ? only : undefined;
}

/** The rows, with each date or number that the page lacks as written put in the one reading that the page has. */
export function asOnPage(page: FieldPage, rows: Row[]): Row[] {
  const settle = (value: Row[string]): Row[string] => {
    if (typeof value !== 'string') return value;
    const code = findCode(page, value);
    if (code || isOn(page, value)) return code ?? value;
    const [only, second] = readingsOf(value).filter((reading) => isOn(page, reading));
    return only !== undefined && second === undefined ? only : value;
  };
  return rows.map((row) => Object.fromEntries(Object.entries(row).map(([name, value]) => [name, settle(value)])));
}

export const listValues = (page: FieldPage, rows: Row[]): Value[] =>
  asOnPage(page, rows)
    .flatMap((row) => Object.values(row).flatMap((cell) => cell ?? []))
    .filter((value) => value !== '');

export const countMissing = (page: FieldPage, rows: Row[]): number =>
  listValues(page, rows).filter((value) => !isOn(page, value)).length;

export const inLocale = (page: FieldPage, locale: string | undefined): FieldPage =>
  locale ? { ...page, locale } : page;

/** A locale in which the pages have the examples' dates and numbers, if they lack them in their own language. */
export function neededLocale(examples: Example[]): string | undefined {
  const fits = (locale?: string) => examples.every(({ page, rows }) => !countMissing(inLocale(page, locale), rows));
  return fits() ? undefined : LOCALES.find(fits);
}
