import { foldSpaces } from '../html/content/text.js';
import type { Value } from '../html/fields/field.js';

/** Longer runs of digits, and those with a leading zero, are codes. */
const NUMERIC = /^-?(0|[1-9]\d{0,8})(\.\d+|,\d\d?)?$/;
export const ISO_DATE = /^\d{4}-\d\d-\d\d(T\d\d:\d\d|$)/;

/** The number that an example stands for. A spreadsheet's cell is text, even when it holds a number. */
export function toNumber(value: Value): number | undefined {
  if (typeof value === 'number') return value;
  return NUMERIC.test(value) ? Number(value.replace(',', '.')) : undefined;
}

/** Of the same length as the text, but blind to what a style sheet or an editor changes: case, quotes and dashes. */
export const toPlain = (text: string): string =>
  text
    .replace(/[^İ]+/g, (part) => part.toLowerCase())
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"')
    .replace(/[‐-―−]/g, '-');

/** What is left to compare of a text that a person copied. */
export const toKey = (text: string): string => toPlain(foldSpaces(text).normalize('NFKC')).replaceAll(' ', '');

export function isSame(read: Value | null | undefined, wanted: Value): boolean {
  if (typeof read !== 'string') return typeof read === 'number' && read === toNumber(wanted);
  if (typeof wanted !== 'string') return false;
  return read === wanted || (read.length < wanted.length * 2 + 9 && toKey(read) === toKey(wanted));
}

/** From 0, if a value looks like one of the examples, to 1. */
export function measureOddness(value: Value, examples: Value[]): number {
  const text = String(value);
  const traits = [/\d/, /\p{L}/u, /\p{Sc}/u, /^https?:/, /^\S+\.\p{L}{2,}(\/|$)/u, /:$/, /(\.\.\.|…)$/, / \| /];
  const distances = examples.map(String).map((example) => {
    const differing = traits.filter((trait) => trait.test(text) !== trait.test(example));
    // A name may or may not have a digit.
    const isName =
      differing.length === 1 && differing[0] === traits[0] && /\p{L}{3}/u.test(text) && /\p{L}{3}/u.test(example);
    const ratio = Math.abs(Math.log((text.length + 5) / (example.length + 5)));
    return (isName ? 0.15 : differing.length * 0.5) + Math.max(0, ratio - 0.7) / 2;
  });
  return Math.min(1, ...distances);
}
