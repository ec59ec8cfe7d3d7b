import { setTimeout as sleep } from 'node:timers/promises';
import { SHADOW_MARK } from '../../../html/flattened.js';
import { createResponse, type Response } from '../../../spider/response.js';
import { RESPONSE_DEFAULTS } from '../../../spider/settings.js';
import type { ResolvedRoute } from '../../../spider/spider.js';
import { tooLarge } from '../../body.js';
import type { FetchContext } from '../../fetch-context.js';
import { isSuccess } from '../../statuses.js';
import type { Tab } from '../tab.js';
import { isFetch, type PageCall } from '../work/call-log.js';
import { describeFailure, findBlockingFailure } from '../work/failed-calls.js';
import type { Moment } from '../work/overtime.js';
import { unlessNavigated } from '../work/page-work.js';
import { FlatReader } from './flatten/flat-reader.js';
import { unhide } from './hide-page.js';
import { type Snapshot, snapshotWhenReady } from './in-page.js';
import { mayHide } from './may-hide.js';
import type { Navigation } from './navigation.js';
import { markStyledAway } from './styled-away.js';

/** For a route with `settle: true`, and for one with `settle: false` and no `waitFor`. */
const QUIET_MS = { forced: 250, untracked: 500 };
const QUIET_LIMIT_MS = 5000;
/** A page that is still at work after this long is read, and then judged by what its handler finds. */
const FINISH_LIMIT_MS = 10_000;
const LOOK_EVERY_MS = 1000;
/** How long a page that lacks `waitFor` must stay at one URL: to be judged by that URL, and to count as finished. */
const STAYS_MS = { arrived: 1500, finished: 5000 };

interface Reading {
  /**
   * `other page`: it shows a ban or an ended login, or a redirect has left the route. `error page`: its status is one
   * that the route accepts, and it lacks what `waitFor` names.
   */
  state: 'ready' | 'other page' | 'error page';
  response: Response;
  timeline?: Snapshot['timeline'];
}

/** Reads the DOM once it is ready, following the page if it moves on meanwhile. A raw answer gives no reading. */
export class Reader {
  readonly #maxLength: number;
  readonly #flat: FlatReader | undefined;
  #checkedAt = 0;
  #shown = { url: '', since: 0 };

  constructor(
    private readonly tab: Tab,
    private readonly navigation: Navigation,
    private readonly context: FetchContext,
    /** Whether the document is used again once it has been read, and so must not be hidden. */
    private readonly isKept: boolean,
  ) {
    this.#maxLength = maxDomLength(context.route);
    if (context.route.flatten) this.#flat = new FlatReader(tab, context.route.flatten, this.#maxLength);
  }

  /** The page when `waitFor` matches and it has finished. An error page that lacks it, once that has gone quiet. */
  async first(): Promise<Reading | undefined> {
    const { waitFor = null, settle } = this.context.route;
    const reading = await this.finished(waitFor);
    if (!reading || reading.state === 'other page') return reading;
    if (reading.state === 'ready' && (settle === undefined || (!settle && waitFor !== null))) return reading;
    const until = Date.now() + Math.min(QUIET_LIMIT_MS, (this.context.attempt.deadline - Date.now()) / 2);
    const { work, finishing } = this.navigation;
    const calls = (call: PageCall): boolean => !finishing || !isFetch(call);
    await work.wait({ until, calls, idle: finishing?.plan.known, quietMs: QUIET_MS[settle ? 'forced' : 'untracked'] });
    return this.finished(waitFor);
  }

  /** The page when `selector` matches and its work has ended. */
  async finished(selector: string | null): Promise<Reading | undefined> {
    const { finishing } = this.navigation;
    const limitMs = Math.min(FINISH_LIMIT_MS, (this.context.attempt.deadline - Date.now()) / 3);
    for (;;) {
      const reading = await this.when(selector, finishing ? limitMs : 0);
      if (reading?.state !== 'ready' || !reading.timeline) return reading;
      if (!(await finishing?.goOn(toMoment(reading), Date.now() + limitMs, () => unhide(this.tab)))) return reading;
    }
  }

  /** The page as it is now, for a wait that goes on after the handler has had it. */
  async moment(): Promise<Moment | undefined> {
    unhide(this.tab);
    const reading = await this.when(null, LOOK_EVERY_MS / 4);
    return reading && toMoment(reading);
  }

  /** Asks once more whether it is the route's page, before anything is done that only such a page would answer. */
  async beforeUse({ response }: Reading): Promise<Reading> {
    const { endsWait, isElsewhere } = this.context;
    const isOther = (await endsWait?.(response, true)) || (await isElsewhere?.(response.url));
    return { state: isOther ? 'other page' : 'ready', response };
  }

  /** Once `selector` matches, the page has `finishMs` to finish. */
  async when(selector: string | null, finishMs = 0): Promise<Reading | undefined> {
    const { route } = this.context;
    const { deadline, signal } = this.context.attempt;
    const patience = Math.min(0.9 * (deadline - Date.now()), Math.max(30_000, route.timeoutMs / 2));
    const giveUpAt = Date.now() + patience;
    let [parsed, isBusy] = [false, false];
    let finishBy = finishMs && Number.POSITIVE_INFINITY;
    while (!this.navigation.raw) {
      signal.throwIfAborted();
      if (this.navigation.interstitial.showing) {
        await this.navigation.passInterstitial();
        continue;
      }
      const left = giveUpAt - Date.now();
      if (left <= 0 && this.#flat?.stillLoading) throw new Error(this.#flat.stillLoading);
      if (left <= 0 && selector !== null && !isBusy) {
        const cause = parsed ? '' : 'the page was still loading; raise timeoutMs if it is only slow';
        throw new Error(
          `waitFor "${selector}" not found in ${Math.round(patience / 100) / 10} s${cause ? `: ${cause}` : ''}`,
        );
      }
      const ms = Math.min(left > 0 ? left : LOOK_EVERY_MS, LOOK_EVERY_MS, finishMs || LOOK_EVERY_MS);
      const snapshot = await this.#look(selector, ms, left > 0 && Date.now() < finishBy);
      isBusy = snapshot?.state === 'busy';
      if (isBusy || snapshot?.state === 'ready') this.navigation.waited = true;
      if (isBusy) finishBy = Math.min(finishBy, Date.now() + finishMs - ms);
      if (snapshot?.url.startsWith('chrome-error:')) throw new Error('the page moved on to one that did not load');
      if (snapshot?.url.startsWith('about:')) throw new Error(`the page moved on to ${snapshot.url}`);
      parsed = snapshot?.parsed === true && !this.navigation.leaving;
      if (!snapshot || !parsed) await sleep(10);
      else {
        const ready = snapshot.state === 'ready';
        if (ready && snapshot.html) snapshot.html = await markStyledAway(snapshot.html, this.tab, route);
        const response = this.#toResponse(snapshot);
        // A call that never ends must not hide an ended login for good.
        const isAtWork = (isBusy || this.navigation.work.calls.open.length > 0) && left > 2 * LOOK_EVERY_MS;
        if (await this.#isOtherPage(response, ready, isAtWork, patience)) return { state: 'other page', response };
        if (ready) return { state: 'ready', response, timeline: snapshot.timeline };
        if (isBusy) continue;
        if (!isSuccess(response.status)) return { state: 'error page', response };
        const failed = this.navigation.finishing && findBlockingFailure(this.navigation.work, this.context);
        if (failed) throw new Error(`waitFor "${selector}" not found: ${describeFailure(failed)}`);
      }
    }
    return undefined;
  }

  /** A page that is ready ends the wait anyway, and is judged when it has been read for the last time. */
  async #isOtherPage(response: Response, isReady: boolean, isBusy: boolean, patienceMs: number): Promise<boolean> {
    const { endsWait, isElsewhere } = this.context;
    if (this.navigation.handedOver) return false;
    if (isReady) return !!(await endsWait?.(response, false));
    const now = Date.now();
    if (now - this.#checkedAt < 0.9 * LOOK_EVERY_MS) return false;
    this.#checkedAt = now;
    if (await this.context.isWaitForHidden?.(response)) return true;
    if (this.#shown.url !== response.url) this.#shown = { url: response.url, since: now };
    const hasStayed = (ms: number): boolean =>
      now - this.#shown.since >= Math.min(ms, patienceMs - 2.5 * LOOK_EVERY_MS);
    if (await endsWait?.(response, hasStayed(STAYS_MS.finished) && !isBusy)) return true;
    return hasStayed(STAYS_MS.arrived) && !!(await isElsewhere?.(response.url));
  }

  #toResponse({ url, html, hasShadowRoot, bodyBytes }: Snapshot): Response {
    const { maxBodyBytes } = this.context.route;
    // A document can be whole before the tab's meter has started.
    if (bodyBytes > maxBodyBytes) throw tooLarge(maxBodyBytes);
    if (html === null) throw tooLarge(this.#maxLength, 'rendered page');
    const { status = 200, headers = {} } = this.navigation.head ?? {};
    return createResponse({ url, status, headers }, hasShadowRoot ? html + SHADOW_MARK : html);
  }

  async #look(selector: string | null, ms: number, finishes: boolean): Promise<Snapshot | undefined> {
    if (this.#flat) return unlessNavigated(this.#lookFlat(this.#flat, selector, ms, finishes));
    const early = this.context.endsWait !== undefined && this.#checkedAt === 0;
    const hide = !this.isKept && mayHide(this.context);
    this.tab.hidden = hide;
    const look = { selector, ms, early, maxLength: this.#maxLength, hide, finishes };
    const snapshot = await unlessNavigated(this.tab.call(snapshotWhenReady, look));
    if (snapshot?.state !== 'unknown' || selector === null) return snapshot;
    // Not CSS, so one of Playwright's own selectors, such as text=Price.
    await this.tab.standby.wake();
    if (await unlessNavigated(this.tab.page.locator(selector).count())) return this.#look(null, ms, finishes);
    await sleep(50);
    return snapshot;
  }

  async #lookFlat(flat: FlatReader, selector: string | null, ms: number, finishes: boolean): Promise<Snapshot> {
    const look = { selector: null, ms, early: false, maxLength: 0, hide: false, finishes };
    const own = finishes ? await this.tab.call(snapshotWhenReady, look) : undefined;
    const snapshot = await flat.look(selector, ms);
    return own?.state === 'busy' && snapshot.state === 'ready' ? { ...snapshot, state: 'busy' } : snapshot;
  }
}

const toMoment = ({ response, timeline = { work: {}, steps: [] } }: Reading): Moment => ({ response, timeline });

/** Scripts may rightly build far more than was sent, so a small `maxBodyBytes` does not bind the DOM. */
export function maxDomLength({ maxBodyBytes }: ResolvedRoute): number {
  return Math.max(maxBodyBytes, RESPONSE_DEFAULTS.maxBodyBytes);
}
