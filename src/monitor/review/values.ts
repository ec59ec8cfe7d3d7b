import type { Item } from '../../spider/context.js';

/** An item's fields, and then those of the objects in it, named as in "offer.price". */
export function listFields(item: Item): [name: string, value: unknown][] {
  const fields = Object.entries(item);
  for (const [name, value] of fields.slice()) {
    if (typeof value !== 'object' || value === null || Array.isArray(value)) continue;
    for (const [inner, member] of Object.entries(value)) fields.push([`${name}.${inner}`, member]);
  }
  return fields;
}

/** `false` and 0 are values. */
export function isEmpty(value: unknown): boolean {
  if (typeof value === 'string') return !value.trim();
  return value === undefined || value === null || (typeof value === 'object' && !Object.keys(value).length);
}

/** `Number('')` is 0, so 0 is what a lost number often becomes. A lost flag becomes `false` in the same way. */
export function isNumeric(value: unknown): boolean {
  return typeof value === 'string' ? /[1-9]/.test(value) : value === true || (typeof value === 'number' && value !== 0);
}

/** All that a daily crawl finds may rightly have one date. */
export function isDateLike(value: string | number): boolean {
  return /(?<![\d.,])((19|20)\d\d|1\d{9}|1\d{12})(?![\d.,]\d)|\d:\d\d|\d[/.]\d+[/.]\d|\bago\b|(to|yester)day/i.test(
    `${value}`,
  );
}

/** Whether a field no longer holds the same kind of thing. Another price or date is, and so is "Now $8" after "$10". */
export function isLost(before: string | number, now: unknown): boolean {
  if (now === before) return false;
  if (isEmpty(now) || !isNumeric(before) || !isNumeric(now)) return true;
  const [was, is] = [toShape(`${before}`), toShape(`${now}`)];
  return was !== is && (was === '9' || !is.includes(was));
}

/** Such as "a $9" for "Now only $1,299.50". */
export function toShape(text: string): string {
  return text.replace(/\p{L}+(?: \p{L}+)*/gu, 'a').replace(/\d[\d.,]*/g, '9');
}
