import { type Element, isTag } from 'domhandler';
import { DomUtils } from 'htmlparser2';
import { imageSource } from '../../html/content/image-source.js';
import { readableText } from '../../html/content/text.js';
import { AmbiguousDate } from '../../html/fields/date.js';
import type { Field, FieldPage, FieldRule } from '../../html/fields/field.js';
import { findNodes, readField } from '../../html/fields/read.js';
import { selectIn } from '../../html/fields/search.js';
import { findUrl } from '../../html/fields/url.js';
import { splitWords } from '../hooks.js';
import { learnField, learnFields } from '../learn-fields.js';
import { learnSelector } from '../learn-selector.js';
import { listAncestors } from '../page-index.js';
import { readDeclared } from './declared.js';
import { findLabels } from './labels.js';
import { isUsualName, nameElement, toCamelCase, toPlural } from './names.js';
import { arePrices, findType } from './reading.js';
import { findSlots, type Slot } from './slots.js';

const MAX_PAGES = 8;
const MAX_ROWS = 24;
const MAX_FIELDS = 20;
/** With more than this, a spare field is clutter. */
const ENOUGH_FIELDS = 6;
const MAX_LABELLED = 10;
const MAX_SLOTS = 40;

interface Proposal {
  name: string;
  rule: FieldRule;
}

/** The fields that a person would likely want from pages of one kind: what they declare, label or vary in. */
export function proposeFields(given: FieldPage[]): Record<string, Field> {
  const pages = given.slice(0, MAX_PAGES);
  const fields = new Chosen(pages);
  const shown = proposeShown(pages);
  const declared = proposeDeclared(pages);
  // What a page declares as its title often has the site's name too.
  fields.add([...shown.named.filter(({ name }) => name === 'title').slice(0, 1), ...declared, ...shown.named]);
  fields.add(shown.spare, ENOUGH_FIELDS);
  return fields.toFields();
}

/** The same for the rows that `within` selects. A row's own link is its `url`. */
export function proposeRowFields(pages: FieldPage[], within: string): Record<string, Field> {
  const all = pages.flatMap(({ root, url, locale }) =>
    selectIn(within, root).map((row) => ({ root: row, url, locale })),
  );
  const rows = all.filter((_, at) => at % Math.ceil(all.length / MAX_ROWS) === 0);
  const fields = new Chosen(rows);
  const { named, spare } = proposeShown(rows);
  fields.add([...named, ...proposeLink(rows)]);
  fields.add(spare, ENOUGH_FIELDS);
  if (!fields.size) fields.add([{ name: 'text', rule: {} }]);
  return fields.toFields();
}

/** Takes the proposals that read something new, and gives each a name of its own. */
class Chosen {
  readonly #rules = new Map<string, FieldRule>();
  readonly #seen = new Set<string>();

  constructor(private readonly pages: FieldPage[]) {}

  get size(): number {
    return this.#rules.size;
  }

  add(proposals: Proposal[], most = MAX_FIELDS): void {
    for (const { name, rule } of proposals) {
      const values = this.size < most ? this.#read(rule) : [];
      const key = values.join('\n');
      if (!values.some(Boolean) || this.#seen.has(key)) continue;
      // A second title or image is the same one, as a tab or a preview has it.
      if (this.#rules.has(name) && /^(title|image)$/.test(name)) continue;
      this.#seen.add(key);
      let free = name;
      for (let count = 2; this.#rules.has(free); count++) free = `${name}${count}`;
      this.#rules.set(free, rule);
    }
  }

  toFields(): Record<string, Field> {
    const entries = [...this.#rules].sort(([one], [other]) => Number(other === 'title') - Number(one === 'title'));
    return Object.fromEntries(
      entries.map(([name, rule]) => [name, rule.css && Object.keys(rule).length === 1 ? rule.css : rule]),
    );
  }

  #read(rule: FieldRule): string[] {
    try {
      return this.pages.map((page) => `${readField(page, rule) ?? ''}`);
    } catch (error) {
      if (error instanceof AmbiguousDate) return [];
      throw error;
    }
  }
}

const toRule = (field: Field): FieldRule => (typeof field === 'string' ? { css: field } : field);

const readTexts = (page: FieldPage, rule: FieldRule): string[] => [readField(page, rule) ?? []].flat().map(String);

const varies = (values: string[]): boolean => values.length < 2 || new Set(values).size > 1;

function typed(pages: FieldPage[], name: string, rule: FieldRule): Proposal {
  const texts = pages.flatMap((page) => readTexts(page, rule));
  const as = rule.as ?? findType(name, texts);
  return { name, rule: as ? { ...rule, as } : rule };
}

/** The declared values that the pages also have in their elements. */
function proposeDeclared(pages: FieldPage[]): Proposal[] {
  const examples = pages.map((page) => ({ page, rows: [readDeclared(page)] }));
  const { fields, support } = learnFields(examples.slice(0, 3), pages.slice(3));
  return Object.entries(fields).flatMap(([name, field]) => {
    const rule = toRule(field);
    const { right = 0, of = 0 } = support[name] ?? {};
    const values = examples.map(({ rows }) => `${rows[0]?.[name]}`);
    // A value that is cut out of other text, or is always the same, may be there by chance.
    const isSure = right === of && (varies(values) ? !rule.match || !!rule.after : /^(price|currency)$/.test(name));
    return isSure ? typed(pages, name, rule) : [];
  });
}

/** `spare` are those with no name of their own, or with a selector that a small change would break. */
function proposeShown(pages: FieldPage[]): { named: Proposal[]; spare: Proposal[] } {
  const roots = pages.map(({ root }) => root);
  const labels = findLabels(roots);
  const labelled = labels.flatMap(({ label }) => proposeLabelled(pages, label));
  const taken = new Set(
    labels.flatMap(({ found }) => found.flatMap(({ label, values }) => [label, ...values.flatMap(listParts)])),
  );
  const [named, spare]: [Proposal[], Proposal[]] = [[], []];
  const slots = findSlots(roots, taken).map((slot) => ({ ...slot, name: nameSlot(slot, pages) }));
  for (const slot of slots.filter(isFilledIn).slice(0, MAX_SLOTS)) {
    const rule = slot.kind === 'image' ? learnAddress(pages, slot.layers) : learnText(pages, slot);
    if (!rule) continue;
    const { name } = slot;
    const isFirm = (rule.css?.split(/:nth|:first|:last|:not/).length ?? 0) < 3 || name === 'title';
    const isNamed = name && isFirm && !named.some((other) => other.name === name);
    (isNamed ? named : spare).push(typed(pages, name ?? (slot.isList ? 'list' : 'text'), rule));
  }
  const main = named.filter(({ name }) => /^(title|image|price)$/.test(name));
  // A label is the better name for a value, but a page may have dozens.
  return { named: [...main, ...labelled.slice(0, MAX_LABELLED), ...named, ...labelled.slice(MAX_LABELLED)], spare };
}

function proposeLabelled(pages: FieldPage[], label: string): Proposal[] {
  const each = { after: label, all: true };
  const entries = pages.map((page) => findNodes(page, each, page.root).filter(isTag));
  const counts = new Set(entries.map(({ length }) => length).filter(Boolean));
  const isList = entries.some(
    ([first, second]) =>
      second && second.parent === first?.parent && (counts.size > 1 || /^(a|li|dd)$/.test(second.name)),
  );
  const rule = isList ? each : { after: label };
  const texts = pages.map((page) => readTexts(page, rule).join()).filter(Boolean);
  // "In stock" may differ on the next page. A menu or a hint that is the same on these will not.
  const isPlain = !isList && texts.every(({ length }) => length < 30) && !entries.flat().some((one) => findUrl(one));
  const name = toCamelCase(splitWords(label.replace(/['.]/g, '')));
  return varies(texts) || isPlain ? [typed(pages, name, rule)] : [];
}

/** A value that has no element of its own is given one, which is not in the page. */
const listParts = (value: Element): Element[] => [value, ...value.children.filter(isTag)];

function isFilledIn({ kind, layers, name }: Slot & { name?: string }): boolean {
  const contentOf = (element: Element): string =>
    kind === 'image' ? (imageSource(element) ?? '') : readableText(element);
  const values = layers.map((layer) => layer.map(contentOf).join('\n').trim()).filter(Boolean);
  if (values.length < Math.min(2, layers.length) || values.length * 4 < layers.length) return false;
  // A few pages may well share their author or their price.
  return varies(values) || isUsualName(name);
}

function learnText(pages: FieldPage[], { layers, isList }: Slot): FieldRule | undefined {
  const examples = pages.map((page, at) => ({ page, elements: layers[at] ?? [] }));
  const field = learnField(examples, [], { all: isList });
  if (!field) return undefined;
  const rule = toRule(field);
  const isRight = examples.every(
    ({ page, elements }) => readTexts(page, rule).join() === elements.map(readableText).filter(Boolean).join(),
  );
  const isStamp = layers.flat().every(({ attribs }) => /^\d{4}-\d\d-\d\d/.test(attribs.datetime ?? ''));
  return isRight ? { ...rule, ...(isStamp && { as: 'date' }) } : undefined;
}

function learnAddress(pages: FieldPage[], layers: Element[][]): FieldRule | undefined {
  const marked = pages.map((page, at) => ({ page, elements: layers[at] ?? [] }));
  const css = learnSelector(marked);
  const isRight = css && marked.every(({ page, elements }) => selectIn(css, page.root)[0] === elements[0]);
  return isRight ? { css, as: 'url' } : undefined;
}

/** The link in a row's heading, or else its first. */
function proposeLink(rows: FieldPage[]): Proposal[] {
  const layers = rows.map(({ root }) => {
    const links = DomUtils.findAll(({ name, attribs }) => name === 'a' && !!attribs.href, [root]);
    const headed = links.filter((link) => [link, ...listAncestors(link, root)].some(isHeading));
    return (headed.length ? headed : links).slice(0, 1);
  });
  const addresses = layers.flat().map(({ attribs }) => attribs.href);
  if (new Set(addresses).size < rows.length * 0.9) return [];
  const rule = layers.every(([link], at) => link === rows[at]?.root)
    ? { as: 'url' as const }
    : learnAddress(rows, layers);
  return rule ? [{ name: 'url', rule }] : [];
}

const isHeading = ({ name }: Element): boolean => /^h\d$/.test(name);

function nameSlot({ kind, isList, layers }: Slot, pages: FieldPage[]): string | undefined {
  const fullest = layers.reduce((most, layer) => (layer.length > most.length ? layer : most));
  const [element] = fullest;
  const root = pages[layers.indexOf(fullest)]?.root;
  if (!element || !root) return undefined;
  if (kind === 'image') return 'image';
  const texts = layers.flat().map(readableText).filter(Boolean);
  const line = [element, ...listAncestors(element, root)];
  const heading = line.slice(0, 3).find(isHeading);
  const isTop = isTag(root) || !pages.some((page) => varies(pages.map(readHeadline)) && readHeadline(page));
  if (!isList && !arePrices(texts) && heading && (heading.name === 'h1' || isTop)) return 'title';
  const name = nameElement(element, fullest.length);
  if (isList) return name && toPlural(name);
  if (arePrices(texts)) return name ?? (line.some((each) => /^(del|s)$/.test(each.name)) ? 'oldPrice' : 'price');
  if (name) return name;
  if (element.attribs.datetime || findType('', texts) === 'date') return 'date';
  return kind === 'prose' ? 'content' : texts.some(({ length }) => length > 100) ? 'description' : undefined;
}

const readHeadline = (page: FieldPage): string => readTexts(page, { css: 'h1' }).join();
