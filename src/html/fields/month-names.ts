import { perLocale } from './locale.js';

/** Tried when a month is neither in the page's language nor in English. */
const COMMON_LANGUAGES = 'de fr es pt it nl pl ru uk tr sv da nb fi cs ro hu el id'.split(' ');

const fold = (word: string): string =>
  word
    .normalize('NFD')
    .replace(/[\p{M}.]/gu, '')
    .toLowerCase();

const monthsOf = perLocale((locale) => {
  const months = new Map<string, number>();
  for (const month of ['long', 'short'] as const) {
    // Many languages inflect a month that has a day.
    for (const day of [undefined, 'numeric'] as const) {
      const format = new Intl.DateTimeFormat(locale, { month, day, calendar: 'gregory', timeZone: 'UTC' });
      for (let index = 0; index < 12; index++) {
        const name = format.formatToParts(Date.UTC(2001, index, 15)).find(({ type }) => type === 'month')?.value;
        months.set(fold(name?.match(/[\p{L}\p{M}]+/gu)?.at(-1) ?? ''), index + 1);
      }
    }
  }
  return months;
});

/** The month, from 1, that a word names. */
export function findMonth(word: string, locale?: string): number | undefined {
  const name = fold(word);
  const own = (locale && monthsOf(locale).get(name)) || monthsOf('en').get(name === 'sept' ? 'sep' : name);
  // Short words of other languages, such as "out", "set" and "ago", are words of English too.
  if (own || name.length < 4) return own;
  for (const language of COMMON_LANGUAGES) {
    const month = monthsOf(language).get(name);
    if (month) return month;
  }
  return undefined;
}
