import { refreshHeaderTarget } from '../../spider/dom/refresh.js';
import type { Request } from '../../spider/request.js';
import type { Response, ResponseHead } from '../../spider/response.js';
import { readResponse, tooLarge } from '../body.js';
import { destination, isRedirect, MAX_REDIRECTS, tooManyRedirects } from '../middleware/redirects.js';
import { isSuccess } from '../middleware/status.js';
import { joinHeaders } from '../response-headers.js';
import type { Trip } from '../trip.js';
import { blockingPatterns, isBlocked } from './blocking.js';
import { declaredSize, isPage, rawBody } from './raw-body.js';
import { type Header, type Pattern, Rewrite } from './rewrite.js';
import type { Tab } from './tab.js';

/** The part of CDP's Fetch.requestPaused that is used here. */
interface Paused {
  requestId: string;
  networkId?: string;
  frameId: string;
  resourceType: string;
  request: { url: string; method: string; headers: Record<string, string> };
  responseStatusCode?: number;
  responseHeaders?: Header[];
  responseErrorReason?: string;
}

const BODILESS = new Set([204, 205, 304]);

/**
 * Watches the documents that one request loads in a tab. It pauses them through CDP, since `page.route` would turn
 * the HTTP cache off and miss redirects.
 */
export class Navigation {
  /** The last document of the main frame. */
  head: ResponseHead | undefined;
  /** That of the last answer, rendered or not. */
  status: number | undefined;
  /** Set in place of a rendering, when the answer is an error, a download or anything else but HTML. */
  raw: Promise<Response> | undefined;
  /** Once the spider has the page, whatever it navigates to is left to the browser. */
  handedOver = false;
  /** Chromium follows one redirect fewer than the standard does, so the last hop is a navigation of its own. */
  lastHop: string | undefined;
  readonly patterns: Pattern[];
  readonly #rewrite: Rewrite;
  readonly #failure = new AbortController();
  #leaving = false;
  #documents = 0;
  #arriving: { networkId?: string; bytes: number } | undefined;

  constructor(
    private readonly tab: Tab,
    request: Request,
    readonly trip: Pick<Trip, 'route' | 'spool' | 'renewDeadline'>,
  ) {
    this.#rewrite = new Rewrite(request);
    this.patterns = [
      ...blockingPatterns(trip.route.block),
      ...this.#rewrite.patterns,
      { resourceType: 'Document', requestStage: 'Response' },
    ];
  }

  /** Aborts when the page is past a limit or has broken off. */
  get failed(): AbortSignal {
    return this.#failure.signal;
  }

  /** Whether the page has set off for another one that has not yet arrived, or is about to. */
  get leaving(): boolean {
    return this.#leaving || (this.head !== undefined && refreshHeaderTarget(this.head) !== undefined);
  }

  leave(): void {
    this.#leaving = true;
  }

  arrive(): void {
    this.#leaving = false;
  }

  /** A browser shows the part of a document that came before the connection broke. A handler must not see it. */
  breakOff(cause: string): void {
    if (this.head && !this.raw && cause !== 'net::ERR_ABORTED') this.#fail(new Error(cause));
  }

  receive(networkId: string, bytes: number): void {
    if (this.#arriving?.networkId !== networkId) return;
    this.#arriving.bytes += bytes;
    const { maxBodyBytes } = this.trip.route;
    if (this.#arriving.bytes > maxBodyBytes) this.#fail(tooLarge(maxBodyBytes));
  }

  answer(event: Paused): void {
    const isResponse = event.responseStatusCode !== undefined || event.responseErrorReason !== undefined;
    // This fails only when the request has been cancelled meanwhile.
    (isResponse ? this.#onResponse(event) : this.#onRequest(event)).catch(() => {});
  }

  #fail(error: unknown): void {
    if (!this.handedOver) this.#failure.abort(error);
  }

  async #onRequest({ requestId, frameId, resourceType, request }: Paused): Promise<unknown> {
    const isPage = frameId === this.tab.frameId && resourceType === 'Document';
    if (!isPage && isBlocked(this.trip.route.block, request.url, resourceType)) {
      return this.tab.cdp.send('Fetch.failRequest', { requestId, errorReason: 'BlockedByClient' });
    }
    const isDocument = isPage && !this.head;
    return this.tab.cdp.send('Fetch.continueRequest', { requestId, ...this.#rewrite.changesTo(request, isDocument) });
  }

  async #onResponse(event: Paused): Promise<unknown> {
    const { requestId, frameId, request, responseStatusCode: status, responseHeaders = [] } = event;
    const headers = joinHeaders(responseHeaders.map(({ name, value }) => [name, value]));
    const isOurs = status !== undefined && frameId === this.tab.frameId;
    try {
      if (!isOurs || (await this.#admit({ url: request.url, status, headers }, event))) {
        return this.tab.cdp.send('Fetch.continueRequest', { requestId });
      }
    } catch (error) {
      this.#fail(error);
    }
    return this.tab.cdp.send('Fetch.failRequest', { requestId, errorReason: 'Aborted' });
  }

  /** Whether the browser may go on with a document of the main frame. */
  async #admit(head: ResponseHead, { requestId, networkId, request }: Paused): Promise<boolean> {
    if (this.handedOver) {
      if (this.#isRendered(head)) this.head = head;
      else if (!isRedirect(head)) this.arrive();
      return true;
    }
    // Refreshes and script redirects count as hops too, and the browser puts no limit on those.
    if (this.#documents++ > MAX_REDIRECTS) throw tooManyRedirects();
    if (isRedirect(head)) {
      const { href } = destination(head.headers.location ?? '', head.url);
      if (this.#documents !== MAX_REDIRECTS || this.head || request.method !== 'GET') return true;
      this.lastHop = href;
      return false;
    }
    this.status = head.status;
    if (!this.#isRendered(head)) {
      const expected = request.method === 'HEAD' || BODILESS.has(head.status) ? 0 : declaredSize(head);
      this.raw = readResponse(head, rawBody(this.tab.cdp, requestId, expected), this.trip);
      await this.raw;
      return false;
    }
    const { 'content-length': length, 'content-encoding': encoding } = head.headers;
    const { maxBodyBytes } = this.trip.route;
    if (length === undefined || encoding !== undefined) this.tab.meter();
    else if (Number(length) > maxBodyBytes) throw tooLarge(maxBodyBytes);
    this.#arriving = { networkId, bytes: 0 };
    this.head = head;
    return true;
  }

  #isRendered(head: ResponseHead): boolean {
    const { status, headers } = head;
    if (BODILESS.has(status) || isRedirect(head)) return false;
    const isAccepted = this.trip.route.acceptStatuses.includes(status) && headers['content-length'] !== '0';
    if (!isSuccess(status) && !isAccepted) return false;
    return isPage(head);
  }
}
