import type { ElementHandle, Frame } from 'playwright';
import { FLATTENED_MARK, LIGHT_MARK, VOID_ELEMENTS } from '../../../../html/flattened.js';
import type { Flatten } from '../../../../spider/settings/flatten.js';
import type { Tab } from '../../tab.js';
import type { PageCall } from '../../work/call-log.js';
import { type FrameSlot, type SerialisedDocument, serialiseDocument } from './serialise.js';

/** What a frame that is left empty on purpose ends with: a 204, a download, or the route's `block`. */
const NO_DOCUMENT = /ERR_ABORTED|ERR_BLOCKED_BY_CLIENT/;

/** A frame whose content is missing from the HTML. */
export interface Gap {
  url: string;
  load?: PageCall;
  /** Absent while it is still loading. */
  failure?: string;
}

export interface FlatPage {
  url: string;
  parsed: boolean;
  html: string;
  gaps: Gap[];
  /** Whether a shadow root was left out. */
  hasShadowRoot: boolean;
  hasScriptedFrame: boolean;
}

/** Reads the tab's page as it is now, with the content of its shadow roots and frames in place. */
export async function flattenPage(tab: Tab, flatten: Flatten): Promise<FlatPage> {
  await tab.standby.wake();
  const reading = new PageReading(tab, flatten);
  const { url, parsed, html } = await reading.document(tab.page.mainFrame());
  const { gaps, hasShadowRoot, hasScriptedFrame } = reading;
  const light = flatten.light
    ? LIGHT_MARK + (await flattenPage(tab, { shadow: false, frames: flatten.frames })).html
    : '';
  return { url, parsed, html: FLATTENED_MARK + html + light, gaps, hasShadowRoot, hasScriptedFrame };
}

class PageReading {
  readonly gaps: Gap[] = [];
  hasShadowRoot = false;
  hasScriptedFrame = false;
  readonly #began = Date.now();

  constructor(
    private readonly tab: Tab,
    private readonly flatten: Flatten,
  ) {}

  async document(frame: Frame): Promise<SerialisedDocument & { html: string }> {
    const children = this.flatten.frames ? frame.childFrames() : [];
    // A frame may be removed meanwhile.
    const owners = await Promise.all(children.map((child) => child.frameElement().catch(() => undefined)));
    try {
      const own = await this.#serialise(frame, owners);
      this.hasShadowRoot ||= own.hasShadowRoot && !this.flatten.shadow;
      const filled = own.parts.map((part) =>
        typeof part === 'string' ? part : this.#content(children[part.owner], part),
      );
      return { ...own, html: (await Promise.all(filled)).join('') };
    } finally {
      for (const owner of owners) owner?.dispose().catch(() => {});
    }
  }

  #serialise(frame: Frame, owners: (ElementHandle | undefined)[]): Promise<SerialisedDocument> {
    const isFrame = frame !== this.tab.page.mainFrame();
    const options = { ...this.flatten, isFrame, voidElements: VOID_ELEMENTS };
    if (isFrame || owners.length) return frame.evaluate(serialiseDocument, { ...options, owners });
    return this.tab.call(serialiseDocument, { ...options, owners: [] });
  }

  async #content(frame: Frame | undefined, { source }: FrameSlot): Promise<string> {
    const { frames } = this.tab.work;
    const load = frame && frames?.documents(frame).at(-1);
    const gap = (failure?: string): string => {
      this.gaps.push({ url: load?.request.url() || source || 'about:blank', load, failure });
      return '';
    };
    const isAtRest = (): boolean => !frame || (frames?.isAtRest(frame, source, this.#began) ?? true);
    if (!frame || !isAtRest()) return gap();
    const failure = load && this.#describeFailure(load);
    if (failure) return gap(failure);
    // Playwright would wait for a first document, which may never come.
    if (!frame.url() && source) return load?.error ? '' : gap();
    // This fails if the frame moves on or is removed meanwhile.
    const read = await this.document(frame).catch(() => undefined);
    if (!read || !isAtRest()) return gap();
    if (read.url.startsWith('chrome-error:')) return load?.error ? '' : gap('the browser refused it');
    const refusal = this.#describeFailure(read);
    if (refusal) return gap(refusal);
    this.hasScriptedFrame ||= read.hasScripts;
    // A document that its parent writes need never be closed.
    const isWritten = load ? load.error !== undefined : !source;
    return isWritten || (read.parsed && read.url !== 'about:blank') ? read.html : gap();
  }

  #describeFailure({ status, error }: Pick<PageCall, 'status' | 'error'>): string | undefined {
    if (status !== undefined && status >= 400)
      return this.tab.navigation?.context.route.acceptStatuses.includes(status) ? undefined : `HTTP ${status}`;
    return error === undefined || NO_DOCUMENT.test(error) ? undefined : error;
  }
}
