import { type AnyNode, type Element, isTag } from 'domhandler';
import type { DonePage, Observer } from '../../engine/observers.js';
import type { PageResult } from '../../engine/page/handled-page.js';
import { readableText } from '../../html/content/text.js';
import type { Search } from '../../spider/page-dom.js';
import {
  clipText,
  flatten,
  type GoodPage,
  type ItemValues,
  keptIn,
  MAX_TEXT,
  type Match,
  type Read,
  readPages,
  takenIn,
} from '../../store/good-pages.js';
import type { TaskKv } from '../../store/task-kv.js';
import { largeIntegersAsText } from '../../util/large-integers.js';
import { getOrCreate } from '../../util/maps.js';
import { redacted, SECRET_INPUT } from '../../util/redaction.js';
import { listFields } from './values.js';

/** Of each route. Further pages are kept for what few pages have, such as a sale price. */
const PAGES = 12;
const MAX_PAGES = 24;
const PAGES_PER_SELECTOR = 4;
const MAX_SELECTORS = 60;
const MAX_MATCHES = 12;
const MAX_DEPTH = 3;
const MAX_ATTRIBUTES = 8;
const MAX_ITEM_VALUE = 2000;
/** These say how an element looks, or may hold a form's token. */
const NOT_KEPT = /^(class|style|srcset|sizes|nonce|on.*)$/;
const HOLDS_SECRET = new RegExp(`^hidden |${SECRET_INPUT}`, 'i');

/** Ends a run's collecting. Only the pages of a `sound` route take the place of earlier ones. */
export async function keepGoodPages(kv: TaskKv, route: string, sound: boolean): Promise<void> {
  const [kept, taken] = await Promise.all([readPages(kv, keptIn(route)), readPages(kv, takenIn(route))]);
  if (!taken.size) return;
  if (sound) {
    const all = new Map(kept);
    for (const [id, page] of taken) if (!hasLost(kept.get(id), page)) all.set(id, page);
    const inUse = new Set([...taken.values()].flatMap(({ reads }) => flatten(reads).map(({ selector }) => selector)));
    const choice = new PageChoice();
    const rows = [...all]
      .sort(([, a], [, b]) => b.run - a.run)
      .map(([id, page]) => {
        const isChosen = choice.take(listMatched(page).filter((selector) => inUse.has(selector)));
        return [id, isChosen ? JSON.stringify(page) : null];
      });
    await kv.set(keptIn(route), Object.fromEntries(rows));
  }
  await kv.set(takenIn(route), Object.fromEntries([...taken.keys()].map((id) => [id, null])));
}

const listMatched = ({ reads }: GoodPage): string[] =>
  flatten(reads).flatMap(({ selector, count }) => (count ? selector : []));

/** A small crawl can be too small for its review to tell a redesign from chance. */
function hasLost(before: GoodPage | undefined, now: GoodPage): boolean {
  const [had, has] = [new Set(before ? listMatched(before) : []), new Set(listMatched(now))];
  return flatten(now.reads).some(({ selector }) => had.has(selector) && !has.has(selector));
}

/** Takes the first pages, and then those on which a selector matches that few before did. */
class PageChoice {
  #taken = 0;
  readonly #pages = new Map<string, number>();

  get isFull(): boolean {
    return this.#taken >= MAX_PAGES;
  }

  isRare(selector: string): boolean {
    return (this.#pages.get(selector) ?? 0) < PAGES_PER_SELECTOR;
  }

  get wantsAny(): boolean {
    return this.#taken < PAGES;
  }

  take(matched: string[]): boolean {
    if (this.isFull || !(this.wantsAny || matched.some((selector) => this.isRare(selector)))) return false;
    for (const selector of new Set(matched)) this.#pages.set(selector, (this.#pages.get(selector) ?? 0) + 1);
    this.#taken++;
    return true;
  }
}

/** Notes what a few pages of each route gave. */
export class GoodPageCollector implements Observer {
  readonly advises = true;
  readonly #routes = new Map<string, { run: number; choice: PageChoice }>();

  constructor(private readonly kv: TaskKv) {}

  pageDone({ attempt, route, note, result, isAddition }: DonePage): Promise<void> | undefined {
    const { run, data } = attempt.lease;
    const searches = result.handled?.searches;
    // Only a GET is safe to send again.
    if (isAddition || !searches?.length || (attempt.stored.method ?? 'GET') !== 'GET') return undefined;
    if (this.#routes.get(route.name)?.run !== run) this.#routes.delete(route.name);
    const { choice } = getOrCreate(this.#routes, route.name, () => ({ run, choice: new PageChoice() }));
    const isNew = ({ matched, selector }: Search): boolean => matched && choice.isRare(selector);
    if (choice.isFull || !(choice.wantsAny || searches.some(isNew))) return undefined;
    choice.take(searches.flatMap(({ matched, selector }) => (matched ? selector : [])));
    const page: GoodPage = { run, request: data, reads: listReads(searches), items: listItemValues(result) };
    return this.kv.set(takenIn(route.name), { [note.id]: JSON.stringify(page) });
  }
}

function listReads(searches: Search[]): Read[] {
  const byScope = new Map<AnyNode | undefined, Map<string, Search>>();
  for (const search of searches) {
    const own = getOrCreate(
      byScope,
      search.within && isTag(search.within) ? search.within : undefined,
      () => new Map(),
    );
    // `extract` stops at the first match, where `$` finds all.
    if (search.found.length >= (own.get(search.selector)?.found.length ?? 0)) own.set(search.selector, search);
  }
  const readsIn = (scope: AnyNode | undefined, depth: number): Read[] =>
    [...(byScope.get(scope)?.values() ?? [])].slice(0, MAX_SELECTORS).map(({ selector, found }) => {
      const first: AnyNode[] = Array.prototype.slice.call(found, 0, MAX_MATCHES);
      const matches = first.filter(isTag).map((element) => ({
        ...describeElement(element),
        reads: byScope.has(element) && depth < MAX_DEPTH ? readsIn(element, depth + 1) : undefined,
      }));
      return { selector, count: found.length, matches };
    });
  return readsIn(undefined, 0);
}

function describeElement(element: Element): Match {
  const text = readableText(element);
  const isSecret = HOLDS_SECRET.test(`${element.attribs.type} ${element.attribs.name}`);
  const isKept = (name: string): boolean => !NOT_KEPT.test(name) && !(isSecret && /^(value|content)$/.test(name));
  const attributes = Object.entries(element.attribs)
    .filter(([name, value]) => value && value.length <= MAX_TEXT && isKept(name))
    .slice(0, MAX_ATTRIBUTES)
    .map(([name, value]) => [name, redacted(value)]);
  return { text: clipText(redacted(text)), length: text.length, attributes: Object.fromEntries(attributes) };
}

function listItemValues({ items = [] }: Pick<PageResult, 'items'>): ItemValues[] {
  return items.slice(0, MAX_MATCHES).map(({ json }) => toItemValues(JSON.parse(largeIntegersAsText(json))));
}

/** The fields that hold text, a number or a list of those. */
function toItemValues(item: Record<string, unknown>): ItemValues {
  const isValue = (value: unknown): boolean => typeof value === 'number' || (typeof value === 'string' && !!value);
  const kept = listFields(item).filter(([, value]) => {
    const parts = [value].flat();
    const text = parts.join(' ');
    return parts.length && parts.every(isValue) && text.length <= MAX_ITEM_VALUE && redacted(text) === text;
  });
  return Object.fromEntries(kept) as ItemValues;
}
