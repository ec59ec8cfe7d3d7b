/** What a route has shown of its kinds of work. A kind is a call's method and path, or a timer's delay and code. */
export interface KnownWork {
  /** These change nothing that the handler reads, such as the calls and timers of analytics. */
  harmless: string[];
  /** Nor do these, and they never end: clocks, pollers, and calls and sockets that stay open. */
  endless: string[];
  /**
   * These do. The number says for how many milliseconds one that repeats is followed. For a channel, it is the silence
   * after which no more messages are awaited.
   */
  needed?: Record<string, number>;
}

/** How the tracker is to wait for a document. */
export interface Plan {
  known: KnownWork;
  /** Whether harmless and endless timers are run ahead of their time, in case this is a page that they do change. */
  hurries: boolean;
  /** Whether work that is known to change nothing is watched all the same. */
  isCheck: boolean;
  /** If not, a script that waits for an image is told that it has loaded. */
  loadsImages: boolean;
}

/**
 * - `call`: a fetch or an XHR, until its answer has been read;
 * - `channel`: a socket, a stream or a worker, which sends messages;
 * - `listener`: a script's wait for a lock, or for the document or an image to load;
 * - `pointer`: its wait for a move of the pointer, which only a real one can end;
 * - `task`: what the browser does in a moment, such as a layout or a look into a database.
 */
export type WorkType = 'call' | 'timer' | 'channel' | 'listener' | 'pointer' | 'task';

/** What one page has shown of one kind of work. */
export interface Sighting {
  type: WorkType;
  /** How often the page has heard from it. */
  times: number;
  /** Whether the DOM changed as a result. */
  changed?: boolean;
  /** Whether one was still going on when the page was read, and whether it would be awaited if there were more time. */
  isOpen?: boolean;
  isOverdue?: boolean;
  isHurried?: boolean;
  /** Of a call: its URL and body, the kind of timer that made every one, and whether the page read an answer. */
  address?: string;
  timer?: string;
  isRead?: boolean;
  /** Of a channel: the longest silence between two messages, and how long after its opening the last came. */
  gapMs?: number;
  lastMs?: number;
  /** Of the pointer: how often a script has begun to wait for a move. */
  listeners?: number;
  /** How many steps there were when the page first heard from it. */
  step?: number;
}

/** The DOM after a change, and the kinds of work that led to it, first cause first. */
export interface Step {
  html: string;
  causes: string[];
  gapMs?: number;
}

/** What there is to learn from a page. It has steps from the moment that work of an unknown kind could change it. */
export interface Timeline {
  work: Record<string, Sighting>;
  steps: Step[];
  /** The URLs of the scripts that had arrived. */
  scripts?: string[];
}

/** What the page did since its document was loaded, or since `begin`. */
export interface ActivityReport {
  calls: { kind: string; failed: boolean }[];
  /** The answers that it read as text or JSON. */
  replies: string[];
  work: Timeline['work'];
  /** The elements that wait to be laid out or scrolled to. */
  observed: string[];
  /** Whether something that began before `begin` has made a call, read an answer or changed this page's content. */
  interference: boolean;
  /** Whether the document has opened a socket, a worker or a database. */
  hasOtherSources: boolean;
}

/** What the tracker offers to other scripts in the page. */
export interface Activity {
  /** How often the DOM has changed, other than by a clock or an earlier page's timer. */
  changes(): number;
  /** All that starts from now on belongs to a new page of the same document. */
  begin(hidden: boolean): void;
  /** Waits up to `ms` until the page has no call open and no timer due, and says whether it came to that. */
  idle(ms: number, known?: KnownWork): Promise<boolean>;
  /**
   * The same, and then it runs what its plan has it hurry. `setHidden` is told as soon as the page seems to have finished,
   * which is before the browser would lay it out, and again if it has not after all.
   */
  finish(ms: number, setHidden?: (isHidden: boolean) => void): Promise<boolean>;
  /** Waits up to `ms` for anything to happen. */
  next(ms: number): Promise<void>;
  report(): ActivityReport;
  timeline(): Timeline;
}

/** A piece of work that has not ended. */
export interface Job {
  kind: string;
  type: WorkType;
  /** The page of the document that started it. */
  page: number;
  /** The kinds of work that led to it, its own among them, and when each began. Tasks and brief timers are left out. */
  causes: Map<string, number>;
  /** How many tasks and brief timers in a row have led to it. */
  depth: number;
  /** When it is no longer awaited. */
  until: number;
  /** Set for a timer. */
  dueAt?: number;
  /** Makes it happen now. */
  hurry?: () => void;
}

/** What the tracker offers to the scripts that follow each type of work. */
export interface Tracker {
  plan: Plan;
  /** The page that the document shows now. */
  page(): { number: number; hidden: boolean; report: ActivityReport };
  /** The job whose result the page is dealing with just now. */
  current(): Job | undefined;
  sighting(job: Job): Sighting;
  /** The kind of a callback: `name`, and a hash of its code and its callers. */
  nameCode(name: string, callback: unknown, callers?: string): string;
  /** A brief job is too common to be a cause, and is always awaited. */
  start(type: WorkType, kind: string, ms: number, isBrief?: boolean): Job;
  /** Until when a job is followed that an earlier one of its kind has led to. `ms` is for a kind that is not known. */
  followUntil(job: Job, ms: number): number;
  /** Says that the page is about to hear from a job: by a promise, or else by the listeners of `target` or of one event. */
  hear(job: Job, target?: EventTarget | Event): void;
  end(job: Job | undefined): void;
  /** Runs a timer's callback. */
  fire(job: Job, callback: () => unknown): void;
  /** How long a call must be put off, so that a hurried timer does not send it sooner than it would have. */
  postponement(kind: string): number;
  /** Sets a timer that is not taken for the page's own. */
  later(callback: () => unknown, ms?: number): void;
  /** Replaces a method, keeping its name, its length and its native look. */
  wrap<Self, Args extends unknown[], Result>(
    owner: object,
    name: PropertyKey,
    instead: (original: (...args: Args) => Result, args: Args, self: Self) => Result,
  ): void;
  /** Has `look` called when the page seems finished, to start jobs for what can't be seen as it begins. */
  beforeFinish(look: () => void): void;
}
