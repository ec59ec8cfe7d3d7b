import type { Request, Response } from 'playwright';
import { redacted } from '../../../util/redaction.js';
import type { Tab } from '../tab.js';

const DATA = new Set(['fetch', 'xhr', 'document']);
const ABORTED = 'net::ERR_ABORTED';
/** A call that starts this soon after a click or a scroll is taken for its effect. */
const CAUSED_WITHIN_MS = 500;

interface Call {
  url: string;
  /** The method, host and path, without numbers. */
  kind: string;
  /** Whether it may hold rows. A script is awaited, but its failure says nothing about the list. */
  isData: boolean;
  isPage: boolean;
  startedAt: number;
  open: boolean;
  status?: number;
  error?: string;
}

const hasFailed = ({ status = 0, error }: Call): boolean => error !== undefined || status >= 400;

/** Follows the calls of each screen, so that a slow or failed one does not pass for the end of the list. */
export class ScreenCalls {
  /** When a call last started or ended. */
  activeAt = 0;
  /** When a kind of call last ended for the first time in this screen. A poller's further calls are no progress. */
  progressAt = 0;
  readonly #calls = new Map<Request, Call>();
  #begunAt = Date.now();
  readonly #ended = new Set<string>();
  readonly #succeeded = new Set<string>();
  /** Kinds that stayed open, or failed, while the list went on all the same. */
  readonly #endless = new Set<string>();
  readonly #dispensable = new Set<string>();

  constructor(
    private readonly tab: Tab,
    private readonly acceptStatuses: readonly number[],
  ) {
    tab.unwatched.on('request', this.#onRequest);
    tab.unwatched.on('response', this.#onResponse);
    tab.unwatched.on('requestfinished', this.#onEnded);
    tab.unwatched.on('requestfailed', this.#onEnded);
  }

  stop(): void {
    const { page } = this.tab;
    page.off('request', this.#onRequest).off('response', this.#onResponse);
    page.off('requestfinished', this.#onEnded).off('requestfailed', this.#onEnded);
  }

  /** Starts a screen. What the last one could do without is not held against later ones. */
  begin(): void {
    for (const [request, call] of this.#calls) {
      if (hasFailed(call)) this.#dispensable.add(call.kind);
      if (!call.open) this.#calls.delete(request);
    }
    this.#ended.clear();
    this.#begunAt = Date.now();
  }

  /** Takes the calls that are open now for long polls. */
  giveUpOpen(): void {
    for (const [request, { open, kind }] of this.#calls) {
      if (!open) continue;
      this.#endless.add(kind);
      this.#calls.delete(request);
    }
  }

  /** The URL of a call that is still awaited. A long poll is not, unless nothing else has brought rows. */
  awaited(hasNewRows: boolean): string | undefined {
    const isAwaited = ({ open, kind, startedAt }: Call): boolean =>
      open &&
      (!this.#endless.has(kind) ||
        (!hasNewRows && startedAt >= this.#begunAt && startedAt < this.#begunAt + CAUSED_WITHIN_MS));
    const call = [...this.#calls.values()].find(isAwaited);
    return call && redacted(call.url);
  }

  /** Describes a failed call that may have held this screen's rows, or the rest of the list. */
  failure(hasNewRows: boolean, isLast: boolean): string | undefined {
    const calls = [...this.#calls.values()].filter(({ isData }) => isData);
    const good = calls.filter((call) => !call.open && !hasFailed(call));
    const origin = URL.parse(this.tab.page.url())?.origin;
    const matters = (call: Call): boolean => {
      const { url, kind, status = 0, error, startedAt } = call;
      if (!hasFailed(call) || this.acceptStatuses.includes(status)) return false;
      if (good.some((retry) => retry.url === url && retry.startedAt >= startedAt)) return false;
      if (error === ABORTED) return !hasNewRows && !this.#dispensable.has(kind) && !good.some((it) => it.kind === kind);
      if (call.isPage) return true;
      if (this.#dispensable.has(kind) && !this.#succeeded.has(kind)) return false;
      if (!hasNewRows) return true;
      // A row may lack a detail, and analytics may be down.
      if (status === 404 && good.length) return false;
      return isLast || this.#succeeded.has(kind) || URL.parse(url)?.origin === origin;
    };
    const call = calls.find(matters);
    return call && `${redacted(call.url)} failed (${call.error ?? `HTTP ${call.status}`})`;
  }

  readonly #onRequest = (request: Request): void => {
    const type = request.resourceType();
    if (!DATA.has(type) && type !== 'script') return;
    const isPage = request.isNavigationRequest() && !request.frame().parentFrame();
    // A new document ends the calls of the last one, sometimes with no event.
    if (isPage) for (const [earlier, { open }] of this.#calls) if (open) this.#calls.delete(earlier);
    const url = request.url();
    const { host = '', pathname = '' } = URL.parse(url) ?? {};
    const kind = `${request.method()} ${host}${pathname.replace(/[^/]*\d[^/]*/g, '*')}`;
    this.activeAt = Date.now();
    this.#calls.set(request, { url, kind, isData: DATA.has(type), isPage, startedAt: this.activeAt, open: true });
  };

  readonly #onResponse = (response: Response): void => {
    const call = this.#calls.get(response.request());
    if (!call) return;
    call.status = response.status();
    // The page may never read the body of an error, and the call would then stay open.
    if (call.status >= 400) this.#onEnded(response.request());
  };

  readonly #onEnded = (request: Request): void => {
    const call = this.#calls.get(request);
    if (!call?.open) return;
    const error = request.failure()?.errorText;
    if (error?.includes('BLOCKED_BY_CLIENT')) return void this.#calls.delete(request);
    // Chromium reports an answer with no body, or one that the page left unread, as aborted.
    call.error = error === ABORTED && call.status !== undefined ? undefined : error;
    call.open = false;
    this.activeAt = Date.now();
    if (!this.#ended.has(call.kind)) this.progressAt = this.activeAt;
    this.#ended.add(call.kind);
    if (!hasFailed(call)) this.#succeeded.add(call.kind);
  };
}
