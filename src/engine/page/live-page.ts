import type { CheerioAPI } from 'cheerio';
import { Reader } from '../../fetch/browser/page/reader.js';
import { type Clicked, ClickTargets } from '../../fetch/browser/paging/click-targets.js';
import type { ShownList } from '../../fetch/browser/paging/reload-list.js';
import type { Tab } from '../../fetch/browser/tab.js';
import type { ChainContext } from '../../fetch/chain.js';
import type { Response } from '../../spider/response.js';
import { InputError } from '../../util/errors.js';

const STALE =
  'the handler used $ after it had changed the page, and $ still holds the page as it was; ' +
  'take a new one with "const $ = await reread()", or set paginate on the route';

/** What a handler can do only while a tab shows its page. */
export class LivePage {
  constructor(
    private readonly context: ChainContext,
    /** Reads the handler's `page`. Where there is none but could be, that has the request loaded afresh. */
    private readonly askForPage: () => unknown,
  ) {}

  /** The page as it is now. */
  async read(): Promise<Response> {
    const tab = this.#tab('reread');
    const reading = tab.navigation && (await new Reader(tab, tab.navigation, this.context, true).when(null));
    if (!reading) throw new InputError('reread needs an HTML page, and this response is not one; use response');
    return reading.response;
  }

  clickTargets(selector: string, list: Pick<ShownList, 'request' | 'screens'>, clicked: Clicked): Promise<string[]> {
    if (typeof selector !== 'string' || !selector)
      throw new InputError("followClicks takes a selector, such as '.row'");
    return new ClickTargets({ ...list, tab: this.#tab('followClicks'), context: this.context }, selector).find(clicked);
  }

  /** A `$` that warns, once for each route, if it is searched after the handler has acted on the page. */
  guarded($: CheerioAPI): CheerioAPI {
    const { task, route, attempt } = this.context;
    const tab = this.context.tabs.current;
    if (!tab) return $;
    const readAt = tab.actions?.count ?? 0;
    return new Proxy($, {
      apply(_$, _this, args: Parameters<CheerioAPI>) {
        const isStale = (tab.actions?.count ?? 0) > readAt && typeof args[0] === 'string' && !args[1];
        if (isStale) task.warnOnce.warn(attempt.log, `stale ${route.name}`, STALE);
        return $(...args);
      },
    });
  }

  #tab(caller: string): Tab {
    const tab = this.context.tabs.current;
    if (this.askForPage() && tab) return tab;
    throw new InputError(`${caller} needs a live page; set mode: 'browser' on the route`);
  }
}
