import type { BrowserContext, CDPSession, Page } from 'playwright';
import { BrowserLost } from '../errors.js';
import type { Cookie } from '../session/jar.js';
import type { WarmApp } from './app/warm-app.js';
import type { BareTab } from './bare-tab.js';
import { setNetworkEvents } from './network-events.js';
import { mayHide } from './page/may-hide.js';
import type { Navigation } from './page/navigation.js';
import type { PageActions } from './page/page-actions.js';
import type { RelayLogin } from './pool/relay-login.js';
import { findOwnSession, openUntraced, type Untraced } from './private-page.js';
import { Standby } from './standby.js';
import type { Consent } from './storage/consent.js';
import { TabStorage } from './storage/tab-storage.js';
import { PERSISTENT_METHODS, watchMethods } from './watch-methods.js';
import type { PageWork } from './work/page-work.js';

/** A new tab costs as much as several pages. */
const MAX_USES = 300;
/** Left alone, a renderer keeps a hundred dead documents. Collecting them costs a tenth of what a new tab does. */
const COLLECT_EVERY = 12;
/** What a navigation inside an app counts as, where a loaded page is one use. It leaves no document behind. */
export const IN_APP_USE = 1 / 4;
const MAX_POPUPS = 4;

/** What is remembered of a browser context. All of its tabs share this. */
export interface BrowserContextState {
  /** For each site, the cookies on which the context and the jar last agreed. */
  agreedCookies: Map<string, Map<string, Cookie>>;
  consent: Consent;
  /** Set once it is being given a login's storage. */
  loginRestored?: Promise<unknown>;
}

/** A page that stays open between requests. */
export class Tab implements BareTab {
  /** Whether the tab may serve another request. */
  reusable = true;
  /** Whether its page may have been hidden; see hide-page.ts. */
  hidden = false;
  navigation: Navigation | undefined;
  /** The app that its document holds, if the next request may navigate inside it. */
  app: WarmApp | undefined;
  /** Set once a handler has been given its page. */
  actions: PageActions | undefined;
  /** The one that it emulates. */
  userAgent: string | undefined;
  openedWindow = false;
  /** Aborts, with a BrowserLost, if the page's renderer dies. */
  readonly crashed: AbortSignal;
  readonly unwatched: BareTab['unwatched'];
  readonly storage: TabStorage;
  readonly standby: Standby;
  readonly #popups: Page[] = [];
  /** Whether it hears of arriving bytes through Playwright's own session, at no further cost. */
  readonly #hearsBytes: boolean;
  #uses = 0;
  #loads = 0;
  #initScript: { source: string; identifier: string } | undefined;
  #patterns = '';
  #metered = false;
  #reportsCalls = true;

  static async open(
    context: Pick<BrowserContext, 'newPage' | 'newCDPSession'>,
    state: BrowserContextState,
    relayLogin?: RelayLogin,
  ): Promise<Tab> {
    const page = await context.newPage();
    const cdp = await context.newCDPSession(page);
    const [untraced, send] = [await openUntraced(page), cdp.send.bind(cdp)];
    cdp.send = (method, params) => untraced(() => send(method, params));
    const [{ frameTree }] = await Promise.all([
      cdp.send('Page.getFrameTree'),
      cdp.send('Page.enable'),
      relayLogin?.perform(cdp),
    ]);
    return new Tab(page, cdp, frameTree.frame.id, state, () => context.newCDPSession(page), untraced);
  }

  private constructor(
    readonly page: Page,
    readonly cdp: CDPSession,
    readonly frameId: string,
    readonly contextState: BrowserContextState,
    readonly openSession: () => Promise<CDPSession>,
    private readonly untraced: Untraced,
  ) {
    const life = new AbortController();
    this.crashed = life.signal;
    page.on('crash', () => {
      this.retire();
      life.abort(new BrowserLost('the tab crashed'));
    });
    page.on('popup', (popup) => this.#adopt(popup));
    cdp.on('Fetch.requestPaused', (event) => this.navigation?.answer(event));
    const receive = ({ requestId, dataLength }: { requestId: string; dataLength: number }): void =>
      this.navigation?.receive(requestId, dataLength);
    const ownSession = findOwnSession(page);
    this.#hearsBytes = ownSession !== undefined;
    if (ownSession) ownSession.on('Network.dataReceived', receive);
    else cdp.on('Network.dataReceived', receive);
    page.on('requestfailed', (request) => {
      const isPage = request.isNavigationRequest() && request.frame() === page.mainFrame();
      if (isPage) this.navigation?.breakOff(request.url(), request.failure()?.errorText ?? 'the page broke off');
    });
    cdp.on('Page.frameRequestedNavigation', (event) => {
      const here = event.frameId === frameId && event.disposition === 'currentTab';
      if (here && event.url.startsWith('http')) this.navigation?.leave();
    });
    cdp.on('Page.frameStartedNavigating', (event) => {
      if (event.frameId === frameId) this.navigation?.documents.navigationStarted(event);
    });
    cdp.on('Page.frameNavigated', ({ frame }) => {
      if (frame.id !== frameId) return;
      this.app = undefined;
      if (this.storage.isBehind) this.navigation?.documents.conflict('keeps the tab busy');
      this.navigation?.committed(frame);
    });
    cdp.on('Page.navigatedWithinDocument', (event) => {
      if (event.frameId === frameId) this.navigation?.movedWithinDocument(event.url);
    });
    cdp.on('Page.windowOpen', () => {
      this.openedWindow = true;
      this.retire();
    });
    this.unwatched = watchMethods(page, PERSISTENT_METHODS, () => this.retire());
    this.standby = new Standby(page);
    this.storage = new TabStorage(this, contextState.consent, openSession);
  }

  /** That of the request which it serves. */
  get work(): PageWork {
    return (this.navigation as Navigation).work;
  }

  get reused(): boolean {
    return this.#uses > 1;
  }

  retire(): void {
    this.reusable = false;
  }

  /** Makes ready for a new request, whose documents `navigation` will see. */
  async begin(navigation: Navigation): Promise<void> {
    const loads = !navigation.inApp;
    if (loads) this.app = undefined;
    this.#uses += loads ? 1 : IN_APP_USE;
    if (this.#uses >= MAX_USES) this.retire();
    // Inside an app there is no dead document, and a forced collection would throw the app's compiled code away.
    if (loads && ++this.#loads % COLLECT_EVERY === 0) this.cdp.send('HeapProfiler.collectGarbage').catch(() => {});
    this.navigation = navigation;
    // A login's storage is told of writes through Playwright.
    if (mayHide(navigation.context) && !navigation.context.route.flatten && !this.storage.isLinked)
      this.standby.enter();
    else void this.standby.wake();
    if (loads) await this.storage.renew(navigation.context);
    await this.#reportCalls(loads || navigation.context.route.capture !== undefined);
    const patterns = JSON.stringify(navigation.patterns);
    if (patterns === this.#patterns) return;
    if (navigation.patterns.length) await this.cdp.send('Fetch.enable', { patterns: navigation.patterns });
    else await this.cdp.send('Fetch.disable');
    this.#patterns = patterns;
  }

  /** Has `source` run at the start of each document from now on, in place of the one that was set before. */
  async setInitScript(source: string | undefined): Promise<void> {
    const before = this.#initScript;
    if (before?.source === source) return;
    this.#initScript = undefined;
    if (before) await this.cdp.send('Page.removeScriptToEvaluateOnNewDocument', { identifier: before.identifier });
    if (source)
      this.#initScript = { source, ...(await this.cdp.send('Page.addScriptToEvaluateOnNewDocument', { source })) };
  }

  /**
   * Has arriving bytes reported. That costs CPU, so it starts with the first document whose size is not declared.
   * With `keepBytes`, Chromium also keeps a document up to that size as it was sent.
   */
  meter(keepBytes = 0): void {
    if (this.#metered || (this.#hearsBytes && !keepBytes)) return;
    this.#metered = true;
    // Not awaited: the page answers only once its paused navigation has gone on.
    const buffers = { maxTotalBufferSize: keepBytes, maxResourceBufferSize: keepBytes };
    this.cdp.send('Network.enable', buffers).catch(() => this.retire());
  }

  /** Runs a function, or its source, in the page. It is twice as fast as `page.evaluate`, which first injects a script. */
  async call<Args extends unknown[], Result>(
    script: ((...args: Args) => Result) | string,
    ...args: Args
  ): Promise<Awaited<Result>> {
    const { result, exceptionDetails } = await this.cdp.send('Runtime.evaluate', {
      expression: `(${script})(...${JSON.stringify(args)})`,
      awaitPromise: true,
      returnByValue: true,
    });
    if (exceptionDetails) throw new Error(exceptionDetails.exception?.description ?? exceptionDetails.text);
    return result.value;
  }

  /** Those of its browser context. */
  cookies(): ReturnType<BrowserContext['cookies']> {
    return this.untraced(() => this.page.context().cookies());
  }

  async close(): Promise<void> {
    await this.page.close();
    await Promise.all(this.#popups.map((popup) => popup.close()));
  }

  async #reportCalls(wanted: boolean): Promise<void> {
    if (wanted === this.#reportsCalls) return;
    this.#reportsCalls = wanted;
    await setNetworkEvents(this.page, wanted);
    if (wanted || !this.#metered) return;
    this.#metered = false;
    await this.cdp.send('Network.disable');
  }

  /** A popup lives until the request ends, since `interact` may want it. */
  #adopt(popup: Page): void {
    this.retire();
    popup.on('popup', (next) => this.#adopt(next));
    if (this.page.isClosed() || this.#popups.length >= MAX_POPUPS) popup.close().catch(() => {});
    else this.#popups.push(popup);
  }
}
