import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { type AnyNode, isTag } from 'domhandler';
import { DomUtils } from 'htmlparser2';
import { FlattenLessons, type Parts, toFlatten } from '../../fetch/browser/page/flatten/flatten-lessons.js';
import { findContentFrames, hasFrames } from '../../fetch/browser/page/flatten/frame-kinds.js';
import { HiddenPartSearch } from '../../fetch/browser/page/flatten/hidden-parts.js';
import { unlessNavigated } from '../../fetch/browser/work/page-work.js';
import type { ChainContext } from '../../fetch/chain.js';
import { CACHE_TTL_MS } from '../../fetch/middleware/cache.js';
import { FLATTENED_MARK, hasShadowRoots } from '../../html/flattened.js';
import { pageDom, type Query, type Search } from '../../spider/page-dom.js';
import { isHtml, type Response } from '../../spider/response.js';
import type { ResolvedRoute } from '../../spider/spider.js';
import { hashToId } from '../../store/fingerprint.js';
import { cachePrefix } from '../../store/ttl-store/cache-keys.js';
import { abortable } from '../../util/async.js';
import { getOrCreate } from '../../util/maps.js';
import type { Attempt } from '../attempt.js';
import type { PageSource } from './source.js';

/** Before another site's frame is believed, the pages in flight get this long to show that the selector is their own. */
const WITNESS_MS = 1000;

/** Finds out what one page of a route without `flatten` needs flattened. It lasts over all the loads of that page. */
export class AutoFlatten {
  /** Whether the present load is of no use, since it was read with the wrong parts. */
  isOutdated = false;
  readonly #lessons: FlattenLessons;
  readonly #found: Parts = {};
  /** The parts that the present load is read with. */
  #parts: string[] = [];
  #watched: { response: Response; searches: Search[]; read: AnyNode[] } | undefined;
  readonly #misses = new Map<string, Query>();

  constructor(
    private readonly attempt: Attempt,
    private readonly source: PageSource,
  ) {
    const { flattenLessons, kv } = attempt.task;
    const { name } = source.route;
    this.#lessons = getOrCreate(flattenLessons, name, () => new FlattenLessons(kv, `flatten ${name}`));
  }

  /** Begins a load. Gives the route with the `flatten` that it has been found to need. */
  async begin(): Promise<ResolvedRoute> {
    await this.#lessons.refresh();
    this.isOutdated = false;
    this.#forgetSearches();
    this.#parts = this.#lessons.listParts(this.#found);
    const { route } = this.source;
    if (!this.#parts.length) return route;
    const flatten = toFlatten(this.#parts);
    // An unchanged page says nothing of its frames.
    return { ...route, flatten, conditional: route.conditional && !flatten.frames };
  }

  /** Looks for a `waitFor` that has not matched yet. The wait asks again, so this does not wait for frames. */
  async checkWaitFor(response: Response, context: ChainContext): Promise<boolean> {
    const selector = context.route.waitFor;
    if (selector) await this.#search(response, [{ by: 'waitFor', text: selector, selector }], context, 0);
    return this.isOutdated;
  }

  /** Notes the searches of a page that the handler is given. */
  watch(response: Response): void {
    if (!isHtml(response)) return;
    const dom = pageDom(response);
    dom.onMiss((query) => this.#misses.set(`${query.by} ${query.text}`, query));
    this.#watched = { response, searches: dom.record(), read: this.#watched?.read ?? [] };
  }

  /** Notes that the handler has read all that is in a node, with no selector. */
  noteRead(node: AnyNode): void {
    this.#watched?.read.push(node);
  }

  /** Looks for what the handler has missed. Says whether the page must be loaded again. */
  async check(context: ChainContext): Promise<boolean> {
    if (!this.#watched) return false;
    const [{ response, searches, read }, misses] = [this.#watched, [...this.#misses.values()]];
    this.#forgetSearches();
    const matched = searches.filter((search) => !this.#lessons.isOwn(search.selector) && this.#isOutsideFrames(search));
    if (matched.length) await this.#lessons.noteOwn(matched.map(({ selector }) => selector));
    const selected = hasShadowRoots(response.text()) ? searches.flatMap(({ found }) => Array.from(found)) : undefined;
    const queries = selected ? [...misses, ...findEmptyComponents([...selected, ...read])] : misses;
    if (context.tabs.current) await this.#search(response, queries, context, (this.attempt.deadline - Date.now()) / 2);
    else if (queries.length) this.isOutdated = await this.#doubtsCopy(response, queries);
    return this.isOutdated;
  }

  #forgetSearches(): void {
    this.#watched = undefined;
    this.#misses.clear();
  }

  async #search(response: Response, queries: Query[], context: ChainContext, waitMs: number): Promise<void> {
    const tab = context.tabs.current;
    // Another page may have taught the route meanwhile.
    const hasChanged = (): boolean => !isDeepStrictEqual(this.#lessons.listParts(this.#found), this.#parts);
    if (!tab || !(queries.length || hasChanged()) || !hasHiddenParts(response)) return;
    if (!hasChanged()) {
      this.attempt.awaiting = 'the search of its shadow roots and frames';
      const search = new HiddenPartSearch(tab, this.#lessons, this.#parts, queries);
      const found = await abortable([this.attempt.signal], unlessNavigated(search.run(response, Date.now() + waitMs)));
      if (found) await this.#learn(found);
    }
    // Inside an app, a page is never flattened.
    this.isOutdated = hasChanged() || (!!context.transport.inApp && this.#parts.length > 0);
    if (context.route.cache && !this.isOutdated)
      await this.attempt.task.shared.cache.set(this.#keyOfSearch(queries), '', CACHE_TTL_MS);
  }

  async #learn(parts: Parts): Promise<void> {
    if (Object.values(parts).some(Boolean)) await sleep(WITNESS_MS);
    const found = Object.fromEntries(Object.entries(parts).filter(([, selector]) => !this.#lessons.isOwn(selector)));
    if (!Object.keys(found).length) return;
    const known = this.#lessons.listParts({});
    Object.assign(this.#found, found);
    await this.#lessons.learn(found);
    const learned = this.#lessons.listParts({});
    if (learned.length === known.length) return;
    this.attempt.log.info(
      `a selector matches only in a shadow root or a frame, so the route now has flatten: ${JSON.stringify(toFlatten(learned))}`,
    );
  }

  /** With no tab there is nothing to search. Says whether the page is worth loading in one. */
  async #doubtsCopy(response: Response, queries: Query[]): Promise<boolean> {
    const { route, isShortcut, fallback } = this.source;
    const hasLesson = this.#parts.length > 0;
    if (isShortcut) {
      if (hasLesson || findContentFrames(response, queries).some((frame) => !this.#lessons.wasSearched(frame)))
        throw new Error(`"${queries[0]?.selector}" may be in a shadow root or a frame`);
      return false;
    }
    if (!hasHiddenParts(response)) return false;
    if (!fallback) return hasLesson && !response.text().startsWith(FLATTENED_MARK);
    return !route.cache || (await this.attempt.task.shared.cache.get(this.#keyOfSearch(queries))) === undefined;
  }

  /** The cache notes that a page was searched in vain, so that its copy is trusted. */
  #keyOfSearch(queries: Query[]): string {
    const { task, lease } = this.attempt;
    return cachePrefix(task.spider.name) + hashToId(JSON.stringify([lease.id, this.source.route.name, queries]));
  }

  #isOutsideFrames({ matched, found }: Search): boolean {
    return toFlatten(this.#parts).frames ? Array.from(found).some((node) => !isInFrame(node)) : matched;
  }
}

function hasHiddenParts(response: Response): boolean {
  const html = response.text();
  return hasShadowRoots(html) || html.startsWith(FLATTENED_MARK) || hasFrames(response);
}

function isInFrame({ parent }: AnyNode): boolean {
  return !!parent && ((isTag(parent) && /^i?frame$/.test(parent.name)) || isInFrame(parent));
}

/** What holds a component with nothing in it may have missed that component's text. */
function findEmptyComponents(read: AnyNode[]): Query[] {
  const empty = DomUtils.findAll(({ name, children }) => /^\w+-[\w-]*$/.test(name) && children.every(isBlank), read);
  const names = new Set(empty.map(({ name }) => name));
  return [...names].map((name) => ({ by: 'xpath', text: `//${name}[normalize-space()]`, selector: name }));
}

const isBlank = (node: AnyNode): boolean => !isTag(node) && !DomUtils.textContent(node).trim();
