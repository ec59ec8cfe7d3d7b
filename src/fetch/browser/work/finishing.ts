import { mayUse } from '../../../spider/may-take.js';
import type { Response } from '../../../spider/response.js';
import { redacted } from '../../../util/redaction.js';
import type { FetchContext } from '../../fetch-context.js';
import type { BareTab } from '../bare-tab.js';
import type { Plan } from './activity.js';
import { isOpen, isSameSite, listLateFiles, type PageCall } from './call-log.js';
import { describeFailure, describeSilence, failureKind, isMissed, listFailedCalls } from './failed-calls.js';
import type { HandlerReads } from './handler-reads.js';
import { FOLLOW_MS, learnNeeds, learnTrust, TRUST } from './learn.js';
import { type Moment, Overtime } from './overtime.js';
import type { PageWork } from './page-work.js';

/** How long a script may take that is not known to be needed. */
const SCRIPT_PATIENCE_MS = 2600;
const MAX_STAGES = 20;
/** How often a page may be given more time. One slow call may lead to another. */
const MAX_ROUNDS = 4;

/** Work that only shows outside the page, with the page as it was before it. */
interface Stage {
  kinds: string[];
  trust: number;
  html: string;
}

interface LaterReader {
  moment(): Promise<Moment | undefined>;
  /** It calls `goOn`. */
  finished(selector: null): Promise<unknown>;
}

/**
 * Decides when one page is finished. The tracker waits for all that is not known to be harmless, and `goOn` for what it
 * can't see. `review` learns from what the handler has read, and waits longer if that shows the need.
 */
export class Finishing {
  readonly plan: Plan;
  readonly #stages: Stage[] = [];
  readonly #staged = new Set<PageCall>();
  /** How many of the page's waits for the pointer have had their move. */
  #moved = 0;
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
    const asksForPage = task.asksForPage.get(route.handle) ?? mayUse(route.handle, 'tab');
    const hurries = !(isKept || asksForPage || route.interact || route.paginate || route.capture || route.settle);
    const isCheck = work.lessons.startPage(attempt.info.run) || attempt.repeat;
    // A timer that can't be hurried is checked by waiting for it.
    const skipped = isCheck && !hurries ? { harmless: [], endless: [] } : route.settle && { harmless: [] };
    this.plan = { known: { ...known, ...skipped }, hurries, isCheck, loadsImages: !route.block.images };
  }

  /** Waits for the scripts that are still arriving, or moves the pointer. Says whether the page must be read again. */
  async goOn(moment: Moment, until: number, show: () => void): Promise<boolean> {
    this.#note(moment);
    const unawaited = Object.entries(moment.timeline.work).filter(
      ([, work]) => work.isOpen && !work.isOverdue && !work.times,
    );
    this.work.addLongPolls(unawaited.map(([kind]) => kind));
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
   * Throws if the page lacks the answer to a call. Gives the page anew if a longer wait has changed what the handler
   * reads. There is none without a `reader`.
   */
  async review(reads: HandlerReads, reader?: LaterReader): Promise<Response | undefined> {
    const first = this.#last;
    if (!first) return undefined;
    const { lessons } = this.work;
    const overtime = new Overtime(lessons, this.context.attempt, first, reads);
    let latest = reads;
    for (let round = 1; ; round++) {
      const isUnfinished = overtime.plan(this.#last ?? first, latest, this.#learnNeeds(reads));
      const waits = isUnfinished && reader && round <= MAX_ROUNDS;
      this.#refuseFailure(latest, !!waits);
      if (!waits) break;
      await overtime.wait(() => reader.moment());
      await reader.finished(null);
      latest = reads.on((this.#last ?? first).response.text());
    }
    const { response, timeline, failed } = this.#last ?? first;
    const hasChanged = reads.differ(first.response.text(), response.text());
    overtime.conclude(timeline, latest, hasChanged);
    const script = latest.looks === 'blank' && this.work.calls.open.find((call) => this.#staged.has(call));
    if (script) throw new Error(describeSilence(`script ${script.request.url()}`));
    learnTrust(lessons, { ...timeline, url: response.url });
    for (const call of failed) if (!lessons.answered.has(call.kind)) lessons.trust(failureKind(call), 'harmless', 1);
    if (this.plan.isCheck) lessons.noteCheck(this.context.attempt.info.run);
    return hasChanged ? response : undefined;
  }

  /** The site's own scripts come first, so that one of another site is not taken for the cause of what they do. */
  async #awaitScripts({ response, timeline }: Moment, until: number, show: () => void): Promise<boolean> {
    const open = listLateFiles(this.work.calls, timeline).filter(
      (call) => !this.#staged.has(call) && this.#awaits(call.kind),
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
    // The tracker makes up a move only for what its plan lists, and the route may have learned more since.
    const isDue = (kind: string): boolean => this.#awaits(kind) || !this.plan.known.harmless.includes(kind);
    const kinds = Object.keys(work).filter((kind) => work[kind]?.type === 'pointer' && isDue(kind));
    const listeners = kinds.reduce((sum, kind) => sum + (work[kind]?.listeners ?? 0), 0);
    if (listeners <= this.#moved) return false;
    show();
    this.#moved = listeners;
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
    const hasClock = Object.values(timeline.work).some(
      ({ type, isOpen, changed }) => type === 'timer' && isOpen && changed,
    );
    for (const { kinds, trust, html } of this.#stages.splice(0)) {
      const isNeeded = reads.differ(html, response.text(), hasClock);
      for (const kind of kinds) isNeeded ? lessons.need(kind, FOLLOW_MS) : lessons.trust(kind, 'harmless', trust);
    }
    const sample = { ...timeline, url: response.url, failed: new Set(failed.map(({ kind }) => kind)) };
    const news = timeline.steps.length > 1 ? learnNeeds(lessons, sample, reads) : [];
    for (const kind of skipped.filter((each) => lessons.isNeeded(each)))
      this.context.attempt.log.info(`from now on the route's pages wait for ${redacted(kind)}, which has changed one`);
    return news;
  }

  /** While a call is still awaited, it may be the reason why the page looks as it does. */
  #refuseFailure(reads: HandlerReads, isAwaiting: boolean): void {
    const { lessons } = this.work;
    const missed = this.#last?.failed.find((call) =>
      isAwaiting ? lessons.isNeeded(call.kind) : isMissed(call, lessons, reads, this.context),
    );
    if (missed) throw new Error(describeFailure(missed));
  }
}
