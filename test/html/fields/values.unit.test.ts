import { expect, test } from 'vitest';
import { parseCurrency } from '../../../src/html/fields/currency.js';
import { parseDate } from '../../../src/html/fields/date.js';
import { parseNumber } from '../../../src/html/fields/number.js';

const LOCALES = [
  'en-US',
  'en-GB',
  'en-IN',
  'de',
  'de-CH',
  'fr',
  'es',
  'pt-BR',
  'pl',
  'ru',
  'sv',
  'hu',
  'ja',
  'ko',
  'ar-EG',
];

test.each<[string, number | null, string?]>([
  ['1.234,50 €', 1234.5, 'en'],
  ['$1,234.50', 1234.5, 'de'],
  ['1.234', 1234, 'de'],
  ['1.234', 1.234, 'en'],
  ['1,799 €', 1.799, 'de'],
  ['1.299 €', 1299],
  ['Rp 120.000', 120_000, 'en'],
  ['0,125', 0.125],
  ['$.99', 0.99],
  ['Rs. 450', 450],
  ['49,- €', 49],
  ['12, 50 €', 12.5],
  ['2 for $7', 7],
  ['4 out of 5', 4],
  ['4.5 out of 5', 4.5],
  ['-20% $8', 8],
  ['-$5', -5],
  ['SKU-12', 12],
  ['10-20', 10],
  ['1.2k stars', 1200],
  ['$1.1 million', 1_100_000],
  ['1 1/2 cups', 1.5],
  ['2¼', 2.25, 'de'],
  ['add ½ tsp', 0.5],
  ['4/5', 4],
  ['5m', 5],
  ['3 kg', 3],
  ['1.2.3', null],
  ['12345678901234567890', null],
  ['Sold out', null],
  ['', null],
])('the number in "%s" is %s', (text, value, locale) => expect(parseNumber(text, locale)).toBe(value));

test.each(LOCALES)('what Intl writes in %s is read back', (locale) => {
  for (const value of [0, 7, -12.5, 1234, 98_765.43, 1_234_567.8]) {
    expect(parseNumber(value.toLocaleString(locale), locale)).toBe(value);
    const price = Math.abs(value).toLocaleString(locale, { style: 'currency', currency: 'EUR' });
    expect([parseNumber(price, locale), parseCurrency(price, locale)]).toEqual([Math.abs(value), 'EUR']);
  }
  for (const dateStyle of ['short', 'medium', 'long', 'full'] as const) {
    const format = new Intl.DateTimeFormat(locale, { dateStyle, timeZone: 'UTC' });
    for (let month = 0; month < 12; month++) {
      const day = new Date(Date.UTC(2024, month, 3));
      expect(parseDate(format.format(day), locale), format.format(day)).toBe(day.toJSON().slice(0, 10));
    }
  }
});

test.each<[string, string | null, string?]>([
  ['Posted on March 4th, 2024 by Ann', '2024-03-04'],
  ['4. März 2024, 14:05 Uhr', '2024-03-04T14:05:00'],
  ['Mar 4, 2024 at 12:30 am UTC', '2024-03-04T00:30:00Z'],
  ['Mon, 04 Mar 2024 09:00:00 +0530', '2024-03-04T09:00:00+05:30'],
  ['2024-03-04T09:00:00.250-08:00', '2024-03-04T09:00:00.250-08:00'],
  ['2024-03-04T09:00Z', '2024-03-04T09:00:00Z'],
  ['4 Sept 2024 10:00-12:00', '2024-09-04T10:00:00'],
  ['2024-03-04T09:00:00.123456Z', '2024-03-04T09:00:00.123Z'],
  ['5–7 March 2024', '2024-03-05'],
  ['March 5-7, 2024', '2024-03-05'],
  ['04-Mar-99', '1999-03-04'],
  ['25/03/2024', '2024-03-25', 'en-US'],
  ['03.04.2024', '2024-04-03'],
  ['30 February 2024', null],
  ['March 2024', null],
  ['version 1.2.10', null],
  ['3 days ago', null],
])('the date in "%s" is %s', (text, value, locale) => expect(parseDate(text, locale)).toBe(value));

test.each([undefined, 'en'])('a date that may be two days is an error in the locale %s', (locale) => {
  expect(() => parseDate('03/04/2024', locale)).toThrow(/"03\/04\/2024".*set the spider's locale/);
});

test.each<[string, string | null, string?]>([
  ['$5', 'USD'],
  ['$5', 'CAD', 'en-CA'],
  ['$5.00 AUD', 'AUD'],
  ['R$ 5', 'BRL'],
  ['5 zł', 'PLN'],
  ['5 kr', 'SEK', 'sv'],
  ['5 kr', null],
  ['GBP', 'GBP'],
  ['ALL SIZES £5', 'GBP'],
  ['5', null],
])('the currency in "%s" is %s', (text, code, locale) => expect(parseCurrency(text, locale)).toBe(code));
