import { setTimeout as sleep } from 'node:timers/promises';
import type { Frame } from 'playwright';
import { succeedsWithin } from '../../../../util/async.js';
import type { FetchContext } from '../../../fetch-context.js';
import type { Tab } from '../../tab.js';
import { declineBanner, findBanner } from './autoconsent.js';

const LOOK_EVERY_MS = 500;
/** A frame that hangs, or a rule that waits in vain, must not cost the page. */
const FRAME_WITHIN_MS = 10_000;

/** Declines cookie banners for as long as a request has its tab, since one may come late and cover a button. */
export class BannerWatch {
  readonly #looks = new Map<Frame, Promise<unknown>>();
  /** Each rule gets one try, so that a banner which stays is not clicked for ever. */
  readonly #tried = new Set<string>();

  constructor(
    private readonly tab: Tab,
    private readonly released: AbortSignal,
    private readonly context: FetchContext,
  ) {
    void this.#watch();
  }

  /** Deals with the banners that show now. Says whether any has been found, so that the page must be read again. */
  async dismiss(): Promise<boolean> {
    this.context.attempt.awaiting = 'dismissBanners';
    // A look that is under way may have begun before the banner came.
    await Promise.all(this.#looks.values());
    await this.#look();
    return this.#tried.size > 0;
  }

  async #watch(): Promise<void> {
    for (await sleep(LOOK_EVERY_MS); !this.released.aborted; await sleep(LOOK_EVERY_MS)) void this.#look();
  }

  #look(): Promise<unknown> {
    const ms = Math.min(FRAME_WITHIN_MS, this.context.route.timeoutMs / 6);
    for (const frame of this.tab.page.frames()) {
      if (this.#looks.has(frame) || !frame.url().startsWith('http')) continue;
      // It fails when the frame moves on or goes, as a banner's own frame does once it is answered.
      const look = succeedsWithin(ms, this.#dismissIn(frame)).then(() => this.#looks.delete(frame));
      this.#looks.set(frame, look);
    }
    return Promise.all(this.#looks.values());
  }

  async #dismissIn(frame: Frame): Promise<void> {
    const rule = await findBanner(frame);
    if (rule === undefined || this.released.aborted || this.#tried.has(rule)) return;
    this.#tried.add(rule);
    // The rule's clicks, or the reload that they cause, could reach the tab's next request.
    this.tab.retire();
    const { attempt } = this.context;
    attempt.count('browser/banner_count');
    const isDeclined = await this.tab.contextState.consent.keep(this.tab, () => declineBanner(frame));
    if (isDeclined) attempt.log.debug(`declined a cookie banner (${rule})`);
    else attempt.log.warn(`dismissBanners could not decline a cookie banner (${rule}); click it away in interact`);
  }
}
