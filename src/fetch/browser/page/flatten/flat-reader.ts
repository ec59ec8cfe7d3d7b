import { setTimeout as sleep } from 'node:timers/promises';
import { pageDom } from '../../../../spider/page-dom.js';
import { createResponse } from '../../../../spider/response.js';
import type { Flatten } from '../../../../spider/settings/flatten.js';
import { FailRequest, readMessage, unlessThrown } from '../../../../util/errors.js';
import type { Tab } from '../../tab.js';
import type { PageCall } from '../../work/call-log.js';
import { type Snapshot, snapshotWhenReady } from '../in-page.js';
import { flattenPage, type Gap } from './flatten-page.js';

const MIN_PAUSE_MS = 15;
const MAX_PAUSE_MS = 250;
const LEAVE_OUT = 'if it is not needed, choose the frames with flatten: { frames: selector }, or add it to block.urls';

/** Takes the snapshots of a route that has `flatten`. No observer sees across frames, so it polls. */
export class FlatReader {
  #gaps: Gap[] = [];
  #waitingSince: number | undefined;

  constructor(
    private readonly tab: Tab,
    private readonly flatten: Flatten,
    private readonly maxLength: number,
  ) {}

  /** It is ready once every frame has loaded, and `selector` matches as it would for `$`. */
  async look(selector: string | null, ms: number): Promise<Snapshot> {
    if (this.#waitingSince !== undefined)
      await sleep(Math.min(MAX_PAUSE_MS, MIN_PAUSE_MS + (Date.now() - this.#waitingSince) / 10));
    // To read the page again is of no use while a frame that it lacked is still arriving.
    const calls = (call: PageCall): boolean => this.#gaps.some(({ load, failure }) => load === call && !failure);
    await this.tab.work.wait({ until: Date.now() + MAX_PAUSE_MS, calls });
    const own = await this.tab.call(snapshotWhenReady, { selector: null, ms, early: false, maxLength: 0, hide: false });
    if (!own.parsed || !own.url.startsWith('http')) return own;
    const { url, parsed, html, gaps, hasShadowRoot } = await flattenPage(this.tab, this.flatten).catch(
      explainBadSelector,
    );
    const failed = gaps.find(({ failure }) => failure);
    // The first time, the page goes to the checks for a ban or an ended login, which are the better explanation.
    if (failed && this.#gaps.some(({ failure }) => failure))
      throw new Error(`the frame ${failed.url} did not load (${failed.failure}); ${LEAVE_OUT}`);
    this.#gaps = gaps;
    const snapshot = { ...own, url, hasShadowRoot, parsed: parsed && (failed !== undefined || !gaps.length) };
    if (html.length > this.maxLength) return { ...snapshot, html: null };
    const isWhole = parsed && !gaps.length;
    const count = isWhole && selector !== null ? countIn(html, selector) : Number(isWhole);
    // The match may be newer than the HTML, so that is read again.
    if (count === undefined && selector !== null && (await this.#locates(selector))) return this.look(null, ms);
    const ready = Boolean(count);
    this.#waitingSince = ready ? undefined : (this.#waitingSince ?? Date.now());
    return { ...snapshot, html, state: ready ? 'ready' : 'waiting' };
  }

  /** Why the page is not ready, if a frame is the cause. */
  get stillLoading(): string | undefined {
    const [gap] = this.#gaps;
    return gap && `the frame ${gap.url} was still loading; raise timeoutMs if it is only slow; ${LEAVE_OUT}`;
  }

  /** For Playwright's own selectors, such as text=Price. They see into shadow roots, but not across frames. */
  async #locates(selector: string): Promise<boolean> {
    const { page } = this.tab;
    const frames = this.flatten.frames ? page.frames().filter((frame) => frame.url()) : [page.mainFrame()];
    const counts = frames.map((frame) => {
      const counting = frame.locator(selector).count();
      return frame.parentFrame() ? counting.catch(() => 0) : counting;
    });
    return (await Promise.all(counts)).some(Boolean);
  }
}

/** Nothing if the selector is not one that `$` reads. */
function countIn(html: string, selector: string): number | undefined {
  // Cheerio would take text=Price for the name of a tag.
  if (/^\s*[\w-]+=/.test(selector)) return undefined;
  const root = pageDom(createResponse({ url: '', status: 200, headers: {} }, html)).$.root();
  return unlessThrown(() => root.find(selector).length);
}

function explainBadSelector(error: unknown): never {
  const bad = /'(.*)' is not a valid selector/.exec(readMessage(error).replace(/.*on 'Element': /, ''))?.[1];
  throw bad === undefined ? error : new FailRequest(`flatten: frames "${bad}" is not a CSS selector; correct it`);
}
