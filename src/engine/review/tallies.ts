import { isPage } from '../../frontier/queue-names.js';
import type { Item } from '../../spider/context.js';
import type { Search } from '../../spider/page-dom.js';
import type { ResolvedRoute } from '../../spider/spider.js';
import type { TaskKv } from '../../store/task-kv.js';
import type { PageResult } from '../page/handled-page.js';
import { RouteSamples } from './samples.js';
import { type Metric, tallyName } from './tally.js';
import { fieldsOf, isDateLike, isEmpty, isNumeric } from './values.js';

/** A handler may build the names of fields and types, and its selectors, from each page's data. */
const MAX_FIELDS = 300;
const MAX_TYPES = 100;
const MAX_SELECTORS = 100;
const MAX_SELECTOR_LENGTH = 200;
const OTHER_TYPES = '(other)';

/** The part of an attempt that a tally needs. Its counts are committed with the page. */
interface Counter {
  lease: { run: number };
  count(stat: string, amount?: number): void;
}

const FIELD_METRICS = ['filled', 'empty', 'numeric', 'repeated', 'uncompared'] as const;
type FieldState = Record<(typeof FIELD_METRICS)[number], string> & { last?: string | number };

/** Counts what a task's pages give in this process, for the review of each run. */
export class Tallies {
  readonly #routes = new Map<string, RouteCounter>();

  constructor(
    private readonly kv: TaskKv,
    /** Fields that are counted however many others there are. */
    private readonly checked: readonly string[],
  ) {}

  countPage(attempt: Counter, route: ResolvedRoute, result: PageResult, pageId: string): Promise<void> {
    const { run } = attempt.lease;
    let counter = this.#routes.get(route.name);
    if (counter?.run !== run) {
      counter = new RouteCounter(route.name, run, this.checked, new RouteSamples(this.kv, route.name, run));
      this.#routes.set(route.name, counter);
    }
    return counter.countPage(attempt, result, pageId);
  }

  countFailure(attempt: Counter, route: ResolvedRoute, gone: boolean): void {
    attempt.count(tallyName(route.name, 'failed'));
    if (gone) attempt.count(tallyName(route.name, 'gone'));
  }
}

/** One route in one run. */
class RouteCounter {
  readonly #types = new Map<string, Map<string, FieldState>>();
  readonly #selectors = new Set<string>();
  #fieldCount = 0;

  constructor(
    private readonly route: string,
    readonly run: number,
    private readonly checked: readonly string[],
    private readonly samples: RouteSamples,
  ) {}

  async countPage(attempt: Counter, result: PageResult, pageId: string): Promise<void> {
    const count = (metric: Metric, ...subjects: string[]): void =>
      attempt.count(tallyName(this.route, metric, ...subjects));
    // First, since it may fail, and the page must not count then.
    for (const [metric, ...subjects] of await this.samples.compare(pageId, result)) count(metric, ...subjects);
    count('pages');
    const itemCounts = new Map<string, number>();
    for (const { type: given, json } of result.items ?? []) {
      const type = this.#types.has(given) || this.#types.size < MAX_TYPES ? given : OTHER_TYPES;
      itemCounts.set(type, (itemCounts.get(type) ?? 0) + 1);
      this.#countFields(attempt, type, JSON.parse(json));
    }
    for (const [type, items] of itemCounts) {
      count('gave', type);
      attempt.count(tallyName(this.route, 'items', type), items);
    }
    for (const route of new Set(result.entries?.filter(isPage).map(({ queue }) => queue))) count('links', route);
    for (const selector of this.#missedIn(result.handled?.searches ?? [])) count('missed', selector);
  }

  #countFields(attempt: Counter, type: string, item: Item): void {
    const fields = this.#types.get(type) ?? new Map<string, FieldState>();
    this.#types.set(type, fields);
    for (const [name, value] of fieldsOf(item)) {
      const field = fields.get(name) ?? this.#addField(fields, type, name);
      if (!field) continue;
      const empty = isEmpty(value);
      attempt.count(empty ? field.empty : field.filled);
      if (empty) continue;
      if (isNumeric(value)) attempt.count(field.numeric);
      const plain = typeof value === 'string' || typeof value === 'number' ? value : undefined;
      if (plain === undefined || field.last === undefined) attempt.count(field.uncompared);
      else if (plain === field.last) attempt.count(isDateLike(plain) ? field.uncompared : field.repeated);
      field.last = plain;
    }
  }

  #addField(fields: Map<string, FieldState>, type: string, name: string): FieldState | undefined {
    if (this.#fieldCount >= MAX_FIELDS && !this.checked.includes(name)) return undefined;
    this.#fieldCount++;
    const names = FIELD_METRICS.map((metric) => [metric, tallyName(this.route, metric, type, name)]);
    fields.set(name, Object.fromEntries(names));
    return fields.get(name);
  }

  /** A selector that is used for each row has missed only if it matched in none. */
  #missedIn(searches: Search[]): string[] {
    if (searches.every(({ matched }) => matched)) return [];
    const missed = new Set(searches.map(({ selector }) => selector));
    for (const { selector, matched } of searches) if (matched) missed.delete(selector);
    return [...missed].filter((selector) => {
      if (this.#selectors.size < MAX_SELECTORS && selector.length <= MAX_SELECTOR_LENGTH) this.#selectors.add(selector);
      return this.#selectors.has(selector);
    });
  }
}
