import { parseDate } from '../../html/fields/date.js';
import type { FieldRule } from '../../html/fields/field.js';
import { CODE_NAME } from '../learn-fields.js';

const AMOUNT = String.raw`\d+(?:[.,' ]\d+)*`;
const SIGN = String.raw`(?:[A-Z]{0,2}\p{Sc}|EUR|USD|GBP|CHF|kr\.?|zł|Kč)`;
const PRICE = new RegExp(`^(?:${SIGN} ?${AMOUNT}|${AMOUNT} ?${SIGN})$`, 'u');
const COUNT = /^(0|[1-9]\d{0,6}|[1-9]\d{0,2}(,\d{3})+)(\.\d\d?)?$/;
/** Only forms that can't be read in two ways, and with nothing else in the text. */
const DATE = /^(\d{4}-\d\d-\d\d(T\S+)?|\d\d?\.? \p{L}+\.?,? \d{4}|\p{L}+\.? \d\d?(st|nd|rd|th)?,? \d{4})$/u;

export const arePrices = (texts: string[]): boolean => texts.every((text) => PRICE.test(text));

/** The type that all of a field's texts have, if reading them so loses nothing. */
export function findType(name: string, texts: string[]): FieldRule['as'] {
  if (name === 'title') return undefined;
  const isCode = CODE_NAME.test(name.replace(/([a-z])([A-Z])/g, '$1 $2'));
  if (arePrices(texts) || (!isCode && texts.every((text) => COUNT.test(text)))) return 'number';
  return texts.every((text) => DATE.test(text) && parseDate(text)) ? 'date' : undefined;
}
