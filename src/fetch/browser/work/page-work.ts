import { readsFrames } from '../../../spider/settings/flatten.js';
import { readMessage } from '../../../util/errors.js';
import { getOrCreate } from '../../../util/maps.js';
import type { FetchContext } from '../../fetch-context.js';
import type { BareTab } from '../bare-tab.js';
import type { Activity, ActivityReport, KnownWork, Plan } from './activity.js';
import { CallLog, callKind, isOpen, type PageCall } from './call-log.js';
import { FrameLoads } from './frame-loads.js';
import { makesNoChange, staysUnchanged } from './in-page.js';
import { RouteLessons } from './route-lessons.js';
import { trackActivity } from './track-activity.js';
import { trackCalls } from './track-calls.js';
import { trackChannels } from './track-channels.js';
import { trackListeners } from './track-listeners.js';
import { trackTimers } from './track-timers.js';

const KEY = `Symbol.for('crawl-cluster.activity')`;
const SOURCES = `[${[trackTimers, trackCalls, trackChannels, trackListeners]}]`;
const TRACKER = `((plan) => (${trackActivity})(${KEY}, plan, ${SOURCES}.map((track) => (tracker) => track(tracker, ${callKind}))))`;
const LOOK_EVERY_MS = 25;
const NAVIGATED = /context was destroyed|navigated or closed|Cannot find (default execution )?context/i;

/** The tracker. It follows what shows only inside a page: timers, changes, and answers until they have been read. */
export const trackerScript = (plan: Plan): string => `${TRACKER}(${JSON.stringify(plan)})`;

/** What must all hold for a wait to end. */
export interface Wait {
  /** When to give up. */
  until: number;
  /** No such call is open. */
  calls?: (call: PageCall) => boolean;
  /** The tracker has no call open and no timer due, but for these kinds. The page must have the tracker. */
  idle?: KnownWork;
  /** For this long the content has not changed, and none of `calls` has ended. */
  quietMs?: number;
  isReady?: () => boolean | Promise<boolean>;
}

/** The record of what one request's page is doing, and the wait for it to finish. */
export class PageWork {
  readonly calls: CallLog;
  /** Set if the route flattens frames. */
  readonly frames: FrameLoads | undefined;
  readonly #longPolls = new Set<string>();
  #wake: (() => void) | undefined;

  constructor(
    private readonly tab: BareTab,
    private readonly context: Pick<FetchContext, 'attempt' | 'route'>,
    private readonly released: AbortSignal,
  ) {
    this.calls = new CallLog(tab, context.attempt.info.url, released);
    if (readsFrames(context.route)) this.frames = new FrameLoads(this.calls);
  }

  /** What the route's pages on this host have shown. */
  get lessons(): RouteLessons {
    const { attempt, route } = this.context;
    const key = `${route.name} ${URL.parse(attempt.info.url)?.host}`;
    return getOrCreate(attempt.task.routeLessons, key, () => new RouteLessons(attempt.task, key));
  }

  /** Whether this page or the route's earlier ones have shown that calls of this kind are not worth a wait. */
  isLongPoll({ kind }: PageCall): boolean {
    return this.#longPolls.has(kind) || this.lessons.known.endless.includes(kind);
  }

  addLongPolls(kinds: string[]): void {
    for (const kind of kinds) this.#longPolls.add(kind);
  }

  /** Runs a function in the page, from its source text, and gives it the page's tracker. */
  withTracker<Args extends unknown[], Result>(script: (activity: Activity, ...args: Args) => Result, ...args: Args) {
    return this.tab.call<Args, Result>(`(...args) => (${script})(window[${KEY}], ...args)`, ...args);
  }

  /** What the tracker has seen. */
  async report(): Promise<ActivityReport> {
    for (; ; await this.#pause()) {
      const report = await unlessNavigated(this.withTracker((activity) => activity.report()));
      if (report) return report;
    }
  }

  /** Says whether the page finished in time. It looks at least once, and follows the page if it moves on. */
  async wait(wait: Wait): Promise<boolean> {
    while (!(await unlessNavigated(this.#isFinished(wait)))) {
      if (Date.now() >= wait.until) return false;
      await this.#pause();
    }
    return true;
  }

  /** Has the wait look again at once, since its `isReady` may now hold. */
  wake(): void {
    this.#wake?.();
  }

  async #isFinished({ until, calls, idle, quietMs = 0, isReady }: Wait): Promise<boolean> {
    this.released.throwIfAborted();
    const hasCalled = (withinMs: number): boolean => {
      const since = Date.now() - withinMs;
      return !!calls && this.calls.all.some((call) => (isOpen(call) || (call.endedAt ?? 0) > since) && calls(call));
    };
    const staysStill = (): Promise<boolean> =>
      idle
        ? this.withTracker(makesNoChange, quietMs)
        : this.tab.call(staysUnchanged, quietMs, Boolean(this.context.route.flatten));

    if (idle && !(await this.withTracker((it, ms, known) => it.idle(ms, known), until - Date.now(), idle)))
      return false;
    if (quietMs && (Date.now() >= until || hasCalled(0) || !(await staysStill()))) return false;
    if (isReady && !(await isReady())) return false;
    return !hasCalled(quietMs);
  }

  #pause(): Promise<void> {
    return new Promise((resolve) => {
      this.#wake = resolve;
      setTimeout(resolve, LOOK_EVERY_MS);
    });
  }
}

export function unlessNavigated<Result>(work: Promise<Result>): Promise<Result | undefined> {
  return work.catch((error) => {
    if (NAVIGATED.test(readMessage(error))) return undefined;
    throw error;
  });
}
