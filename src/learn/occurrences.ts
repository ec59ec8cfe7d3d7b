import { type AnyNode, type Element, isTag } from 'domhandler';
import { distance } from 'fastest-levenshtein';
import { foldSpaces } from '../html/content/text.js';
import { AmbiguousDate } from '../html/fields/date.js';
import type { FieldPage, FieldRule, Value } from '../html/fields/field.js';
import { readField } from '../html/fields/read.js';
import { byCost } from './hooks.js';
import { indexPage, type PageIndex } from './page-index.js';
import { listPatterns } from './patterns.js';
import { ISO_DATE, isSame, toKey, toNumber, toPlain } from './values.js';

/** How a value is read from its element. */
export type Reading = Pick<FieldRule, 'attr' | 'as' | 'match'>;

export interface PricedReading {
  reading: Reading;
  cost: number;
}

export interface Occurrence {
  element: Element;
  /** Best first. */
  readings: PricedReading[];
}

/** An element that has a value: as its text, or in an attribute. */
export interface Place {
  element: Element;
  attribute?: string;
}

/** How much more text than the value an element may have. */
const MAX_SURPLUS = 600;
/** A longer text that has a number or a date in it is prose, and needs a pattern. */
const MAX_TYPED_TEXT = 60;
const MAX_READINGS = 8;
const MAX_NEAREST = 120;
const COST = { attribute: 1.6, part: 2.2, otherCase: 0.8 };
const NOT_A_VALUE = /^(style|d|width|height|points|viewbox|tabindex|colspan|rowspan|sizes|on.*)$/i;
const URL_ATTRIBUTE = /^(href|src|poster|content|data-.*)$/;
const WORD_EDGE = /[\p{Script=Latin}\p{Script=Cyrillic}\p{Script=Greek}]{2}|\d\d/u;

/** The values that a reading gives for one node. A date that is ambiguous gives none. */
export function readNode(page: FieldPage, reading: Reading, node: AnyNode): Value[] {
  try {
    return readField(page, { ...reading, all: true }, node) as Value[];
  } catch (error) {
    if (error instanceof AmbiguousDate) return [];
    throw error;
  }
}

/** The elements of a page or a row that a value can be read from, in the order of the page. */
export function findValue(page: FieldPage, value: Value, within = page.root): Occurrence[] {
  const index = indexPage({ root: within });
  const elements = isTag(within) ? [within, ...index.elements] : index.elements;
  const found = elements.flatMap((element) => {
    const readings = listReadings(page, index, element, value);
    return readings.length ? { element, readings } : [];
  });
  // All that is around a value has it as a part, which says nothing new.
  const holders = new Set(
    found.flatMap(({ element, readings }) => (readings.some(({ reading }) => !reading.attr) ? element.parent : [])),
  );
  return found.flatMap(({ element, readings }) => {
    const isWrapper =
      holders.has(element) &&
      !element.children.some((child) => child.type === 'text' && child.data.includes(`${value}`));
    const isOnlyChild = element.children.some((child) => isTag(child) && index.size(child) === index.size(element));
    const kept =
      isWrapper && !isOnlyChild ? readings.filter(({ reading }) => reading.attr || !reading.match) : readings;
    return kept.length ? { element, readings: kept } : [];
  });
}

/** Where a value is all of an attribute, or all of the text of an element and of none within it. Texts come first. */
export function findWholeValue(page: FieldPage, value: Value): Place[] {
  const index = indexPage(page);
  const found = index.elements.flatMap((element) =>
    listReadings(page, index, element, value, { whole: true })
      .map(({ reading }) => reading)
      // Digits that were kept as text are not the amount that has them.
      .filter(
        ({ attr, as }) =>
          typeof value === 'number' || as !== 'number' || readNode(page, { attr }, element)[0] === value,
      )
      .map(({ attr }) => ({ element, attribute: attr })),
  );
  const texts = found.filter(({ attribute }) => !attribute);
  const holders = new Set(texts.map(({ element }) => element.parent));
  return [...texts.filter(({ element }) => !holders.has(element)), ...found.filter(({ attribute }) => attribute)];
}

/** The ways to read a value from one element, each of them tried. With `whole`, none cuts it out of a longer text. */
export function listReadings(
  page: FieldPage,
  index: PageIndex,
  element: Element,
  value: Value,
  { whole = false } = {},
): PricedReading[] {
  const guessCuts: typeof guessParts = whole ? () => [] : guessParts;
  if (/^(script|style|link)$/.test(element.name) && !element.attribs.href) return [];
  const tried: PricedReading[] = [];
  if (index.size(element) <= `${value}`.length * 2 + MAX_SURPLUS)
    tried.push(...guessReadings(index.text(element), value, guessCuts));
  const isUrl = typeof value === 'string' && /^https?:\/\//.test(value);
  for (const [attr, text] of Object.entries(element.attribs)) {
    if (NOT_A_VALUE.test(attr) || text.length > `${value}`.length + MAX_SURPLUS) continue;
    const isOwn = (element.name === 'meta' && attr === 'content') || attr === 'datetime';
    const extra = COST.attribute + (isOwn ? 0 : /^(class|id|href|src|srcset|value)$/.test(attr) ? 1.5 : 0.7);
    if (isUrl && URL_ATTRIBUTE.test(attr) && URL.parse(text, page.url)?.href === URL.parse(value)?.href)
      tried.push({ reading: { attr, as: 'url' }, cost: 0 });
    // The digits of a class or an address are seldom a number.
    else
      for (const { reading, cost } of guessReadings(foldSpaces(text), value, guessCuts))
        if (reading.match || !reading.as || /^[-\d]/.test(text) || /^(title|alt|aria-label)$/.test(attr))
          tried.push({ reading: { attr, ...reading }, cost: cost + extra });
  }
  const works = ({ reading }: PricedReading): boolean =>
    isSame(readNode(page, reading, element)[0], isUrl && reading.as ? (URL.parse(value)?.href ?? value) : value);
  return tried.sort(byCost).filter(works).slice(0, MAX_READINGS);
}

function guessReadings(text: string, value: Value, guessCuts: typeof guessParts): PricedReading[] {
  if (!text) return [];
  const number = toNumber(value);
  if (number !== undefined) return guessNumber(text, number, guessCuts);
  const wanted = value as string;
  const isShort = text.length <= MAX_TYPED_TEXT;
  const guesses: PricedReading[] = [];
  const isDate = ISO_DATE.test(wanted);
  if (isDate && text.length <= MAX_TYPED_TEXT * 3 && text.includes(wanted.slice(2, 4))) {
    guesses.push({ reading: { as: 'date' }, cost: isShort ? -0.1 : COST.part });
    // The example leaves the time out.
    guesses.push({ reading: { match: /\d{4}-\d\d-\d\d|^.*?\d{4}/, as: 'date' }, cost: 1 });
  }
  if (isShort && /^[A-Z]{3}$/.test(wanted) && /\d/.test(text)) guesses.push({ reading: { as: 'currency' }, cost: 0.5 });
  if (text.length * 2 < wanted.length) return guesses;
  if (isSame(text, wanted)) return [...guesses, { reading: {}, cost: text === wanted ? 0 : COST.otherCase }];
  // A short word in another case is another word.
  const start =
    text.includes(wanted) || wanted.length < 6 ? findUncut(text, wanted) : findUncut(toPlain(text), toPlain(wanted));
  return start < 0
    ? guesses
    : [...guesses, ...guessCuts(text, start, start + wanted.length, isDate ? 'date' : undefined)];
}

function guessNumber(text: string, number: number, guessCuts: typeof guessParts): PricedReading[] {
  const digits = `${Math.abs(number)}`.replace(/\D/g, '').replace(/^0+|0+$/g, '');
  const tokens = [...text.matchAll(/\d(?:[\d.,]|\s(?=\d{3}\b))*(?<=\d)/g)];
  if (!tokens.length || !text.replace(/\D/g, '').includes(digits)) return [];
  const parts = tokens.filter(([token]) => token.replace(/\D/g, '').replace(/^0+|0+$/g, '') === digits).slice(0, 2);
  const words = text.match(/\p{L}+/gu)?.length ?? 0;
  const whole = { reading: { as: 'number' as const }, cost: Math.min(words * 0.1, 2) + (tokens.length > 1 ? 1.2 : 0) };
  return [
    ...(text.length <= MAX_TYPED_TEXT ? [whole] : []),
    ...(text === parts[0]?.[0] ? [] : parts).flatMap(({ 0: token, index }) =>
      guessCuts(text, index, index + token.length, 'number'),
    ),
  ];
}

function guessParts(text: string, start: number, end: number, as: Reading['as']): PricedReading[] {
  const surplus = Math.min(2, (text.length - end + start) / 80);
  return listPatterns(text, start, end).map(({ match, cost }) => ({
    reading: as ? { match, as } : { match },
    cost: COST.part + cost + surplus,
  }));
}

/** Where a part stands in a text, and not in the middle of a word or a number. */
function findUncut(text: string, part: string): number {
  const isCut = (at: number): boolean => at > 0 && WORD_EDGE.test(text.slice(at - 1, at + 1));
  let at = text.indexOf(part);
  while (at >= 0 && (isCut(at) || isCut(at + part.length))) at = text.indexOf(part, at + 1);
  return at;
}

/** The text on a page that is most like a value that it lacks. */
export function findNearest(page: FieldPage, value: Value): string | undefined {
  const index = indexPage(page);
  const wanted = toKey(`${value}`).slice(0, MAX_NEAREST);
  const length = `${value}`.length;
  let [nearest, least] = [undefined as string | undefined, 1];
  for (const element of index.elements) {
    if (index.size(element) > length * 2 + MAX_SURPLUS) continue;
    const text = index.text(element);
    // The value may have been a part of the text.
    const words = text.split(' ');
    const span = `${value}`.split(' ').length;
    const parts = element.children.some(isTag) ? [] : words.map((_, at) => words.slice(at, at + span).join(' '));
    for (const part of [text, ...parts]) {
      const key = toKey(part.slice(0, MAX_NEAREST * 2)).slice(0, MAX_NEAREST);
      const apart = distance(key, wanted) / Math.max(key.length, wanted.length) + (part === text ? 0 : 0.1);
      if (apart < least) [nearest, least] = [text.length <= MAX_NEAREST ? text : part.slice(0, MAX_NEAREST), apart];
    }
  }
  return nearest;
}
