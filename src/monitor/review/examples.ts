import type { CheerioAPI } from 'cheerio';
import { type AnyNode, isTag } from 'domhandler';
import type { PageResult } from '../../engine/page/handled-page.js';
import { unpackRequest } from '../../engine/stored-request.js';
import type { Metric } from '../../engine/tally.js';
import { isPage } from '../../frontier/queue-names.js';
import type { FieldPage } from '../../html/fields/field.js';
import { learnSelectorOfFirst } from '../../learn/learn-selector.js';
import { findWholeValue, listReadings, type Place } from '../../learn/occurrences.js';
import { indexPage } from '../../learn/page-index.js';
import { toKey } from '../../learn/values.js';
import { pageDom, type Search } from '../../spider/page-dom.js';
import type { TaskKv } from '../../store/task-kv.js';
import { largeIntegersAsText } from '../../util/large-integers.js';
import { redacted } from '../../util/redaction.js';
import { describePlace, describeSpot, listOutline, type Spot } from './places.js';
import { isEmpty, isLost, isNumeric, listFields, toShape } from './values.js';

/** Few are new in each run, so that a route whose pages fall due on different days has examples from each. */
const NEW_PER_RUN = 4;
const KEPT_PER_ROUTE = 40;
const MAX_VALUES = 30;
const MAX_PLACES = 5;
const MAX_OUTLINE = 40;
/** Longer values are not looked for. */
const MAX_VALUE_LENGTH = 300;
const VALUE_ATTRIBUTE = /^(href|src|content|value|datetime|title|alt|data-.*)$/;
const STRUCK = /^(del|s|strike)$/;

/** Stands for the type where an example holds a link. The field is then the route that it leads to. */
export const LINK_TYPE = '(link)';

/** One value that a page gave. This is a stored format: only add to it. */
export interface ExampleValue {
  type: string;
  field: string;
  value: string | number;
  /** The handler's selector that found it, and the whole text of that element. */
  source?: string;
  text?: string;
  /** Where that selector's first match was. */
  spot?: Spot;
  /** Where else the page had it. */
  places?: string[];
}

/** What one page gave: the fields of its first item of each type, and its first link to each route. */
export interface Example {
  run: number;
  values: ExampleValue[];
  /** The start of the page's outline. */
  outline?: string[];
}

/** The examples of a route that earlier runs kept, and those that this run has taken. Each is by its page's id. */
export type Examples = Record<'kept' | 'taken', Map<string, Example>>;

type Page = FieldPage & { $: CheerioAPI };

type Count = [Metric, ...string[]];

// These names are stored.
const keptIn = (route: string): string => `samples:${route}`;
const takenIn = (route: string): string => `new-samples:${route}`;

export async function readExamples(kv: TaskKv, route: string): Promise<Examples> {
  const [kept, taken] = await Promise.all([read(kv, keptIn(route)), read(kv, takenIn(route))]);
  return { kept, taken };
}

/** Ends a run's collecting. Only the examples of a `sound` route take the place of earlier ones. */
export async function keepExamples(kv: TaskKv, route: string, sound: boolean): Promise<void> {
  const { kept, taken } = await readExamples(kv, route);
  if (!taken.size) return;
  if (sound) {
    const fresh = [...taken].filter(([id]) => !kept.has(id)).slice(0, NEW_PER_RUN);
    const renewed = [...kept].map(([id, example]): [string, Example] => [id, taken.get(id) ?? example]);
    const all = [...renewed, ...fresh].sort(([, a], [, b]) => b.run - a.run);
    const rows = all.map(([id, example], place) => [id, place < KEPT_PER_ROUTE ? JSON.stringify(example) : null]);
    await kv.set(keptIn(route), Object.fromEntries(rows));
  }
  await kv.set(takenIn(route), Object.fromEntries([...taken.keys()].map((id) => [id, null])));
}

async function read(kv: TaskKv, namespace: string): Promise<Map<string, Example>> {
  return new Map(Object.entries(await kv.all(namespace)).map(([id, json]) => [id, JSON.parse(json)]));
}

/** Takes a few examples of one route in one run, and compares the pages that have an earlier one with it. */
export class ExampleCollector {
  #wanted = NEW_PER_RUN;

  constructor(
    private readonly kv: TaskKv,
    private readonly route: string,
    private readonly run: number,
    private readonly kept: Map<string, Example>,
  ) {}

  mayWant(pageId: string): boolean {
    return this.#wanted > 0 || this.kept.has(pageId);
  }

  /** Returns what to count for the page. */
  async compare(pageId: string, result: PageResult): Promise<Count[]> {
    const earlier = this.kept.get(pageId);
    const reference = earlier ?? this.kept.values().next().value;
    const values = pickValues(result);
    if (!reference && !values.length) return [];
    if (!earlier) this.#wanted--;
    const { response, searches: all = [] } = result.handled ?? {};
    // The searches that follow must not count as the handler's.
    const searches = [...all];
    const page = response && searches.length ? toPage(pageDom(response).$, response.url) : undefined;
    const counts = (earlier?.values ?? []).flatMap((before): Count[] => {
      const { type, field } = before;
      const now = values.find((value) => value.type === type && value.field === field);
      const isGone = type === LINK_TYPE ? !now : isLost(before.value, now?.value);
      const found = isGone && page ? findMoved(before, page, searches) : undefined;
      const selector = page && found && learnSelectorOfFirst(page, found.element);
      const moved: Count[] = selector ? [['moved', type, field, selector, found.attribute ?? '']] : [];
      return [['sampled', type, field], ...moved];
    });
    if (page && reference && onlyLacks(page, reference, !!earlier)) counts.push(['lacking']);
    const example: Example = {
      run: this.run,
      values: page ? values.map((value) => located(value, page, searches)) : values,
      outline: page && listOutline(page.$, new Set(searches.map(({ found }) => found[0]))).slice(0, MAX_OUTLINE),
    };
    all.length = searches.length;
    if (values.length) await this.kv.set(takenIn(this.route), { [pageId]: JSON.stringify(example) });
    return counts;
  }
}

function pickValues({ items = [], entries = [] }: PageResult): ExampleValue[] {
  const firstItems = new Map(items.toReversed().map(({ type, json }) => [type, json]));
  const firstLinks = new Map(entries.toReversed().flatMap((entry) => (isPage(entry) ? [[entry.queue, entry]] : [])));
  const links = [...firstLinks].map(([field, { data }]) => ({
    type: LINK_TYPE,
    field,
    value: unpackRequest(data).url,
  }));
  const fields = [...firstItems].flatMap(([type, json]) =>
    listFields(JSON.parse(largeIntegersAsText(json))).flatMap(([field, given]) => {
      const value: unknown = Array.isArray(given) ? given[0] : given;
      const isShort = typeof value === 'number' || (typeof value === 'string' && value.length <= MAX_VALUE_LENGTH);
      return isShort && !isEmpty(value) ? { type, field, value } : [];
    }),
  );
  return [...links, ...fields].slice(0, MAX_VALUES);
}

const toPage = ($: CheerioAPI, url: string): Page => ({ $, url, root: $.root()[0] as Page['root'] });

/** Where a page has a value, or the whole text that it was once taken from. */
function findPlaces(page: Page, { value, text = value.toString() }: Pick<ExampleValue, 'value' | 'text'>): Place[] {
  const ofText = text === `${value}` ? [] : findWholeValue(page, text).filter(({ attribute }) => !attribute);
  const ofValue = findWholeValue(page, value).filter(({ attribute }) => !attribute || VALUE_ATTRIBUTE.test(attribute));
  return [...ofText, ...ofValue];
}

/** A node's text, if it is short and has the value in it. */
function readTextWith(page: Page, node: AnyNode, value: string | number): string | undefined {
  const index = indexPage(page);
  if (!isTag(node) || index.size(node) > MAX_VALUE_LENGTH) return undefined;
  const text = index.text(node);
  const hasValue =
    typeof value === 'number'
      ? listReadings(page, index, node, value, { whole: true }).some(({ reading }) => !reading.attr)
      : toKey(text).includes(toKey(value));
  return hasValue && redacted(text) === text ? text : undefined;
}

function hasShape(page: Page, shape: string): boolean {
  const index = indexPage(page);
  return index.elements.some(
    (element) => index.size(element) <= MAX_VALUE_LENGTH && toShape(index.text(element)) === shape,
  );
}

/** Adds where on the page a value came from, and where else it is. */
function located(given: ExampleValue, page: Page, searches: Search[]): ExampleValue {
  const { value } = given;
  const occurrences = findPlaces(page, { value });
  const elements = new Set<unknown>(occurrences.map(({ element }) => element));
  const read = searches.flatMap(({ selector, found }) =>
    [found[0], found[1], found[found.length - 1]].map((node) => ({ selector, node })),
  );
  const sources = read.flatMap(({ selector, node }) => {
    const text = node && readTextWith(page, node, value);
    return node && (text || elements.has(node)) ? { selector, node, text } : [];
  });
  const [source] = sources.sort((a, b) => (a.text?.length ?? 0) - (b.text?.length ?? 0));
  const others = occurrences.filter(({ element }) => element !== source?.node && element.parent !== source?.node);
  const places = [...new Set(others.map(describePlace))].slice(0, MAX_PLACES);
  const first = read.find(({ selector, node }) => node && selector === source?.selector)?.node;
  return { ...given, source: source?.selector, text: source?.text, spot: first && describeSpot(first), places };
}

/** Whether a page is like an example, but for values that it has nowhere and in no form, as when a product sells out. */
function onlyLacks(page: Page, example: Example, isSamePage: boolean): boolean {
  const read = example.values.filter(({ type, source }) => type !== LINK_TYPE && source);
  const missing = read.filter(({ source = '' }) => !page.$(source).length);
  const isNowhere = ({ value, text = `${value}` }: ExampleValue): boolean =>
    isNumeric(text)
      ? !hasShape(page, toShape(text)) && !findPlaces(page, { value }).length
      : isSamePage && !findPlaces(page, { value }).length;
  const isAsBefore = (value: ExampleValue): boolean =>
    !missing.includes(value) && (!isSamePage || findPlaces(page, value).length > 0);
  return missing.length > 0 && missing.every(isNowhere) && read.some(isAsBefore);
}

function findMoved(before: ExampleValue, page: Page, searches: Search[]): Place | undefined {
  // A sale strikes the old price out.
  const occurrences = findPlaces(page, before).filter(({ element }) => !STRUCK.test(element.name));
  const isReadAsBefore = searches.some(
    ({ selector, found }) =>
      selector === before.source && found.length === 1 && occurrences.some(({ element }) => element === found[0]),
  );
  return isReadAsBefore
    ? undefined
    : occurrences.find((occurrence) => !before.places?.includes(describePlace(occurrence)));
}
