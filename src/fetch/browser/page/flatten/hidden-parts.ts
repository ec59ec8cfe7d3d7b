import { setTimeout as sleep } from 'node:timers/promises';
import { hasShadowRoots } from '../../../../html/flattened.js';
import { pageDom, type Query } from '../../../../spider/page-dom.js';
import { createResponse, type Response } from '../../../../spider/response.js';
import { unlessThrown } from '../../../../util/errors.js';
import { hasAwaited } from '../../../wait-for.js';
import type { Tab } from '../../tab.js';
import { isFetch, type PageCall } from '../../work/call-log.js';
import { type FlattenLessons, type Parts, toFlatten } from './flatten-lessons.js';
import { flattenPage, type Gap } from './flatten-page.js';
import { type ContentFrame, findContentFrames, fitsAnyFrame } from './frame-kinds.js';

/** What a frame gets for each kind of work. Its timers can't be seen, so only a new kind of frame gets time for them. */
const WAIT_MS = { load: 10_000, foreignLoad: 2000, calls: 2500, timers: 1000 };
const MAX_FRAMES = 100;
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
      if (most > countMatches(plain, query)) Object.assign(found, await this.#findNeeded(query));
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
      if (this.#frames.size < MAX_FRAMES && this.#addFrames(response)) continue;
      if (until <= began || this.queries.every((query) => countMatches(response, query))) return response;
      const waits = [...this.#frames.values()].map((frame) => ({ frame, busyMs: this.#allowBusy(frame, gaps) }));
      const limits = waits.map(({ frame, busyMs }) => {
        if (busyMs) return this.lessons.isWorthWaiting(frame) ? busyMs : 0;
        return hasScriptedFrame && !this.lessons.wasSearched(frame) ? WAIT_MS.timers : 0;
      });
      if (Date.now() < Math.min(until, began + Math.max(0, ...limits))) continue;
      for (const { frame, busyMs } of waits) this.lessons.noteSearch(frame, busyMs > 0);
      return response;
    }
  }

  /** How long a frame that is still at work may take. It is 0 for one at rest. */
  #allowBusy({ url, isForeign }: ContentFrame, gaps: Gap[]): number {
    if (gaps.some((gap) => gap.url === url && !gap.failure)) return isForeign ? WAIT_MS.foreignLoad : WAIT_MS.load;
    const since = Date.now() - 2 * LOOK_EVERY_MS;
    const isAtWork = (call: PageCall): boolean =>
      call.subframe?.url() === url && (isFetch(call) || call.type === 'script') && (call.endedAt ?? since) >= since;
    return this.tab.work.calls.all.some(isAtWork) ? WAIT_MS.calls : 0;
  }

  /** The parts that a query needs. Another site's frame counts only if the site's own parts have nothing. */
  async #findNeeded(query: Query): Promise<Parts> {
    const own: Parts = { [this.#shadowPart]: '' };
    const foreign: Parts = {};
    for (const frame of this.#frames.values()) {
      if (!frame.isForeign) own[frame.kind] = '';
      else if (this.#mayHold(frame, query)) foreign[frame.kind] = query.selector;
    }
    const needed = await this.#narrow(own, query);
    return Object.keys(needed).length ? needed : this.#narrow({ ...own, ...foreign }, query);
  }

  /** Leaves out each part that the query does as well without. */
  async #narrow(all: Parts, query: Query): Promise<Parts> {
    const count = async (parts: Parts): Promise<number> =>
      countMatches((await this.#read(Object.keys(parts))).response, query);
    const most = await count(all);
    let needed = all;
    for (const part of Object.keys(all).reverse()) {
      const { [part]: _, ...others } = needed;
      if ((await count(others)) >= most) needed = others;
    }
    return needed;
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
