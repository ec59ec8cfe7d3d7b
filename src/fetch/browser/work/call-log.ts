import type { Frame, Page, Request, Response } from 'playwright';
import { unlessThrown } from '../../../util/errors.js';
import { getOrCreate } from '../../../util/maps.js';
import { registrableDomain } from '../../session/site.js';
import type { BareTab } from '../bare-tab.js';
import type { Timeline } from './activity.js';

/** These need never end, and bring nothing that a wait could count on. */
const UNFOLLOWED = new Set(['eventsource', 'media', 'ping']);

/** Anything that a page, its frames or its workers have asked of the network. */
export interface PageCall {
  readonly request: Request;
  /** Chromium's resource type, such as `document`, `script` or `xhr`. */
  readonly type: string;
  readonly kind: string;
  /** Absent for the page's own calls. */
  readonly subframe: Frame | undefined;
  readonly startedAt: number;
  endedAt?: number;
  status?: number;
  /** Chromium's error. */
  error?: string;
  /** Whether the page set off for another document while it was open. It may then never be seen to end. */
  isAbandoned?: boolean;
}

export const everyCall = (): boolean => true;
export const isOpen = ({ endedAt, isAbandoned }: PageCall): boolean => endedAt === undefined && !isAbandoned;
export const isFetch = ({ type }: PageCall): boolean => type === 'fetch' || type === 'xhr';
export const loadsPage = ({ request, subframe }: PageCall): boolean => request.isNavigationRequest() && !subframe;

/** A call's kind begins with its method. Every other kind begins with a small letter. */
export const isCallKind = (kind: string): boolean => /^[A-Z]/.test(kind);

/** A call without its numbers and its page's slug. The tracker runs this from its source text, so it must stand alone. */
export function callKind(method: string, url: URL | null, pageUrl: string): string {
  const slug = pageUrl.split(/[/?&=#]/).at(-1);
  const parts = url?.pathname.split('/').map((part) => (/\d/.test(part) || (part && part === slug) ? '*' : part));
  return `${method.toUpperCase()} ${url?.host ?? ''}${parts?.join('/') ?? ''}`;
}

/** `address` is a call's URL, which may be relative, and may be followed by a space and its body. */
export function isSameSite(address: string, pageUrl: string): boolean {
  const host = URL.parse(address.split(' ', 1)[0] ?? '', pageUrl)?.hostname ?? '';
  return registrableDomain(host) === registrableDomain(new URL(pageUrl).hostname);
}

/** Whether a call names its page, by the last part of that page's URL or by a number in it. */
export function isAboutPage(address: string, pageUrl: string): boolean {
  const withoutOrigin = (url: string): string => url.replace(/^\w+:\/\/[^/]*/, '');
  const parts = withoutOrigin(pageUrl).match(/[^/?&=#]+/g) ?? [];
  const names = [...parts.slice(-1), ...(parts.join(' ').match(/\d+/g) ?? [])];
  const words = new Set([
    ...(withoutOrigin(address).match(/[\w%.-]+/g) ?? []),
    ...(withoutOrigin(address).match(/\d+/g) ?? []),
  ]);
  return names.some((name) => words.has(name));
}

/** The scripts and stylesheets that a reading of the page lacks. A script may have ended while the reading was on its way. */
export function listLateFiles({ all }: CallLog, { scripts }: Timeline): PageCall[] {
  const isLate = ({ type, request, error }: PageCall): boolean =>
    type === 'script' && !error && !request.redirectedFrom() && scripts?.includes(request.url()) === false;
  return all
    .slice(all.findLastIndex(loadsPage) + 1)
    .filter((call) => /^(script|stylesheet)$/.test(call.type) && !call.subframe && (isOpen(call) || isLate(call)));
}

/** A test for the calls that start from now on. */
export function startedFromNow(): (call: PageCall) => boolean {
  const now = Date.now();
  return ({ startedAt }) => startedAt >= now;
}

/** The logs that each tab's events go to. Playwright takes long to add or remove a listener, so a tab keeps its own. */
const watchingLogs = new WeakMap<Page, Set<CallLog>>();

/** A page's calls, as Playwright's network events show them. Nothing else that waits listens to those. */
export class CallLog {
  /** In the order in which they started. */
  readonly all: PageCall[] = [];
  onStart: ((call: PageCall) => void) | undefined;
  readonly #unended = new Map<Request, PageCall>();

  constructor(
    private readonly tab: BareTab,
    private readonly pageUrl: string,
    private readonly released: AbortSignal,
  ) {}

  /** Logs calls from now on, until the tab is released. Each event costs CPU, so this is left until a wait needs it. */
  watch(): void {
    if (this.released.aborted) return;
    const logs = getOrCreate(watchingLogs, this.tab.page, () => CallLog.#listen(this.tab));
    if (!logs.has(this)) this.released.addEventListener('abort', () => logs.delete(this));
    logs.add(this);
  }

  static #listen({ unwatched }: BareTab): Set<CallLog> {
    const logs = new Set<CallLog>();
    const end = (request: Request): void => {
      for (const log of logs) log.#end(request);
    };
    unwatched.on('request', (request) => {
      for (const log of logs) log.#start(request);
    });
    unwatched.on('response', (response) => {
      for (const log of logs) log.#answer(response);
    });
    unwatched.on('requestfinished', end);
    unwatched.on('requestfailed', end);
    return logs;
  }

  get open(): PageCall[] {
    return [...this.#unended.values()].filter(isOpen);
  }

  #start(request: Request): void {
    const type = request.resourceType();
    if (UNFOLLOWED.has(type)) return;
    const kind = callKind(request.method(), URL.parse(request.url()), this.pageUrl);
    // Playwright throws for a request that has no frame, such as a service worker's.
    const subframe = unlessThrown(() => (request.frame().parentFrame() ? request.frame() : undefined));
    const call = { request, type, kind, subframe, startedAt: Date.now() };
    if (loadsPage(call)) for (const earlier of this.open) earlier.isAbandoned = true;
    this.all.push(call);
    this.#unended.set(request, call);
    this.onStart?.(call);
  }

  #answer(response: Response): void {
    const call = this.#unended.get(response.request());
    if (!call) return;
    call.status = response.status();
    // The page may never read the body of an error, and the call would then stay open.
    if (call.status >= 400 && isFetch(call)) this.#end(call.request);
  }

  #end(request: Request): void {
    const call = this.#unended.get(request);
    if (!call) return;
    this.#unended.delete(request);
    call.endedAt = Date.now();
    call.error = request.failure()?.errorText;
  }
}
