import type { Request } from '../../../spider/request.js';
import type { Response, ResponseHead } from '../../../spider/response.js';
import { FailRequest, readMessage } from '../../../util/errors.js';
import { withoutFragment } from '../../../util/url.js';
import { readResponse, tooLarge } from '../../body.js';
import { Requeue, Skipped } from '../../errors.js';
import type { FetchContext } from '../../fetch-context.js';
import { destination, isRedirect, MAX_REDIRECTS, TooManyRedirects } from '../../redirect-rules.js';
import { refreshHeaderTarget } from '../../refresh.js';
import { joinHeaders } from '../../response-headers.js';
import { BODILESS, isSuccess } from '../../statuses.js';
import type { BareTab } from '../bare-tab.js';
import type { Finishing } from '../work/finishing.js';
import { PageWork } from '../work/page-work.js';
import { blockingPatterns, isBlocked } from './blocking.js';
import { CallBodies } from './call-bodies.js';
import { DocumentTracker } from './document-tracker.js';
import { Interstitial, isInterstitialStatus } from './interstitial.js';
import { declaredSize, isPage, KEPT_BYTES, rawBody } from './raw-body.js';
import { type Header, type Pattern, Rewrite } from './rewrite.js';

/** The part of CDP's Fetch.requestPaused that is used here. */
export interface Paused {
  requestId: string;
  networkId?: string;
  frameId: string;
  resourceType: string;
  request: { url: string; method: string; headers: Record<string, string>; postData?: string };
  responseStatusCode?: number;
  responseHeaders?: Header[];
  responseErrorReason?: string;
}

const NEEDLESS_IN_APP = new Set(['Document', 'Media', 'Font']);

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
  /** Whether the wait for `waitFor` is over. */
  waited = false;
  /** Whether it has ended with a rendering of the route's own page. */
  isReady = false;
  /** Once the spider has the page, whatever it navigates to is left to the browser. */
  handedOver = false;
  /** Whether the request loads no document, but navigates inside the one that the tab shows. */
  inApp = false;
  /** Chromium follows one redirect fewer than the standard does, so the last hop is a navigation of its own. */
  lastHop: string | undefined;
  /** Set if the route's pages are read once they have finished. */
  finishing: Finishing | undefined;
  readonly patterns: Pattern[];
  readonly documents: DocumentTracker;
  readonly work: PageWork;
  readonly callBodies: CallBodies;
  readonly interstitial: Interstitial;
  readonly #rewrite: Rewrite;
  readonly #failure = new AbortController();
  readonly #release = new AbortController();
  #leaving = false;
  #hops = 0;
  #arriving: { networkId?: string; bytes: number } | undefined;

  constructor(
    private readonly tab: BareTab,
    request: Request,
    readonly context: FetchContext,
  ) {
    this.documents = new DocumentTracker(tab, (reason) => this.#giveUpTab(reason));
    this.callBodies = new CallBodies(tab.cdp, context.route.capture);
    this.work = new PageWork(tab, context, this.released);
    this.interstitial = new Interstitial(tab, context, this.work.calls);
    this.#rewrite = new Rewrite(request, context.withheld);
    if (context.task.spider.settings.archive) tab.meter(KEPT_BYTES);
    this.patterns = [
      ...blockingPatterns(context.route.block),
      ...this.#rewrite.patterns,
      ...this.callBodies.patterns,
      ...(context.assets?.patterns ?? []),
      { resourceType: 'Document', requestStage: 'Response' },
    ];
    if (context.obeyRobots && context.route.paginate?.next !== undefined)
      this.patterns.push({ resourceType: 'Document', requestStage: 'Request' });
  }

  /** Aborts when the page is past a limit or has broken off. */
  get failed(): AbortSignal {
    return this.#failure.signal;
  }

  /** Aborts when the request gives its tab back. The page runs on until the next one replaces it. */
  get released(): AbortSignal {
    return this.#release.signal;
  }

  release(): void {
    this.#release.abort();
  }

  /** Whether the page has set off for another one that has not yet arrived, or is about to. */
  get leaving(): boolean {
    if (this.interstitial.showing) return true;
    return this.#leaving || (this.head !== undefined && refreshHeaderTarget(this.head) !== undefined);
  }

  /** Waits while an error page may yet reload itself. If it does not, it becomes the raw answer. */
  async passInterstitial(): Promise<void> {
    const stayed = await this.interstitial.outlast({
      isLoading: () => this.#leaving,
      isOver: () => this.raw !== undefined || this.failed.aborted,
    });
    this.failed.throwIfAborted();
    if (stayed) this.#endWith(stayed);
  }

  /** Chromium's id for the request of the document. */
  get networkId(): string | undefined {
    return this.#arriving?.networkId;
  }

  #endWith(response: Response): void {
    this.status = response.status;
    this.raw = Promise.resolve(response);
  }

  stayInDocument(): void {
    this.inApp = true;
    this.documents.arrived = true;
    // While anything is paused, each of the page's calls takes a detour that costs a tenth of its CPU. The script that
    // navigates refuses documents and media by itself.
    if (this.patterns.every(({ resourceType }) => resourceType && NEEDLESS_IN_APP.has(resourceType)))
      this.patterns.length = 0;
  }

  leave(): void {
    if (this.documents.arrived) this.#leaving = true;
  }

  committed(document: { loaderId: string; url: string }): void {
    this.documents.documentCommitted(document);
    this.interstitial.committed(document.loaderId);
    this.#moved();
  }

  movedWithinDocument(url: string): void {
    this.documents.urlChanged(url);
    this.#moved();
  }

  #moved(): void {
    this.#leaving = false;
    // Playwright reports a move of the earlier page just as it does our arrival, from which on calls are captured.
    if (!this.documents.arrived && this.context.route.capture) this.documents.conflict('changed its URL');
  }

  /** A browser shows the part of a document that came before the connection broke. A handler must not see it. */
  breakOff(url: string, cause: string): void {
    const isOurs = this.documents.arrived || withoutFragment(url) === this.head?.url;
    if (isOurs && this.head && !this.raw && cause !== 'net::ERR_ABORTED') this.#fail(new Error(cause));
  }

  receive(networkId: string, bytes: number): void {
    if (this.#arriving?.networkId !== networkId) return;
    this.#arriving.bytes += bytes;
    const { maxBodyBytes } = this.context.route;
    if (this.#arriving.bytes > maxBodyBytes) this.#fail(tooLarge(maxBodyBytes));
  }

  answer(event: Paused): void {
    const isResponse = event.responseStatusCode !== undefined || event.responseErrorReason !== undefined;
    // This fails only when the request has been cancelled meanwhile.
    this.#answer(event, isResponse).catch(() => {});
  }

  async #answer(event: Paused, isResponse: boolean): Promise<unknown> {
    const { requestId, frameId, resourceType, networkId } = event;
    const isPage = frameId === this.tab.frameId && resourceType === 'Document';
    if (isPage && !this.documents.owns(networkId)) {
      if (this.#isSpidersDownload(event)) return this.tab.cdp.send('Fetch.continueRequest', { requestId });
      return this.tab.cdp.send('Fetch.failRequest', { requestId, errorReason: 'Aborted' });
    }
    return isResponse ? this.#onResponse(event, isPage) : this.#onRequest(event, isPage);
  }

  /** A download is never the response, but a spider that clicks on one may be waiting for Playwright's event. */
  #isSpidersDownload({ networkId, request: { headers } }: Paused): boolean {
    const from = URL.parse(headers.Referer ?? '');
    const namesOtherPage = from && from.pathname + from.search !== '/' && !this.documents.hasShown(from.href);
    return this.handedOver && networkId === undefined && !namesOtherPage;
  }

  /** The request is not at fault, so it goes back to the queue with no retry spent. */
  #giveUpTab(reason: string): void {
    const { tab, context } = this;
    tab.retire();
    if (context.attempt.signal.aborted) return;
    context.attempt.count('browser/tab_conflict_count');
    context.attempt.log.debug(`the tab's earlier page ${reason}, so the request is sent again in another tab`);
    const error = new Requeue();
    this.#failure.abort(error);
    context.attempt.cancel(error);
  }

  #fail(error: unknown): void {
    if (!this.handedOver) this.#failure.abort(error);
  }

  async #onRequest(event: Paused, isPage: boolean): Promise<unknown> {
    const { requestId, resourceType, request } = event;
    if (!isPage && isBlocked(this.context.route.block, request.url, resourceType)) {
      return this.tab.cdp.send('Fetch.failRequest', { requestId, errorReason: 'BlockedByClient' });
    }
    if (isPage && this.handedOver && this.context.route.paginate && !(await this.#mayPageTo(request.url))) {
      this.#leaving = false;
      // With no content, the tab stays on its page.
      return this.tab.cdp.send('Fetch.fulfillRequest', { requestId, responseCode: 204 });
    }
    const changes = this.#rewrite.changesTo(request, isPage && !this.head);
    const caching = await this.context.assets?.onRequest(event, changes.headers);
    if (caching === 'answered') return;
    return this.tab.cdp.send('Fetch.continueRequest', { requestId, ...changes, ...caching }).catch((error) => {
      // The request stays paused then, and the page would hang.
      const refusal = /(Unsafe|Invalid) header.*/i.exec(readMessage(error))?.[0];
      if (refusal) this.#fail(new FailRequest(`Chromium won't send one of the headers (${refusal}); remove it`));
    });
  }

  /** Whether robots.txt allows the document of a further screen. If not, the list ends with the screens so far. */
  async #mayPageTo(url: string): Promise<boolean> {
    const { attempt, obeyRobots } = this.context;
    if (this.released.aborted) return true;
    try {
      await obeyRobots?.(url);
      return true;
    } catch (error) {
      if (error instanceof Skipped) {
        attempt.count(error.stat);
        attempt.note(error.kind, url);
        attempt.log.warn(`paginate: the list ends early, since ${error.message}`);
      } else attempt.cancel(error);
      return false;
    }
  }

  async #onResponse(event: Paused, isPage: boolean): Promise<unknown> {
    const { requestId, request, responseStatusCode: status, responseHeaders = [] } = event;
    const headers = joinHeaders(responseHeaders.map(({ name, value }) => [name, value]));
    const isOurs = status !== undefined && isPage;
    if (!isPage && (await this.context.assets?.onResponse(event))) return;
    if (!isPage) await this.callBodies.keep(event);
    try {
      const admitted = !isOurs || (await this.#admit({ url: request.url, status, headers }, event));
      if (admitted === 'answered') return;
      if (admitted) return this.tab.cdp.send('Fetch.continueRequest', { requestId });
    } catch (error) {
      this.#fail(error);
    }
    return this.tab.cdp.send('Fetch.failRequest', { requestId, errorReason: 'Aborted' });
  }

  /** Whether the browser may go on with a document of the main frame. */
  async #admit(head: ResponseHead, { requestId, networkId, request }: Paused): Promise<boolean | 'answered'> {
    if (this.raw && this.interstitial.showing) return false;
    if (this.handedOver) {
      if (this.#isRendered(head)) this.head = head;
      else if (!isRedirect(head)) this.#leaving = false;
      return true;
    }
    // Refreshes and script redirects count as hops too, and the browser puts no limit on those.
    if (this.#hops++ > MAX_REDIRECTS) throw new TooManyRedirects();
    const refusal = this.interstitial.strayedFrom(head, isRedirect(head));
    if (refusal) {
      this.#endWith(refusal);
      return false;
    }
    if (isRedirect(head)) {
      const { href } = destination(head.headers.location ?? '', head.url);
      await this.context.obeyRobots?.(href);
      if (this.#hops !== MAX_REDIRECTS || this.head || request.method !== 'GET') return true;
      this.lastHop = href;
      return false;
    }
    this.status = head.status;
    if (!this.#isRendered(head)) {
      const expected = request.method === 'HEAD' || BODILESS.has(head.status) ? 0 : declaredSize(head);
      const reading = readResponse(head, rawBody(this.tab.cdp, requestId, expected), this.context);
      // A reload would send a form twice.
      const mayRun = isInterstitialStatus(head.status) && request.method === 'GET' && isPage(head);
      if (mayRun && (await this.interstitial.mayReload(await reading))) {
        this.head = head;
        this.documents.responseAccepted();
        await this.interstitial.show(await reading, requestId, networkId);
        return 'answered';
      }
      this.raw = reading;
      await reading;
      return false;
    }
    const { 'content-length': length, 'content-encoding': encoding } = head.headers;
    const { maxBodyBytes } = this.context.route;
    const isSized = length !== undefined && encoding === undefined;
    if (isSized && Number(length) > maxBodyBytes) throw tooLarge(maxBodyBytes);
    if (!isSized) this.tab.meter();
    this.#arriving = { networkId, bytes: 0 };
    this.head = head;
    this.documents.responseAccepted();
    if (!this.documents.arrived) this.callBodies.clear();
    return true;
  }

  #isRendered(head: ResponseHead): boolean {
    const { status, headers } = head;
    if (BODILESS.has(status) || isRedirect(head) || this.context.asSent) return false;
    const isAccepted = this.context.route.acceptStatuses.includes(status) && headers['content-length'] !== '0';
    if (!isSuccess(status) && !isAccepted) return false;
    return isPage(head);
  }
}
