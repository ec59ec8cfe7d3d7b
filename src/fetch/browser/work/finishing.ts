import { setTimeout as sleep } from 'node:timers/promises';
import { mayTake } from '../../../spider/may-take.js';
import type { Response } from '../../../spider/response.js';
import { redacted } from '../../../util/redaction.js';
import type { FetchContext } from '../../fetch-context.js';
import type { BareTab } from '../bare-tab.js';
import type { Plan, Sighting, Timeline } from './activity.js';
import { isAboutPage, isOpen, isSameSite, type PageCall } from './call-log.js';
import { describeFailure, failureKind, IF_NOT_NEEDED, isMissed, listFailedCalls } from './failed-calls.js';
import type { HandlerReads } from './handler-reads.js';
import { FOLLOW_MS, learnNeeds, learnTrust, TRUST } from './learn.js';
import type { PageWork } from './page-work.js';

/** How long a script may take that is not known to be needed. */
const SCRIPT_PATIENCE_MS = 2600;
const MAX_STAGES = 20;
const LOOK_EVERY_MS = 100;
/** The name of the lesson that a route's pages may rightly look blank. */
const BLANK = 'blank';

/** Work that only shows outside the page, with the page as it was before it. */
interface Stage {
  kinds: string[];
  trust: number;
  html: string;
}

/** The page at one moment. */
export interface Moment {
  response: Response;
  timeline: Timeline;
}

/**
 * Decides when one page is finished. The tracker waits for all that is not known to be harmless, and `goOn` for what it
 * can't see. `review` learns from what the handler has read, and waits longer if that shows the need.
 */
export class Finishing {
  readonly plan: Plan;
  readonly #stages: Stage[] = [];
  readonly #staged = new Set<PageCall | 'pointer'>();
  readonly #texts = new WeakSet<Response['text']>();
  #last: (Moment & { failed: PageCall[] }) | undefined;

  constructor(
    private readonly tab: BareTab,
    private readonly work: PageWork,
    private readonly context: FetchContext,
    /** Whether the document is used again once it has been read. */
    isKept: boolean,
  ) {
    const { task, route, attempt } = context;
    const { known } = work.lessons;
    const asksForPage = task.asksForPage.get(route.handle) ?? mayTake(route.handle, ['page', 'reread', 'followClicks']);
    const hurries = !(isKept || asksForPage || route.interact || route.paginate || route.capture || route.settle);
    const isCheck = work.lessons.startPage(attempt.info.run) || attempt.repeat;
    // A timer that can't be hurried is checked by waiting for it.
    const skipped = isCheck && !hurries ? { harmless: [], endless: [] } : route.settle && { harmless: [] };
    this.plan = { known: { ...known, ...skipped }, hurries, isCheck, loadsImages: !route.block.images };
  }

  /** Waits for the scripts that are still arriving, or moves the pointer. Says whether the page must be read again. */
  async goOn(moment: Moment, until: number, show: () => void): Promise<boolean> {
    this.#note(moment);
    if (this.#stages.length >= MAX_STAGES) return false;
    return (await this.#awaitScripts(moment, until, show)) || this.#movePointer(moment, show);
  }

  /** If not, middleware has replaced the response, and a later reading can't stand in for it. */
  hasRead({ text }: Response): boolean {
    return this.#texts.has(text);
  }

  #note(moment: Moment): void {
    this.#texts.add(moment.response.text);
    this.#last = { ...moment, failed: listFailedCalls(this.work.calls, this.context) };
  }

  /**
   * Throws if the page lacks the answer to a call. Gives the page anew if a longer wait, for which `look` reads it, has
   * changed what the handler reads.
   */
  async review(reads: HandlerReads, look?: () => Promise<Moment | undefined>): Promise<Response | undefined> {
    const first = this.#last;
    if (!first) return undefined;
    const html = first.response.text();
    let awaited = this.#findUnfinished(first, reads, this.#learnNeeds(reads));
    const isBlank = reads.looks === 'blank' && !this.work.lessons.isSkipped(BLANK) && this.#mayYetFill(first, reads);
    this.#refuseFailure(reads, awaited.size > 0);
    let latest = reads;
    if (look && (awaited.size || isBlank)) {
      const blankUntil = isBlank ? this.#within(FOLLOW_MS) : 0;
      this.context.attempt.awaiting = 'the page to finish';
      for (let moment = await look(); moment; moment = await look()) {
        this.#note(moment);
        latest = reads.on(moment.response.text());
        awaited = this.#dropEnded(awaited, moment, latest);
        if (!awaited.size && (latest.looks !== 'blank' || Date.now() > blankUntil)) break;
        await sleep(LOOK_EVERY_MS);
      }
      this.#learnNeeds(reads);
      this.#refuseFailure(latest, false);
    }
    const { response, timeline, failed } = this.#last ?? first;
    const { lessons } = this.work;
    const hasChanged = reads.differ(html, response.text(), true);
    if (isBlank && hasChanged) lessons.need(BLANK, 0);
    else if (isBlank) lessons.trust(BLANK, 'harmless', TRUST.noise);
    this.#refuseSilence(timeline, latest);
    learnTrust(lessons, { ...timeline, url: response.url });
    for (const call of failed) if (!lessons.answered.has(call.kind)) lessons.trust(failureKind(call), 'harmless', 1);
    if (this.plan.isCheck) lessons.noteCheck(this.context.attempt.info.run);
    return hasChanged ? response : undefined;
  }

  /** The site's own scripts come first, so that one of another site is not taken for the cause of what they do. */
  async #awaitScripts({ response }: Moment, until: number, show: () => void): Promise<boolean> {
    const open = this.work.calls.open.filter(
      (call) =>
        /^(script|stylesheet)$/.test(call.type) && !call.subframe && !this.#staged.has(call) && this.#awaits(call.kind),
    );
    const own = open.filter(({ request }) => isSameSite(request.url(), response.url));
    const scripts = own.length ? own : open;
    if (!scripts.length) return false;
    show();
    for (const call of scripts) this.#staged.add(call);
    const kinds = scripts.map(({ kind }) => kind);
    const isSure = own.length > 0 || kinds.some((kind) => this.work.lessons.isNeeded(kind));
    this.#stages.push({ kinds, trust: own.length ? TRUST.site : TRUST.outside, html: response.text() });
    const limit = isSure ? until : Math.min(until, (scripts[0]?.startedAt ?? 0) + SCRIPT_PATIENCE_MS);
    await this.work.wait({ until: limit, calls: (call) => scripts.includes(call) });
    for (const call of scripts.filter(isOpen)) if (!isSure) this.work.lessons.trust(call.kind, 'endless', TRUST.noise);
    return true;
  }

  async #movePointer({ response, timeline: { work } }: Moment, show: () => void): Promise<boolean> {
    const kinds = Object.keys(work).filter((kind) => work[kind]?.type === 'pointer' && this.#awaits(kind));
    if (!kinds.length || this.#staged.has('pointer')) return false;
    show();
    this.#staged.add('pointer');
    this.#stages.push({ kinds, trust: TRUST.noise, html: response.text() });
    // A script may pass over the first move, which browsers also send to a pointer at rest.
    for (const x of [1, 2]) await this.tab.cdp.send('Input.dispatchMouseEvent', { type: 'mouseMoved', x, y: 1 });
    return true;
  }

  #awaits(kind: string): boolean {
    return this.plan.isCheck || !this.work.lessons.isSkipped(kind);
  }

  /** Gives the kinds that were not known to be needed. */
  #learnNeeds(reads: HandlerReads): string[] {
    const { response, timeline, failed } = this.#last as Moment & { failed: PageCall[] };
    const { lessons } = this.work;
    const skipped = [...lessons.known.harmless, ...lessons.known.endless];
    for (const { kinds, trust, html } of this.#stages.splice(0)) {
      const isNeeded = reads.differ(html, response.text(), true);
      for (const kind of kinds) isNeeded ? lessons.need(kind, FOLLOW_MS) : lessons.trust(kind, 'harmless', trust);
    }
    const sample = { ...timeline, url: response.url, failed: new Set(failed.map(({ kind }) => kind)) };
    const news = timeline.steps.length > 1 ? learnNeeds(lessons, sample, reads) : [];
    for (const kind of skipped.filter((each) => lessons.isNeeded(each)))
      this.context.attempt.log.info(`from now on the route's pages wait for ${redacted(kind)}, which has changed one`);
    return news;
  }

  /** The work that the first wait gave up on, and that the page may need after all. Each kind has its time limit. */
  #findUnfinished({ response, timeline }: Moment, reads: HandlerReads, news: string[]): Map<string, number> {
    const { lessons } = this.work;
    const limit = (kind: string, { type, times, isOverdue, address = '' }: Sighting): number => {
      if (type === 'timer' && times) return news.includes(kind) ? FOLLOW_MS : 0;
      const { looks } = reads;
      if (type === 'timer') return looks === 'poor' && !lessons.isKnown(kind) ? FOLLOW_MS : 0;
      if (type !== 'call' || !isOverdue) return 0;
      if (lessons.isNeeded(kind)) return times ? (lessons.known.needed[kind] ?? 0) : Infinity;
      if (looks === 'blank' || (looks === 'poor' && !lessons.isKnown(kind))) return Infinity;
      const isLikely = looks === 'lacking' || lessons.answered.has(kind) || isAboutPage(address, response.url);
      return isLikely && !times && !lessons.isKnown(kind) ? 2 * FOLLOW_MS : 0;
    };
    const open = Object.entries(timeline.work).filter(([, { isOpen }]) => isOpen);
    return new Map(
      open.flatMap(([kind, sighting]) => (limit(kind, sighting) ? [[kind, this.#within(limit(kind, sighting))]] : [])),
    );
  }

  /** Gives what is still to be awaited. Work that outlasts its limit never ends, unless the page can't do without it. */
  #dropEnded(awaited: Map<string, number>, { timeline }: Moment, reads: HandlerReads): Map<string, number> {
    const { lessons } = this.work;
    const left = [...awaited].filter(([kind, until]) => {
      const { type, times, isOpen, address = '' } = timeline.work[kind] ?? { times: 0 };
      if (!isOpen || Date.now() < until) return isOpen;
      if (type === 'call' && !times && (lessons.isNeeded(kind) || /poor|blank/.test(reads.looks))) {
        const call = redacted(
          `${kind.split(' ', 1)} ${URL.parse(address.split(' ', 1)[0] ?? '', this.tab.page.url())}`,
        );
        throw new Error(
          `the page's call ${call} did not answer; raise timeoutMs if it is only slow, or ${IF_NOT_NEEDED}`,
        );
      }
      if (lessons.isNeeded(kind)) lessons.need(kind, 0);
      else if (type === 'timer') lessons.trust(kind, 'harmless', 1);
      return false;
    });
    return new Map(left);
  }

  /** A placeholder may be filled by work that can't be seen. A page that merely has nothing must show some. */
  #mayYetFill({ timeline }: Moment, reads: HandlerReads): boolean {
    return (
      reads.hasPlaceholder || Object.values(timeline.work).some(({ isOpen, type }) => isOpen && type !== 'pointer')
    );
  }

  /** While a call is still awaited, it may be the reason why the page looks as it does. */
  #refuseFailure(reads: HandlerReads, isAwaiting: boolean): void {
    const { lessons } = this.work;
    const missed = this.#last?.failed.find((call) =>
      isAwaiting ? lessons.isNeeded(call.kind) : isMissed(call, lessons, reads, this.context),
    );
    if (missed) throw new Error(describeFailure(missed));
  }

  #refuseSilence({ work }: Timeline, reads: HandlerReads): void {
    const [kind] =
      Object.entries(work).find(
        ([name, { type, times }]) => type === 'channel' && !times && this.work.lessons.isNeeded(name),
      ) ?? [];
    if (kind && reads.looks !== 'whole')
      throw new Error(`the page's ${redacted(kind)} sent nothing, and the page needs it`);
  }

  /** The time `ms` from now, or sooner if the attempt would have none left to say what went wrong. */
  #within(ms: number): number {
    return Date.now() + Math.min(ms, 0.7 * (this.context.attempt.deadline - Date.now()));
  }
}
