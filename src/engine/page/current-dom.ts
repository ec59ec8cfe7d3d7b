import type { CheerioAPI } from 'cheerio';
import type { Page } from 'playwright';
import { awaitEffects } from '../../fetch/browser/page/await-effects.js';
import { followActions } from '../../fetch/browser/page/follow-actions.js';
import type { Navigation } from '../../fetch/browser/page/navigation.js';
import { Reader } from '../../fetch/browser/page/reader.js';
import type { Tab } from '../../fetch/browser/tab.js';
import type { ChainContext } from '../../fetch/chain.js';
import type { XPath } from '../../html/xpath/xpath.js';
import { mayTake, mayUse } from '../../spider/may-take.js';
import { pageDom } from '../../spider/page-dom.js';
import type { Response } from '../../spider/response.js';
import { InputError } from '../../util/errors.js';

const STALE = 'the page has changed in a way that $ could not follow; call "await reread()" before you read it';

/** The DOM of a handler's tab. It is read again after each action, since `$` can't wait for that. */
export class CurrentDom {
  readonly $: CheerioAPI;
  readonly xpath: XPath = (expression) => pageDom(this.response).xpath(expression);
  readonly #navigation: Navigation;
  readonly #began = Date.now();
  #response: Response;
  /** Why the last action left the page unread. */
  #failure: { error: unknown } | undefined;
  /** The tab's count of actions when it was read. */
  #readAt: number;
  #actionsUnderway = 0;
  #wasReread = false;
  #page: Page | undefined;

  constructor(
    private readonly tab: Tab,
    private readonly context: ChainContext,
    response: Response,
    /** Hears of each later state of the page. */
    private readonly onChange: (response: Response) => void,
  ) {
    this.#navigation = tab.navigation as Navigation;
    this.#response = response;
    this.#readAt = this.#actionCount;
    this.$ = new Proxy(pageDom(response).$, {
      apply: (_$, _this, args: Parameters<CheerioAPI>) => {
        // Elements that were selected earlier stay as they were.
        const isSearch = typeof args[0] === 'string' && !args[1];
        return pageDom(isSearch ? this.response : this.#response).$(...args);
      },
      get: (_$, name) => Reflect.get(pageDom(this.response).$, name),
    });
  }

  /** The page as it is now. It throws if that is not known. */
  get response(): Response {
    if (this.#failure) throw this.#failure.error;
    if (this.#actionCount > this.#readAt && !this.#actionsUnderway) throw new InputError(STALE);
    return this.#response;
  }

  /** The handler's `page`. */
  get page(): Page {
    this.#page ??= this.#followActions();
    return this.#page;
  }

  async reread(): Promise<CheerioAPI> {
    this.#wasReread = true;
    await this.#read();
    return this.$;
  }

  /** Runs actions of the crawler's own, which leave the page as they found it. */
  async whileKept<Result>(actions: Promise<Result>): Promise<Result> {
    this.#actionsUnderway++;
    return actions.finally(() => {
      this.#actionsUnderway--;
      this.#readAt = this.#actionCount;
    });
  }

  /** The actions of a handler that reads only through `page` need not wait. */
  #followActions(): Page {
    const { handle } = this.context.route;
    const reads = mayUse(handle, 'dom');
    if (!reads && !mayTake(handle, ['reread'])) return this.tab.page;
    this.#navigation.work.calls.watch();
    return followActions(this.tab.page, (action) => (reads || this.#wasReread ? this.#readAfter(action) : action));
  }

  /** Reads the page once `action` has ended. A failure to do so matters only if the handler reads on. */
  async #readAfter<Result>(action: Promise<Result>): Promise<Result> {
    this.#actionsUnderway++;
    try {
      return await action;
    } finally {
      await this.#read().catch((error) => {
        this.#failure = { error };
      });
      this.#actionsUnderway--;
    }
  }

  async #read(): Promise<void> {
    this.#navigation.released.throwIfAborted();
    const count = this.#actionCount;
    if (!this.#navigation.raw) await awaitEffects(this.#navigation, this.#began);
    const reading = await new Reader(this.tab, this.#navigation, this.context, true).when(null);
    if (!reading) throw new InputError('reread needs an HTML page, and this response is not one; use response');
    this.#readAt = Math.max(this.#readAt, count);
    this.#failure = undefined;
    const { response } = reading;
    // The handler may have edited its tree, and a new one would have to be parsed.
    if (response.url === this.#response.url && response.text() === this.#response.text()) return;
    pageDom(response).record(pageDom(this.#response).record());
    this.#response = response;
    this.onChange(response);
  }

  get #actionCount(): number {
    return this.tab.actions?.count ?? 0;
  }
}
