import { type AnyNode, type Element, isTag } from 'domhandler';
import { DomUtils } from 'htmlparser2';
import { FailRequest } from '../../util/errors.js';
import { readableText } from '../content/text.js';
import { parseCurrency } from './currency.js';
import { parseDate } from './date.js';
import type { Extracted, Field, FieldPage, FieldRule, Fields, FieldValue, Value } from './field.js';
import { findLabelled } from './label.js';
import { findLang } from './locale.js';
import { parseNumber } from './number.js';
import { readNumberText } from './price-markup.js';
import { selectIn } from './search.js';
import { findUrl, resolveUrl } from './url.js';

const NO_LIMIT = Number.POSITIVE_INFINITY;
/** The attribute that is an element's value, since it has no text. */
const VALUE_ATTRIBUTES: Record<string, string> = { meta: 'content', input: 'value' };

/** Reads each field in `within`, which is the whole page unless given. Throws if one that is required has no value. */
export function readFields<const Given extends Fields>(
  page: FieldPage,
  fields: Given,
  within: AnyNode = page.root,
): Extracted<Given> {
  const item: Record<string, unknown> = {};
  for (const [name, field] of Object.entries(fields)) {
    const value = readField(page, field, within);
    if (typeof field !== 'string' && field.required && (Array.isArray(value) ? !value.length : value === null))
      throw new FailRequest(`the required field "${name}" has no value; see the page with crawl-cluster inspect`);
    item[name] = value;
  }
  return item as Extracted<Given>;
}

/** The value of the first element that a field finds, or with `match` of the first that fits. */
export function readField(page: FieldPage, field: Field, within: AnyNode = page.root): FieldValue<Field> {
  const rule: FieldRule = typeof field === 'string' ? { css: field } : field;
  const values: Value[] = [];
  for (const node of findNodes(page, rule, within)) {
    for (const value of readValues(page, rule, node)) {
      if (!rule.all && (value !== null || !rule.match)) return value;
      if (value !== null) values.push(value);
    }
  }
  return rule.all ? (values as string[] | number[]) : null;
}

/** What a field's values are read from. */
export function findNodes(page: FieldPage, { css, after, all, match }: FieldRule, within: AnyNode): AnyNode[] {
  const select = page.select ?? selectIn;
  if (after === undefined) return css === undefined ? [within] : select(css, within, all || match ? NO_LIMIT : 1);
  const labelled = (page.findLabelled ?? findLabelled)(after, within);
  if (css === undefined && !all && !match) return labelled[0]?.values ?? [];
  const values = labelled.flatMap((found) => found.values);
  if (css === undefined) return all ? values.flatMap(listItems) : values;
  // The selector names a part of the value, or else the part of the page that has the label.
  const named = new Set<AnyNode>(select(css, within, NO_LIMIT));
  const parts = DomUtils.findAll((element) => named.has(element), values);
  if (parts.length) return parts;
  return labelled.flatMap((found) => (isInside(found.label, named) ? found.values : []));
}

function isInside(node: AnyNode | null, holders: Set<AnyNode>): boolean {
  return !!node && (holders.has(node) || isInside(node.parent, holders));
}

/** The entries of a value that is a list, or a row of links or tags. */
function listItems(value: Element): Element[] {
  const children = value.children.filter(isTag).filter(({ name }) => name !== 'br');
  const [first] = children;
  const hasWords = value.children.some((child) => child.type === 'text' && /[\p{L}\d]/u.test(child.data));
  if (!first || hasWords || children.some(({ name }) => name !== first.name)) return [value];
  return children.length === 1 ? listItems(first) : children;
}

function readValues(page: FieldPage, rule: FieldRule, node: AnyNode): (Value | null)[] {
  const { as, all, match } = rule;
  const attr = rule.attr ?? (isTag(node) ? findValueAttribute(node, rule) : undefined);
  const whole = attr === undefined ? readContent(node, rule) : readAttribute(node, attr);
  const texts = match && whole ? keepMatches(whole, match, all) : [whole];
  return texts.map((text) => toValue(page, node, text?.trim(), { as, attr }));
}

function toValue(page: FieldPage, node: AnyNode, text: string | undefined, { as, attr }: FieldRule): Value | null {
  if (!text) return null;
  if (!as || as === 'html') return text;
  if (as === 'url') return resolveUrl(text, page.url);
  const locale = page.locale ?? findLang(node);
  if (as === 'date') return parseDate(text, locale);
  if (as === 'currency') return parseCurrency(text, locale);
  // These are written for programs, whatever the page's language.
  const isPlain = (attr === 'content' || attr === 'value') && /^-?\d+\.\d+$/.test(text);
  return isPlain ? Number(text) : parseNumber(text, locale);
}

function findValueAttribute({ name, attribs }: Element, { as, match }: FieldRule): string | undefined {
  if (as === 'html') return undefined;
  if (as && as !== 'url' && !match && attribs.content) return 'content';
  return Object.hasOwn(VALUE_ATTRIBUTES, name) ? VALUE_ATTRIBUTES[name] : undefined;
}

/** HTML's attribute names are in lower case once parsed, and XML's are not. */
function readAttribute(node: AnyNode, name: string): string | undefined {
  const value: unknown = isTag(node) && (node.attribs[name] ?? node.attribs[name.toLowerCase()]);
  return typeof value === 'string' ? value : undefined;
}

function readContent(node: AnyNode, { as, match }: FieldRule): string | undefined {
  if (as === 'html') return DomUtils.getInnerHTML(node, { encodeEntities: 'utf8' });
  if (as === 'url' && !match) return findUrl(node);
  if (as === 'number' && !match) return readNumberText(node);
  const stamps = as === 'date' && !match ? DomUtils.findOne(({ attribs }) => !!attribs.datetime, [node]) : null;
  const stamp = stamps?.attribs.datetime;
  return stamp && /^\d{4}-\d\d-\d\d/.test(stamp) ? stamp : readableText(node);
}

function keepMatches(text: string, pattern: RegExp, all?: boolean): (string | undefined)[] {
  // One with the flag g would go on from where it stopped on the last page.
  pattern.lastIndex = 0;
  const matches = all && pattern.global ? [...text.matchAll(pattern)] : [pattern.exec(text)];
  return matches.map((found) =>
    found?.length === 1 ? found[0] : found?.slice(1).find((group) => group !== undefined),
  );
}
