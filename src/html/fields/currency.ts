import { perLocale } from './locale.js';

/** What shops write, where `Intl` gives another sign or gives one sign to several currencies. */
const USUAL = `$ USD,US$ USD,£ GBP,¥ JPY,￥ JPY,円 JPY,元 CNY,RMB CNY,원 KRW,₩ KRW,C$ CAD,AU$ AUD,AU\u0020$ AUD,S$ SGD,
  Fr. CHF,руб RUB,грн UAH,лв BGN,lei RON,Lei RON,TL TRY,Rs INR,đ VND,zł PLN,Euro EUR,euro EUR,euros EUR`;

interface Signs {
  codes: Map<string, string>;
  pattern: RegExp;
}

function signOf(currency: string, locale: string, currencyDisplay: 'symbol' | 'narrowSymbol'): string {
  const parts = new Intl.NumberFormat(locale, { style: 'currency', currency, currencyDisplay }).formatToParts(1);
  return parts.find(({ type }) => type === 'currency')?.value ?? currency;
}

/** A sign that several currencies share, such as "kr", has no code unless the locale gives it one. */
const signsOf = perLocale((locale): Signs => {
  const currencies = Intl.supportedValuesOf('currency');
  const codes = new Map<string, string>();
  if (locale) {
    for (const [sign, code] of signsOf('').codes) codes.set(sign, code);
    for (const code of currencies) codes.set(signOf(code, locale, 'symbol').replace(/\.$/, ''), code);
  } else {
    for (const code of currencies) {
      const sign = signOf(code, 'en', 'narrowSymbol');
      codes.set(sign, codes.has(sign) ? '' : code);
    }
    for (const code of currencies) codes.set(code, code).set(signOf(code, 'en', 'symbol'), code);
    for (const [, sign = '', code = ''] of USUAL.matchAll(/\s*([^,]+) (\w{3})/g)) codes.set(sign, code);
  }
  return { codes, pattern: toPattern([...codes.keys()].sort((a, b) => b.length - a.length)) };
});

const anyOf = (signs: string[]): string => signs.join('|').replace(/[$.]/g, '\\$&');
const hasSymbol = (sign: string): boolean => /\p{Sc}/u.test(sign);

/**
 * Letters are a sign only beside a number or alone, or "ALL SIZES" would be in Albanian lek. The places are spelt once
 * for all signs, since a class such as `\p{L}` takes milliseconds to compile.
 */
function toPattern(signs: string[]): RegExp {
  const afterNumber = String.raw`(?<=[\d\p{Sc}][-–.]?\s?\1)(?:(?!\p{L})|(?<=[\p{Script=Han}\p{Script=Hangul}]))`;
  const beforeNumber = String.raw`(?<=(?<!\p{L})\1)(?=[.:]?\s?[\d\p{Sc}])`;
  const alone = String.raw`(?<=^\1)$`;
  const letters = anyOf(signs.filter((sign) => !hasSymbol(sign)));
  return new RegExp(`${anyOf(signs.filter(hasSymbol))}|(${letters})(?:${afterNumber}|${beforeNumber}|${alone})`, 'gu');
}

/** The ISO 4217 code of the first currency in a text. In "$5 CAD", the code goes before the sign. */
export function parseCurrency(text: string, locale = ''): string | null {
  const { codes, pattern } = signsOf(locale);
  const [first, second] = text.matchAll(pattern);
  if (!first) return null;
  const between = second && text.slice(first.index + first[0].length, second.index);
  const isExplained = second && /^[$¥£]$/.test(first[0]) && /^\s?[\d.,]*\s?$/.test(between ?? '');
  return codes.get(isExplained && /^[A-Z]{3}$/.test(second[0]) ? second[0] : first[0]) || null;
}
