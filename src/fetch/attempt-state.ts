import type { Logger } from 'pino';
import { addToIncident, type IncidentKind, type Incidents, toExample } from '../store/incidents.js';
import { abortable } from '../util/async.js';
import { redacted } from '../util/redaction.js';
import type { TaskServices } from './task-services.js';

/** What is known of a request before it is fetched. */
export interface RequestInfo {
  run: number;
  route: string;
  url: string;
  /** The host name of the start URL that the request descends from. */
  site: string;
  /** The page that led to it. */
  referer?: string;
  /** Which user's login that start URL had, if any. */
  urlUser?: string;
  /** Whether its URL is http, and one on the way to it was https. */
  downgraded?: boolean;
}

/** The state of one attempt at a request. The page's fetch and its subrequests all share it. */
export class AttemptState<Task extends TaskServices = TaskServices> {
  /** Committed with the attempt's result. */
  readonly stats: Record<string, number> = {};
  /** For the causes of its run. These are committed too, if it has any. */
  incidents: Incidents | undefined;
  /** The proxy and user agent that the settings chose, not any that the request named. A handler's `fetch` reuses them. */
  readonly identity: { proxy?: string; userAgent?: string } = {};
  /** Whether the page may have been fetched before in this run, so that a browser must not use its HTTP cache. */
  repeat = false;
  /** Whether a stored copy of the page has proved to be of no use. */
  distrustsCopy = false;
  /** Whether it goes without the spider's login, to show what a guest gets. */
  asGuest = false;
  /** Whether it is only compared with a result in hand, whose saved files it must not replace. */
  isComparison = false;
  /** Whether it has sent a request. Requeuing would send that again, so from then on it waits for permits in its slot. */
  underway = false;
  /** When `withTimeout` runs out, as `Date.now()` counts. */
  deadline = Number.POSITIVE_INFINITY;
  /** What it is waiting for, to complete "while waiting for" in the error of a timeout. */
  awaiting: string | undefined;
  readonly #control = new AbortController();
  #timer: NodeJS.Timeout | undefined;
  #log: Logger | undefined;

  constructor(
    readonly task: Task,
    readonly info: RequestInfo,
  ) {}

  get signal(): AbortSignal {
    return this.#control.signal;
  }

  get log(): Logger {
    this.#log ??= this.task.log.child({ route: this.info.route, url: redacted(this.info.url) });
    return this.#log;
  }

  count(stat: string, amount = 1): void {
    this.stats[stat] = (this.stats[stat] ?? 0) + amount;
  }

  /** Forgets what was counted for a result that is not used. What went over the network stays counted. */
  discardStats(): void {
    this.incidents = undefined;
    for (const stat of Object.keys(this.stats)) if (!/^(downloader|auto)\//.test(stat)) delete this.stats[stat];
  }

  /** Notes something that its run is to report. `subject` and `error` serve as the example. */
  note(kind: IncidentKind, subject = this.info.url, error?: string): void {
    this.incidents ??= {};
    const known = this.incidents[kind];
    this.incidents[kind] = addToIncident(known, { count: 1, example: known?.example ?? toExample(subject, error) });
  }

  /** Ends the attempt with `reason`, whatever middleware or a handler may catch. */
  cancel(reason?: unknown): void {
    this.#control.abort(reason);
  }

  /** Like `cancel`, for a caller that is inside the attempt and must stop too. */
  abort(error: Error): never {
    this.cancel(error);
    throw error;
  }

  /** Settles as `work` does, unless the attempt is cancelled first. It is cancelled after `timeoutMs`. */
  async withTimeout<Result>(timeoutMs: number, work: () => Promise<Result>): Promise<Result> {
    const timer = setTimeout(() => {
      const stage = this.awaiting ? ` while waiting for ${this.awaiting}` : '';
      this.cancel(new Error(`timed out after ${timeoutMs} ms (timeoutMs)${stage}`));
    }, timeoutMs);
    this.#timer = timer;
    this.deadline = Date.now() + timeoutMs;
    try {
      return await abortable([this.signal], work());
    } finally {
      clearTimeout(timer);
    }
  }

  /** Gives the next part of the work all of the time that `withTimeout` was given. */
  renewTimeout(timeoutMs: number): void {
    this.restartTimeout();
    this.deadline = Date.now() + timeoutMs;
  }

  /** Starts the timeout again. `deadline` stays, so that no wait is planned around the extra time. */
  restartTimeout(): void {
    this.#timer?.refresh();
  }
}
