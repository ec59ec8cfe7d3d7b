import { setTimeout as sleep } from 'node:timers/promises';
import { hasShadowRoots } from '../../../../html/flattened.js';
import { pageDom, type Query } from '../../../../spider/page-dom.js';
import { createResponse, type Response } from '../../../../spider/response.js';
import { unlessThrown } from '../../../../util/errors.js';
import { hasAwaited } from '../../../wait-for.js';
import type { Tab } from '../../tab.js';
import { type FlattenLessons, type Parts, toFlatten } from './flatten-lessons.js';
import { flattenPage, type Gap } from './flatten-page.js';
import { type ContentFrame, findContentFrames, fitsAnyFrame } from './frame-kinds.js';

/** How long a frame gets to load, and a new kind of frame to draw what its scripts fetch. */
const WAIT_MS = { own: 10_000, foreign: 2000, scripts: 1000 };
const LOOK_EVERY_MS = 50;

/** A search of a tab's shadow roots and frames, for what some selectors missed in the page as it was read. */
export class HiddenPartSearch {
  /** The frames that are searched, by their URLs and kinds. */
  readonly #frames = new Map<string, ContentFrame>();

  constructor(
    private readonly tab: Tab,
    private readonly lessons: FlattenLessons,
    /** The parts that the page was read with. */
    private readonly given: string[],
    private readonly queries: Query[],
  ) {}

  /** The fewest further parts that give the queries more. It waits for frames no longer than `until`. */
  async run(response: Response, until: number): Promise<Parts> {
    const mayHaveLost = this.given.includes('shadow') && !this.given.includes('light');
    if (!this.#addFrames(response) && !hasShadowRoots(response.text()) && !mayHaveLost) return {};
    const whole = await this.#readWhole(until);
    const found: Parts = {};
    let plain: Response | undefined;
    for (const query of this.queries) {
      const most = countMatches(whole, query);
      if (!most) continue;
      // It is read after the whole page, so that what merely came late is not taken for hidden.
      plain ??= (await this.#read([])).response;
      if (most > countMatches(plain, query)) Object.assign(found, await this.#narrow(query));
    }
    return found;
  }

  /** Once shadow roots are flattened, a selector may miss for that very reason. */
  get #shadowPart(): string {
    return this.given.includes('shadow') ? 'light' : 'shadow';
  }

  /** Says whether the page has a frame that was not known. */
  #addFrames(response: Response): boolean {
    const { size } = this.#frames;
    for (const frame of findContentFrames(response, this.queries)) {
      const isOfUse = !this.given.includes(frame.kind) && this.queries.some((query) => this.#mayHold(frame, query));
      if (isOfUse) this.#frames.set(`${frame.url} ${frame.kind}`, frame);
    }
    return this.#frames.size > size;
  }

  #mayHold({ isForeign }: ContentFrame, query: Query): boolean {
    return !isForeign || !(fitsAnyFrame(query) || this.lessons.isOwn(query.selector));
  }

  /** The page with all that may hold a match, once its frames have loaded. */
  async #readWhole(until: number): Promise<Response> {
    const began = Date.now();
    for (; ; await sleep(LOOK_EVERY_MS)) {
      const kinds = [...this.#frames.values()].map(({ kind }) => kind);
      const { response, gaps, hasScriptedFrame } = await this.#read([this.#shadowPart, ...kinds]);
      // A shadow root or a frame may hold further frames.
      if (this.#addFrames(response) && Date.now() < until) continue;
      const frames = [...this.#frames.values()];
      const isLoading = (frame: ContentFrame): boolean =>
        gaps.some(({ url, failure }) => url === frame.url && !failure);
      const patience = (frame: ContentFrame): number => {
        if (!isLoading(frame)) return hasScriptedFrame && !this.lessons.wasSearched(frame) ? WAIT_MS.scripts : 0;
        return this.lessons.isWorthWaiting(frame) ? WAIT_MS[frame.isForeign ? 'foreign' : 'own'] : 0;
      };
      if (this.queries.every((query) => countMatches(response, query))) return response;
      if (Date.now() < Math.min(until, began + Math.max(0, ...frames.map(patience)))) continue;
      if (until > began) for (const frame of frames) this.lessons.noteSearch(frame, isLoading(frame));
      return response;
    }
  }

  /** Leaves out each part that the query does as well without. */
  async #narrow(query: Query): Promise<Parts> {
    const frames = [...this.#frames.values()].filter((frame) => this.#mayHold(frame, query));
    const count = async (parts: Parts): Promise<number> =>
      countMatches((await this.#read(Object.keys(parts))).response, query);
    const narrow = async (all: Parts): Promise<Parts> => {
      const most = await count(all);
      let parts = all;
      for (const part of Object.keys(all).reverse()) {
        const { [part]: _, ...others } = parts;
        if ((await count(others)) >= most) parts = others;
      }
      return parts;
    };
    const list = (foreign: boolean): Parts =>
      Object.fromEntries(
        frames.flatMap(({ kind, isForeign }) => (isForeign === foreign ? [[kind, foreign ? query.selector : '']] : [])),
      );
    const own = { [this.#shadowPart]: '', ...list(false) };
    const needed = await narrow(own);
    // Another site's frame counts only if the site's own parts have nothing.
    return Object.keys(needed).length ? needed : narrow({ ...own, ...list(true) });
  }

  async #read(parts: string[]): Promise<{ response: Response; gaps: Gap[]; hasScriptedFrame: boolean }> {
    const page = await flattenPage(this.tab, toFlatten([...this.given, ...parts]));
    return { ...page, response: createResponse({ url: page.url, status: 200, headers: {} }, page.html) };
  }
}

function countMatches(response: Response, { by, text }: Query): number {
  if (by === 'waitFor') return Number(hasAwaited(response, text) ?? 0);
  const { $, xpath } = pageDom(response);
  // A selector that was made from a `find` need not be valid.
  const found: unknown = unlessThrown(() => (by === 'xpath' ? xpath(text) : $(text).toArray()));
  return Array.isArray(found) ? found.length : Number(Boolean(found));
}
