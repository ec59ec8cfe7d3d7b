import { perLocale, withPlainDigits } from './locale.js';

/** Digits in groups, or as they come, and then a fraction. Markup often leaves a space before the cents. */
const NUMBER =
  /(?:\d{1,3}(?:[\s']\d{3}(?!\d))+|\d+)(?:[.,]\d+)*(?:(?<![.,]\d+)[.,]\s\d\d(?![\d\p{L}]|[.,]\d))?(?:e[-+]\d+)?|(?<![\p{L}\d]\.{0,5})[.,]\d+/gu;
const FRACTION = /(?<![\d.,])(\d{1,3})?(?:(?:(?<=\d)\s)?[¼-¾⅐-⅞]|(?<=\d)\s\d\/[2348](?![\d/]))/g;
const MONEY_BEFORE = /(?:\p{Sc}|\b(?:EUR|USD|GBP|CHF|Rp|Rs|kr))[\s.:]{0,2}-?$/u;
const MONEY_AFTER = /^(?:[.,][-–]+)?\s?(?:\p{Sc}|(?:EUR|USD|GBP|CHF|Ft|kr|Kč|zł|TL|lei|đ|руб|грн)(?!\p{L}))/u;
/** A hyphen that joins words or makes a range is no sign. */
const MINUS = /(?:^|[\s(:=]|\p{Sc})[-–](?:[A-Z]{0,2}\p{Sc}\s?)?$/u;
const SCALES: [RegExp, number][] = [
  [/^(?:[kK]|\s?(?:thousand|Tsd|тыс))(?![\p{L}\d])|^千/u, 3],
  [/^[万萬만]/, 4],
  [/^(?:M|\s?(?:[Mm]illion(?:s|en)?|Mio|mln|млн))(?![\p{L}\d])/u, 6],
  [/^[億亿억]/, 8],
  [/^\s?(?:[Bb]illion|bn|Mrd|млрд)(?![\p{L}\d])/u, 9],
];
/** These are metres and bytes too, so they count only after a currency's sign. */
const MONEY_SCALES: [RegExp, number][] = [...SCALES, [/^m\b/, 6], [/^B\b/, 9]];
/** How far from a number its sign or unit may be. */
const NEAR = 12;

const decimalMarkOf = perLocale((locale) =>
  new Intl.NumberFormat(locale, { numberingSystem: 'latn' }).format(1.5).charAt(1),
);

/**
 * The number in a text: the first, unless that is bare and a later one is a price. Its own form tells the decimal mark
 * from the group mark where it can, since many pages declare the wrong language. The locale decides "1,234" and "1.234".
 */
export function parseNumber(given: string, locale?: string): number | null {
  const text = withDecimalFractions(withPlainDigits(given));
  let first: number | null = null;
  for (const { 0: digits, index } of text.matchAll(NUMBER)) {
    const before = text.slice(Math.max(0, index - NEAR), index);
    const after = text.slice(index + digits.length, index + digits.length + NEAR);
    const followsSign = MONEY_BEFORE.test(before);
    const isMoney = followsSign || MONEY_AFTER.test(after);
    if (first !== null && !isMoney) continue;
    const plain = toPlain(digits, isMoney, locale);
    if (plain === undefined) continue;
    const scale = after && (followsSign ? MONEY_SCALES : SCALES).find(([word]) => word.test(after))?.[1];
    const size = Number(scale ? `${plain}e${scale}` : plain);
    // A longer run of digits would come out as another number.
    if (!Number.isFinite(size) || (/^\d+$/.test(plain) && !Number.isSafeInteger(size))) continue;
    const value = size && MINUS.test(before) ? -size : size;
    if (isMoney || /[.,]/.test(digits)) return value;
    first = value;
  }
  return first;
}

/** "1½" and "1 1/2" become 1.5. A bare "4/5" is more often a rating, so it stays. */
function withDecimalFractions(text: string): string {
  return text.replace(FRACTION, (written, whole = '0') => {
    const [, above, below] = /(\d+)[/⁄](\d+)$/.exec(written.replace(/^\d+\s?/, '').normalize('NFKC')) ?? [];
    const part = Number(above) / Number(below);
    // Four places, since three could be taken for a group of thousands.
    return part < 1 ? (Number(whole) + part).toFixed(4) : written;
  });
}

/** The digits as JavaScript writes them, or undefined for what only looks like a number, such as 1.2.3. */
function toPlain(digits: string, isMoney: boolean, locale: string | undefined): string | undefined {
  const joined = digits.replace(/[\s']/g, '');
  const parts = joined.split(/[.,]/);
  if (parts.length === 1) return joined;
  const last = parts.pop() as string;
  const mark = joined.charAt(joined.length - last.length - 1);
  const [head = '', ...groups] = parts;
  if (groups.some(({ length }) => length !== 2 && length !== 3)) return undefined;
  if (joined.indexOf(mark) < joined.lastIndexOf(mark)) return last.length === 3 ? parts.join('') + last : undefined;
  const mayBeGroup = last.length === 3 && !groups.length && joined === digits && /^[1-9]\d{0,2}$/.test(head);
  return mayBeGroup && isGroupMark(mark, last, isMoney, locale) ? head + last : `${parts.join('')}.${last}`;
}

function isGroupMark(mark: string, last: string, isMoney: boolean, locale: string | undefined): boolean {
  // Fuel has prices of three decimals, but nobody writes one that ends in two zeros.
  if (isMoney && (!locale || last.endsWith('00'))) return true;
  return mark !== (locale ? decimalMarkOf(locale) : '.');
}
