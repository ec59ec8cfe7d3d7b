import { type Cheerio, type CheerioAPI, type CheerioOptions, load } from 'cheerio/slim';
import { type AnyNode, type Document, type Element, isTag } from 'domhandler';
import type { FieldPage } from '../html/fields/field.js';
import { findLabelled, fromLabelSelector, toLabelSelector, toMatches } from '../html/fields/label.js';
import { selectIn } from '../html/fields/search.js';
import { findLightPage } from '../html/flattened.js';
import { parseHtml, parseXml } from '../html/parse.js';
import { ReadingTime } from '../html/reading-time.js';
import { isPlainSelector, keepOutermost, selectAll } from '../html/select.js';
import { createXPath, type XPath } from '../html/xpath/xpath.js';
import { createResponse, mediaType, type Response } from './response.js';

/** A search of a page. */
export interface Query {
  by: '$' | 'xpath' | 'waitFor';
  /** It includes what was searched in, if that was not the whole page. */
  text: string;
  /** As the spider wrote it. */
  selector: string;
}

type MissListener = (query: Query) => void;

/** A search as the handler wrote it, and what it found. XPath gives no elements. */
export interface Search {
  selector: string;
  matched: boolean;
  found: ArrayLike<AnyNode>;
  /** What was searched, if not the whole page. */
  within?: AnyNode;
}

/** A handler may search once for each of thousands of rows. */
const MAX_RECORDED = 1000;
/** cheerio's `find` takes time by the square of the number of elements that it starts from. */
const FIND_FROM_AT_ONCE = 200;
/** Such a selector may look at all of each element's siblings or descendants, which on a large page can take minutes. */
const MAY_BE_SLOW = /:(nth|has|i?contains|\w+-of-type)|~(?!=)/;
const LARGE_PAGE_CHARS = 200_000;

interface PageDom {
  $: CheerioAPI;
  xpath: XPath;
  time: ReadingTime;
  /** The page for `extract`, whose searches are recorded as those of `$` are. */
  forFields(url: string, locale?: string): FieldPage;
  /** From now on, tells `listener` of each search that finds nothing. */
  onMiss(listener: MissListener): void;
  /** Gives the list to which each further search is added. */
  record(searches?: Search[]): Search[];
  /** Whether more has been read since then than what the searches found: the root, or an element's neighbours. */
  hasStrayed(): boolean;
}

const TRAVERSALS = [
  'parent',
  'parents',
  'parentsUntil',
  'closest',
  'siblings',
  'next',
  'nextAll',
  'nextUntil',
  'prev',
  'prevAll',
  'prevUntil',
];

const ROOT = Symbol('root');
const DOM = Symbol('dom');
const WATCH = Symbol('watch');

interface Watch {
  time?: ReadingTime;
  listener?: MissListener;
  searches?: Search[];
  hasStrayed?: boolean;
}

type WatchedNode = AnyNode & { [WATCH]?: Watch };

/** cheerio.load builds a class on each call, which makes every selection slow. All pages share one instead. */
function sharedCheerio(options: CheerioOptions): { shared: CheerioAPI; statics: object } {
  const shared = load('', options);
  const { find } = shared.prototype;
  const findFromMany = (from: Cheerio<AnyNode>, selector: unknown): Cheerio<Element> => {
    if (typeof selector !== 'string' || !isPlainSelector(selector)) return find.call(from, selector);
    const outermost = keepOutermost(from);
    const parts: Element[][] = [];
    for (let at = 0; at < outermost.length; at += FIND_FROM_AT_ONCE)
      parts.push(find.call(from._make(outermost.slice(at, at + FIND_FROM_AT_ONCE)), selector).toArray());
    return from._make(parts.flat());
  };
  shared.prototype.find = function (this: Cheerio<AnyNode>, selector: unknown): Cheerio<Element> {
    const time = this.length > FIND_FROM_AT_ONCE && findWatch(this[0] as AnyNode).time;
    const found = time ? time.interrupt('find()', () => findFromMany(this, selector)) : find.call(this, selector);
    if (this[0] && typeof selector === 'string') reportFind(this[0], selector, found);
    return found;
  };
  for (const name of TRAVERSALS) {
    const traverse = Reflect.get(shared.prototype, name);
    Reflect.set(shared.prototype, name, function (this: Cheerio<AnyNode>, ...args: unknown[]) {
      if (this[0]) findWatch(this[0]).hasStrayed = true;
      return traverse.apply(this, args);
    });
  }
  // `$.html()`, `$.root()` and the like find the document through `_root`. A getter made for each page would be
  // kept in V8's old generation, and the whole tree with it, which doubles the cost of a page.
  function get(this: { [ROOT](): Document }): Document {
    return this[ROOT]();
  }
  return { shared, statics: Object.create(shared, { _root: { get } }) };
}

function record(
  { searches }: Watch,
  selector: string,
  found: Search['found'],
  within?: AnyNode,
  matched = found.length > 0,
): void {
  if (searches && searches.length < MAX_RECORDED) searches.push({ selector, matched, found, within });
}

function report(watch: Watch, selector: string, found: Search['found'], within?: AnyNode): void {
  record(watch, selector, found, within);
  if (!found.length) watch.listener?.({ by: '$', text: selector, selector });
}

function findWatch(node: AnyNode): Watch {
  let top: WatchedNode = node;
  while (top.parent) top = top.parent;
  return top[WATCH] ?? {};
}

/** A selector that missed is reported with what it searched in, so that it can be tried on another copy of the page. */
function reportFind(within: AnyNode, selector: string, found: Search['found']): void {
  const watch = findWatch(within);
  record(watch, selector, found, within);
  const { listener } = watch;
  if (!listener || found.length) return;
  const names = isTag(within) ? [within.name, ...(within.attribs.class?.split(/\s+/) ?? [])] : [];
  const scope = names.filter((name) => /^[a-z][\w-]*$/i.test(name)).join('.');
  listener({
    by: '$',
    selector,
    text: scope ? `${scope} ${selector.includes(',') ? `:is(${selector})` : selector}` : selector,
  });
}

const isMatch = (found: unknown): boolean => found !== '' && !(Array.isArray(found) && !found.length);

const forHtml = sharedCheerio({ xml: { xmlMode: false, encodeEntities: 'utf8' } });
const forXml = sharedCheerio({ xml: true });

/** `$` and `xpath` over a response, which is parsed when either is first used. */
export function pageDom(response: Response): PageDom {
  // Kept on `text`, which a copy of the response shares unless it changes the body. A WeakMap would slow the GC.
  const text: Response['text'] & { [DOM]?: PageDom } = response.text;
  text[DOM] ??= createDom(response);
  return text[DOM];
}

function createDom(response: Response): PageDom {
  const isXml = /(?<!xhtml)[/+]xml$/.test(mediaType(response));
  const { shared, statics } = isXml ? forXml : forHtml;
  let parsed: (Document & WatchedNode) | undefined;
  const time = new ReadingTime();
  const watch: Watch = { time };
  const root = (): Document => {
    parsed ??= (isXml ? parseXml : parseHtml)(response.text());
    parsed[WATCH] = watch;
    return parsed;
  };
  let lightDom: PageDom | null | undefined;
  const light = (): PageDom | null => {
    if (lightDom !== undefined) return lightDom;
    const html = findLightPage(response.text());
    lightDom = html ? createDom(createResponse(response, html)) : null;
    return lightDom;
  };
  const selectPlain = (selector: string, limit?: number): Element[] | undefined => {
    const document = root();
    const label = fromLabelSelector(selector);
    if (label !== undefined) return toMatches(findLabelled(label, document));
    const search = (): Element[] | undefined => selectAll(selector, document, limit);
    const isRisky = MAY_BE_SLOW.test(selector) && response.text().length > LARGE_PAGE_CHARS;
    const own = isRisky ? time.interrupt('$()', search) : search();
    return own?.length === 0 ? (light()?.$<Element, string>(selector).toArray() ?? own) : own;
  };
  const select: (...args: Parameters<CheerioAPI>) => unknown = (selector, context, within = root(), options) => {
    const plain = typeof selector === 'string' && !isXml && !context && !options && within === parsed;
    const found = plain && selectPlain(selector);
    if (found) report(watch, selector, found);
    return shared(found || selector, context, within, options);
  };
  const wholePage = (): Document => {
    watch.hasStrayed = true;
    return root();
  };
  const $: CheerioAPI = Object.setPrototypeOf(Object.assign(select, { [ROOT]: wholePage }), statics);
  const selectForField: FieldPage['select'] = (selector, within, limit) => {
    if (isXml) return $(within).find(selector).toArray();
    if (within !== parsed) {
      const found = selectIn(selector, within, limit);
      reportFind(within, selector, found);
      return found;
    }
    const found = selectPlain(selector, limit);
    if (found) report(watch, selector, found);
    return found ?? $<Element, string>(selector).toArray();
  };
  const findForField: FieldPage['findLabelled'] = (label, within) => {
    const labelled = findLabelled(label, within);
    report(watch, toLabelSelector(label), toMatches(labelled), within);
    // Only the first value is among the matches.
    if (within !== parsed || labelled.length > 1 || (labelled[0]?.values.length ?? 0) > 1) watch.hasStrayed = true;
    return labelled;
  };
  const evaluate = createXPath(root, time);
  const xpath: XPath = (text) => {
    const own = evaluate(text);
    const found = isMatch(own) ? own : (light()?.xpath(text) ?? own);
    const matched = isMatch(found);
    record(watch, text, [], undefined, matched);
    if (!matched || !found) watch.listener?.({ by: 'xpath', text, selector: text });
    return found;
  };
  return {
    $,
    xpath,
    time,
    forFields: (url, locale) => ({ root: root(), url, locale, select: selectForField, findLabelled: findForField }),
    onMiss(listener) {
      watch.listener = listener;
    },
    hasStrayed: () => !!watch.hasStrayed,
    record(searches = watch.searches ?? []) {
      if (!watch.searches) watch.hasStrayed = false;
      watch.searches = searches;
      return searches;
    },
  };
}
