import { setTimeout as sleep } from 'node:timers/promises';
import type { Response } from '../../../spider/response.js';
import type { AttemptState } from '../../attempt-state.js';
import type { Sighting, Timeline } from './activity.js';
import { isAboutPage } from './call-log.js';
import { describeSilence } from './failed-calls.js';
import type { HandlerReads } from './handler-reads.js';
import { FOLLOW_MS, TRUST } from './learn.js';
import type { RouteLessons } from './route-lessons.js';

const LOOK_EVERY_MS = 100;
/** For a call that the page may need, although it looks as if it did not. */
const LIKELY_CALL_MS = 10_000;
/** The name of the lesson on whether a page that looks blank is yet to be filled. */
const BLANK = 'blank';

/** The page at one moment. */
export interface Moment {
  response: Response;
  timeline: Timeline;
}

/** A further wait, for work that the tracker gave up on and that the handler's reading shows to be needed after all. */
export class Overtime {
  /** By kind: until when it is awaited. */
  readonly #awaited = new Map<string, number>();
  readonly #givenUp = new Set<string>();
  /** Until when a blank page is given to fill. It is 0 for any other. */
  readonly #blankUntil: number;

  constructor(
    private readonly lessons: RouteLessons,
    private readonly attempt: Pick<AttemptState, 'deadline' | 'awaiting'>,
    { timeline }: Moment,
    private readonly reads: HandlerReads,
  ) {
    // A placeholder may be filled by work that can't be seen. A page that merely has nothing must show some.
    const isAtWork = Object.values(timeline.work).some(({ isOpen, type }) => isOpen && type !== 'pointer');
    const mayFill = reads.hasPlaceholder || (isAtWork && reads.looks === 'blank');
    this.#blankUntil = mayFill && !lessons.isSkipped(BLANK) ? this.#within(FOLLOW_MS) : 0;
  }

  /** Says whether there is anything to wait for. `news` are the kinds that this page has shown to be needed. */
  plan({ response, timeline }: Moment, reads: HandlerReads, news: string[]): boolean {
    for (const [kind, sighting] of Object.entries(timeline.work)) {
      if (!sighting.isOpen || this.#givenUp.has(kind)) continue;
      const isNewRepeat = sighting.type === 'timer' && news.includes(kind);
      const ms = isNewRepeat ? FOLLOW_MS : this.#findPatience(kind, sighting, reads, response.url);
      if (ms) this.#awaited.set(kind, this.#within(ms));
    }
    return this.#isWaiting(reads);
  }

  async wait(look: () => Promise<Moment | undefined>): Promise<void> {
    this.attempt.awaiting = 'the page to finish';
    for (let moment = await look(); moment; moment = await look()) {
      const reads = this.reads.on(moment.response.text());
      for (const [kind, until] of this.#awaited) {
        const sighting = moment.timeline.work[kind];
        if (sighting?.isOpen && Date.now() < until) continue;
        this.#awaited.delete(kind);
        if (sighting?.isOpen) this.#giveUp(kind, sighting, reads, moment.response.url);
      }
      if (!this.#isWaiting(reads)) return;
      await sleep(LOOK_EVERY_MS);
    }
  }

  /** Learns whether waiting helped, and throws if the page still lacks what the route's other pages were given. */
  conclude({ work }: Timeline, reads: HandlerReads, hasChanged: boolean): void {
    const { lessons } = this;
    const isSilent = (kind: string): boolean =>
      work[kind]?.type === 'channel' && !work[kind].times && lessons.isNeeded(kind);
    const channel = reads.looks !== 'whole' && Object.keys(work).find(isSilent);
    if (channel) throw new Error(describeSilence(channel));
    if (!this.#blankUntil) return;
    if (reads.hasPlaceholder && lessons.isNeeded(BLANK))
      throw new Error('the page still shows a placeholder; if it is only slow, name what must be there in waitFor');
    if (hasChanged && reads.looks !== 'blank') lessons.need(BLANK, 0);
    else lessons.trust(BLANK, 'harmless', TRUST.noise);
  }

  #isWaiting(reads: HandlerReads): boolean {
    return this.#awaited.size > 0 || (Date.now() < this.#blankUntil && reads.looks === 'blank');
  }

  /** How much longer work that is still open is worth waiting for. */
  #findPatience(kind: string, sighting: Sighting, reads: HandlerReads, url: string): number {
    const { type, times, isOverdue, address = '' } = sighting;
    const { lessons } = this;
    if (type === 'timer') return !times && !lessons.isKnown(kind) && reads.looks === 'poor' ? FOLLOW_MS : 0;
    if (type !== 'call' || !isOverdue) return 0;
    if (lessons.isNeeded(kind)) return times ? (lessons.known.needed[kind] ?? 0) : Number.POSITIVE_INFINITY;
    const { looks } = reads;
    if (looks === 'blank') return Number.POSITIVE_INFINITY;
    if (lessons.isKnown(kind)) return 0;
    const isAbout = isAboutPage(address, url);
    if (looks === 'poor' && isAbout) return Number.POSITIVE_INFINITY;
    const isLikely = looks !== 'whole' || lessons.answered.has(kind) || isAbout;
    return isLikely && !times ? LIKELY_CALL_MS : 0;
  }

  /** Work that outlasts its time never ends, unless the page can't do without it. */
  #giveUp(kind: string, { type, times, address = '' }: Sighting, reads: HandlerReads, url: string): void {
    const { lessons } = this;
    this.#givenUp.add(kind);
    const { looks } = reads;
    const isMissed = looks === 'blank' || (looks === 'poor' && isAboutPage(address, url));
    const mayBringValues = isMissed && lessons.countHarmless(kind) < TRUST.noise;
    if (type === 'call' && !times && (lessons.isNeeded(kind) || reads.hasPlaceholder || mayBringValues))
      throw new Error(describeSilence(`call ${kind.split(' ', 1)} ${URL.parse(address.split(' ', 1)[0] ?? '', url)}`));
    if (lessons.isNeeded(kind)) lessons.need(kind, 0);
    else if (type === 'timer') lessons.trust(kind, 'harmless', 1);
  }

  /** The time `ms` from now, or sooner if the attempt would have none left to say what went wrong. */
  #within(ms: number): number {
    return Date.now() + Math.min(ms, 0.7 * (this.attempt.deadline - Date.now()));
  }
}
