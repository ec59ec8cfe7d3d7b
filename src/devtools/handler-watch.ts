import type { Cheerio } from 'cheerio';
import type { AnyNode, Element } from 'domhandler';
import type { FieldRule } from '../html/fields/field.js';
import { findLabelled, toLabelSelector } from '../html/fields/label.js';
import { leadsToLink } from '../learn/near-selectors.js';
import type { Context } from '../spider/context.js';
import type { Spider } from '../spider/spider.js';

/** The methods of a selection that search by a selector. `filter`, `not` and `is` test, and often rightly fail. */
const SEARCHES = new Set<string | symbol>(['find', 'children', 'closest']);

const toKey = (by: string, selector: string, within?: AnyNode[]): string => `${by} ${!within} ${selector}`;

/** A selector as one call of the spider used it, over all the times that it did. */
export interface SelectorUse {
  /** `$`, `extract`, `table`, `follow`, `xpath`, or a method of a selection. */
  by: string;
  selector: string;
  matches: number;
  /** The file and line. */
  at?: string;
  /** What was searched, if not the whole page. */
  within?: AnyNode[];
}

/** Notes what a handler asks of its context. */
export class HandlerWatch {
  /** The item types and fields that were emitted as undefined, which leaves no trace in an item's JSON. */
  readonly undefinedFields = new Map<string, Set<string>>();
  /** The spiders that it would submit. */
  readonly submitted: string[] = [];
  readonly #uses = new Map<string, SelectorUse>();

  constructor(private readonly trace: Spider['trace']) {}

  get selectors(): SelectorUse[] {
    return [...this.#uses.values()];
  }

  /** Changes the context in place, since a copy would read its `page`, which may throw. */
  over(context: Context): Context {
    const { $, xpath, extract, table, follow, emit } = context;
    const watched: Partial<Context> = {
      $: new Proxy($, {
        apply: (_$, _this, args: Parameters<typeof $>) => {
          const [selector, within] = args;
          const found = $(...args);
          const isSelector = typeof selector === 'string' && !selector.trimStart().startsWith('<');
          if (isSelector) this.#note('$', selector, found.length, within ? $(within).toArray() : undefined);
          return this.#selection(found);
        },
      }),
      xpath: (expression) => {
        const found = xpath(expression);
        if (Array.isArray(found)) this.#note('xpath', expression, found.length);
        else if (typeof found === 'string') this.#note('xpath', expression, found ? 1 : 0);
        return found;
      },
      extract: (fields, within) => {
        const scope = within === undefined ? undefined : $(within).first();
        if (typeof within === 'string') this.#note('extract', within, scope?.length ?? 0);
        // First, since a required field throws.
        for (const field of Object.values(fields ?? {})) {
          const { css, after }: FieldRule = typeof field === 'string' ? { css: field } : (field ?? {});
          const [nodes, root] = [scope?.toArray(), scope?.[0] ?? ($.root()[0] as AnyNode)];
          if (typeof css === 'string') this.#noteField(css, () => scope?.find(css) ?? $(css), nodes);
          if (typeof after === 'string')
            this.#noteField(toLabelSelector(after), () => findLabelled(after, root), nodes);
        }
        return extract(fields, within);
      },
      table: (selector) => {
        if (typeof selector === 'string') this.#note('table', selector, $(selector).length);
        return table(selector);
      },
      follow: (selector, options) => {
        follow(selector, options);
        const found = $<Element, string>(selector).toArray();
        this.#note('follow', selector, found.filter((element) => leadsToLink($, element)).length);
      },
      emit: (item, options) => {
        emit(item, options);
        const type = options?.type ?? 'item';
        const fields = Object.entries(item).flatMap(([field, value]) => (value === undefined ? field : []));
        this.undefinedFields.set(type, new Set([...(this.undefinedFields.get(type) ?? []), ...fields]));
      },
      submit: (spiderName) => void this.submitted.push(spiderName),
    };
    return Object.assign(context, watched);
  }

  /** All pages share Cheerio's prototype, so each selection is wrapped by itself, and those made from it in turn. */
  #selection(selection: Cheerio<AnyNode>): Cheerio<AnyNode> {
    return new Proxy(selection, {
      get: (target, name) => {
        const member: unknown = Reflect.get(target, name);
        if (typeof member !== 'function' || name === 'constructor') return member;
        return (...args: unknown[]): unknown => {
          const result: unknown = member.apply(target, args);
          if (!(result instanceof target.constructor)) return result;
          const found = result as Cheerio<AnyNode>;
          const [selector] = args;
          if (SEARCHES.has(name) && typeof selector === 'string' && target.length) {
            this.#note(String(name), selector, found.length, name === 'closest' ? undefined : target.toArray());
          }
          return this.#selection(found);
        };
      },
    });
  }

  /** `extract` searches again by itself, so a field that has matched in one row is not counted in the others. */
  #noteField(selector: string, search: () => ArrayLike<unknown>, within?: AnyNode[]): void {
    if (!this.#uses.get(toKey('extract', selector, within))?.matches)
      this.#note('extract', selector, search().length, within);
  }

  #note(by: string, selector: string, matches: number, within?: AnyNode[]): void {
    // The fault lies with the selector that found nothing to search in.
    if (within?.length === 0) return;
    const key = toKey(by, selector, within);
    const use = this.#uses.get(key) ?? { by, selector, matches: 0, at: this.#caller(), within: within && [] };
    this.#uses.set(key, use);
    use.matches += matches;
    if (!use.matches) for (const node of within ?? []) use.within?.push(node);
  }

  #caller(): string | undefined {
    return /([^\s(][^(]*:\d+):\d+\)?$/.exec(this.trace(new Error())?.split('\n')[0]?.replace(/^at /, '') ?? '')?.[1];
  }
}
