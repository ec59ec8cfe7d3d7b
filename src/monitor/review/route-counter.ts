import type { Attempt } from '../../engine/attempt.js';
import { addToTally, type Metric, tallyName } from '../../engine/tally.js';
import { getOrCreate } from '../../util/maps.js';
import type { ItemFacts, PageFacts } from './page-facts.js';
import { isDateLike, isEmpty, isNumeric } from './values.js';

/** A handler may build the names of fields and types, and its selectors, from each page's data. */
const MAX_FIELDS = 300;
const MAX_TYPES = 100;
const MAX_SELECTORS = 100;
const MAX_SELECTOR_LENGTH = 200;
const OTHER_TYPES = '(other)';

type PageMetric = Extract<Metric, 'pages' | 'gave' | 'items' | 'links' | 'missed'>;
const FIELD_METRICS = ['filled', 'empty', 'numeric', 'repeated', 'uncompared'] as const;
type FieldState = Record<(typeof FIELD_METRICS)[number], string> & { last?: string | number };

/** Counts what the pages of one route give in one run, for its review. */
export class RouteCounter {
  readonly #types = new Map<string, Map<string, FieldState>>();
  readonly #names: Record<PageMetric, Map<string | undefined, string>> = {
    pages: new Map(),
    gave: new Map(),
    items: new Map(),
    links: new Map(),
    missed: new Map(),
  };
  readonly #selectors = new Set<string>();
  #fieldCount = 0;

  constructor(
    private readonly route: string,
    /** Fields that are counted however many others there are. */
    private readonly checked: readonly string[],
  ) {}

  count(attempt: Attempt, { items, links, missed }: PageFacts): void {
    addToTally(attempt, this.#cachedName('pages'));
    const once = new Set<string>();
    for (const { item, fields } of items) {
      const type = this.#types.has(item.type) || this.#types.size < MAX_TYPES ? item.type : OTHER_TYPES;
      once.add(this.#cachedName('gave', type));
      addToTally(attempt, this.#cachedName('items', type));
      this.#countFields(attempt, type, fields);
    }
    for (const route of links) once.add(this.#cachedName('links', route));
    for (const selector of missed) if (this.#admitSelector(selector)) once.add(this.#cachedName('missed', selector));
    for (const name of once) addToTally(attempt, name);
  }

  /** Making a name anew for each page would be most of what counting costs. */
  #cachedName(metric: PageMetric, subject?: string): string {
    return getOrCreate(this.#names[metric], subject, () =>
      subject === undefined ? tallyName(this.route, metric) : tallyName(this.route, metric, subject),
    );
  }

  #countFields(attempt: Attempt, type: string, values: ItemFacts['fields']): void {
    const fields = getOrCreate(this.#types, type, () => new Map<string, FieldState>());
    for (const [name, value] of values) {
      const field = fields.get(name) ?? this.#addField(fields, type, name);
      if (!field) continue;
      const empty = isEmpty(value);
      addToTally(attempt, empty ? field.empty : field.filled);
      if (empty) continue;
      if (isNumeric(value)) addToTally(attempt, field.numeric);
      const plain = typeof value === 'string' || typeof value === 'number' ? value : undefined;
      if (plain === undefined || field.last === undefined) addToTally(attempt, field.uncompared);
      else if (plain === field.last) addToTally(attempt, isDateLike(plain) ? field.uncompared : field.repeated);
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

  #admitSelector(selector: string): boolean {
    if (this.#selectors.size < MAX_SELECTORS && selector.length <= MAX_SELECTOR_LENGTH) this.#selectors.add(selector);
    return this.#selectors.has(selector);
  }
}
