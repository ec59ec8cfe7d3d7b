import { FailRequest } from '../../util/errors.js';
import { perLocale, withPlainDigits } from './locale.js';
import { findMonth } from './month-names.js';

/** A date that is one day if its month comes first, and another if its day does. */
export class AmbiguousDate extends FailRequest {
  constructor(text: string) {
    super(
      `the date "${text}" may begin with its day or its month; set the spider's locale, such as 'en-US' or 'en-GB'`,
    );
  }
}

type Parts = Record<string, string | undefined>;

const WORD = String.raw`(?<![\p{L}\p{M}])(?<name>[\p{L}\p{M}]{3,20})`;
/** Of a range of days, the first. */
const DAY = String.raw`(?<day>\d{1,2})(?:st|nd|rd|th|er|º|\.)?(?:\s?[-–]\s?\d{1,2}(?:st|nd|rd|th|\.)?(?=[\s,]))?`;
const OF = String.raw`(?:(?:of|del?)\s|d')?`;
const FORMS = [
  String.raw`(?<year>\d{4})\s?[-/.年년]\s?(?<month>\d{1,2})\s?[-/.月월]\s?(?<day>\d{1,2})`,
  String.raw`(?<!\d\.)(?<first>\d{1,2})(?<mark>[-/.])\s?(?<second>\d{1,2})\k<mark>\s?(?<year>\d{4}|\d\d?)(?!\.\d)`,
  String.raw`${DAY}[-/\s]?${OF}${WORD}\.?,?[-/\s]${OF}(?<year>\d{4}|(?<=[-/])\d\d)`,
  String.raw`${WORD}\.?\s${DAY}(?:,\s?|\s)(?<year>\d{4})`,
  String.raw`(?<year>\d{4})\.?\s${WORD}\.?\s${DAY}`,
  String.raw`(?<day>\d{1,2})\stháng\s(?<month>\d{1,2}),?\s(?:năm\s)?(?<year>\d{4})`,
].map((form) => new RegExp(String.raw`(?<!\d)${form}(?!\d)`, 'giu'));
/** What may follow a date: a word such as "at", a time, and its zone. */
const TIME =
  /^[\s,.|·@–-]{0,3}(?:\p{L}{1,5}\.?,?\s?){0,2}?(?<half>午前|午後|上午|下午|오전|오후)?\s?(?<hour>\d{1,2})(?:[:h](?<minute>\d\d)(?::(?<second>\d\d)(?<fraction>\.\d+)?)?|(?=\s?[ap]\.?m\b))(?:\s?(?<meridiem>[ap])\.?m\b\.?)?(?:\s?(?:UTC|GMT)?(?<offset>[-+](?:0\d|1[0-4])(?::?[0-5]\d)?|(?<=UTC|GMT)[-+]\d)(?!\d)|\s?(?<zone>[A-Z]{1,4})\b)?/iu;
/** Abbreviations such as CST and IST stand for several zones, so a time keeps no offset from them. */
const ZONES: Record<string, string> = {
  Z: 'Z',
  UTC: 'Z',
  GMT: 'Z',
  CET: '+01:00',
  CEST: '+02:00',
  EST: '-05:00',
  EDT: '-04:00',
  PST: '-08:00',
  PDT: '-07:00',
  JST: '+09:00',
};
/** Years of two digits are read as POSIX reads them. */
const FIRST_SHORT_YEAR = 69;

const pad = (number: number | string): string => String(number).padStart(2, '0');

/** The part that a locale writes first. English with no region has none. */
const firstPartOf = perLocale((locale) =>
  locale === 'en'
    ? ''
    : (new Intl.DateTimeFormat(locale).formatToParts(0).find(({ type }) => type !== 'literal')?.type ?? ''),
);

/** The first whole date in a text, with its time and offset if it has them, as ISO 8601. Throws `AmbiguousDate`. */
export function parseDate(given: string, locale?: string): string | null {
  const text = withPlainDigits(given).replace(/\s+/g, ' ');
  const matches = FORMS.flatMap((form) => [...text.matchAll(form)]).sort((a, b) => a.index - b.index);
  for (const { 0: written, index, groups = {} } of matches) {
    const day = groups.first ? readNumeric(written, groups, locale) : readNamed(groups, locale);
    if (day) return day + readTime(text.slice(index + written.length));
  }
  return null;
}

function readNamed({ year = '', month, name = '', day }: Parts, locale?: string): string | undefined {
  return toIsoDay(year, month ?? findMonth(name, locale), day);
}

function readNumeric(written: string, { first = '', mark, second, year = '' }: Parts, locale?: string) {
  const order = locale ? firstPartOf(locale) : '';
  if (order === 'year' && year.length <= 2 && first.length === 2) return toIsoDay(first, second, year);
  if (year.length === 1) return undefined;
  // More likely a version, such as 1.2.10.
  if (mark === '.' && year.length === 2 && written.length < 8 && order !== 'day') return undefined;
  const [dayFirst, monthFirst] = [toIsoDay(year, second, first), toIsoDay(year, first, second)];
  if (!dayFirst || !monthFirst || dayFirst === monthFirst) return dayFirst ?? monthFirst;
  // No locale puts the month first with dots.
  if (order === 'day' || mark === '.') return dayFirst;
  if (order === 'month') return monthFirst;
  throw new AmbiguousDate(written);
}

function toIsoDay(year: string, month: string | number = 0, day: string | number = 0): string | undefined {
  const century = year.length > 2 ? '' : Number(year) < FIRST_SHORT_YEAR ? '20' : '19';
  const iso = `${century}${year}-${pad(month)}-${pad(day)}`;
  return new Date(iso).getUTCDate() === Number(day) ? iso : undefined;
}

function readTime(rest: string): string {
  const parts: Parts = TIME.exec(rest)?.groups ?? {};
  const { half = '', minute = '00', second = '00', fraction = '', meridiem = '', offset, zone = '' } = parts;
  const isAfternoon = /p|[後下후]/i.test(meridiem + half);
  const hour = meridiem || half ? (Number(parts.hour) % 12) + (isAfternoon ? 12 : 0) : Number(parts.hour);
  if (!(hour < 24 && Number(minute) < 60 && Number(second) < 60)) return '';
  // In "10:00-12:00", the second time ends a range.
  const isRange = offset?.startsWith('-') && offset.includes(':') && !parts.second && !/^T|UTC|GMT/.test(rest);
  const [, sign, hours = '', minutes = '00'] = (!isRange && /(.)(\d\d?):?(\d\d)?/.exec(offset ?? '')) || [];
  // As in a Date, and in the columns that hold one.
  const milliseconds = fraction ? fraction.padEnd(4, '0').slice(0, 4) : '';
  return `T${pad(hour)}:${minute}:${second}${milliseconds}${sign ? `${sign}${pad(hours)}:${minutes}` : (ZONES[zone] ?? '')}`;
}
