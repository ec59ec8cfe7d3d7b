import { DomUtils } from 'htmlparser2';
import type { Events, Observer } from '../../engine/observers.js';
import type { HandledPage, PageResult } from '../../engine/page/handled-page.js';
import { findPosition } from '../../engine/page/paging.js';
import { listRowSelectors } from '../../engine/page/screen-rows.js';
import type { Task } from '../../engine/task.js';
import { showPage } from '../../fetch/browser/page/in-page.js';
import { NEXT_LABEL, pagingHints, suggestClicks } from '../../fetch/browser/paging/hints.js';
import type { ChainContext } from '../../fetch/chain.js';
import { readRouteName } from '../../frontier/queue-names.js';
import { findKeyFields } from '../../items/pipeline/item-key.js';
import { pageDom } from '../../spider/page-dom.js';
import { succeedsWithin } from '../../util/async.js';
import { readBaseline } from '../review/baseline.js';
import { listFields } from '../review/values.js';
import { type Clue, saveClues } from './clues.js';

/** How many pages of a route each process looks at. */
const PAGES = 3;
const MAX_CLUES = 20;
const MIN_ROWS = 2;
const LOOK_MS = 3000;

/** Looks at the first pages of each route that has no baseline, as `inspect` would. */
export class FirstLook implements Observer {
  readonly advises = true;
  readonly #routes = new Map<string, { run: number; pages: number; hasScrolled?: boolean }>();
  /** Of the pages that are being looked at, by their JSON. */
  readonly #clues = new WeakMap<HandledPage, Map<string, Clue>>();

  constructor(private readonly task: Task) {}

  pageFetched({ handled, context: { route, attempt } }: Events['pageFetched']): Promise<void> | undefined {
    const { run } = attempt.info;
    let looked = this.#routes.get(route.name);
    if (looked?.run !== run) {
      looked = { run, pages: 0 };
      this.#routes.set(route.name, looked);
    }
    return looked.pages++ < PAGES ? this.#watchIfNew(handled, route.name, run) : undefined;
  }

  pageHandled({ result, context }: Events['pageHandled']): Promise<void> | undefined {
    const clues = result.handled && this.#clues.get(result.handled);
    return clues && this.#look(result, context, [...clues.values()]);
  }

  async #watchIfNew(handled: HandledPage, route: string, run: number): Promise<void> {
    if ((await readBaseline(this.task.kv, run)).mostPages[route]) return;
    const clues = new Map<string, Clue>();
    this.#clues.set(handled, clues);
    const note = (clue: Clue): unknown => clues.size < MAX_CLUES && clues.set(JSON.stringify(clue), clue);
    handled.onEmit = (item, type = 'item') => {
      const fields = { ...item };
      for (const field of findKeyFields(type, this.task.spider.settings.itemKey) ?? [])
        if (!(field in fields)) note({ kind: 'unknownKey', type, field });
      for (const [field, value] of listFields(fields))
        if (value === undefined || value === 0) note({ kind: value === 0 ? 'zero' : 'undefined', type, field });
    };
  }

  async #look(result: PageResult, context: ChainContext, clues: Clue[]): Promise<void> {
    const { route, attempt } = context;
    const { items = [], entries = [], handled } = result;
    const goesOn = route.paginate || entries.some((entry) => readRouteName(entry) === route.name);
    const hasRows = Math.max(items.length, entries.length) >= MIN_ROWS;
    if (handled && !goesOn && hasRows && hasNextLink(handled)) clues.push({ kind: 'nextLink' });
    const askTab = async (page: HandledPage): Promise<void> => {
      const clickable = entries.length || page.clicked ? undefined : await this.#findClickableRows(context, clues);
      const rows = hasRows ? listRowSelectors(page.searches, page.clicked?.keys()) : [];
      // A page that gave nothing was meant for these.
      if (clickable && !items.length) rows.push(clickable);
      if (!goesOn && rows.length) await this.#findUnreadRows(rows, context, clues);
    };
    // A page that is slow or has closed is no reason to lose what it gave.
    if (handled) await succeedsWithin(Math.min(LOOK_MS, (attempt.deadline - Date.now()) / 2), askTab(handled));
    if (clues.length) await saveClues(this.task.kv, route.name, attempt.info.run, clues);
  }

  /** Gives their selector. */
  async #findClickableRows({ tabs, route }: ChainContext, clues: Clue[]): Promise<string | undefined> {
    const tab = tabs.current;
    const routes = [...this.task.spider.routes.keys()].filter((name) => name !== route.name);
    if (!tab || !routes.length) return undefined;
    if (tab.hidden) await tab.call(showPage);
    const found = await suggestClicks(tab);
    if (found) clues.push({ kind: 'clickableRows', line: found.line, routes });
    return found?.selector;
  }

  async #findUnreadRows(rows: string[], { tabs, route, attempt }: ChainContext, clues: Clue[]): Promise<void> {
    const [tab, looked] = [tabs.current, this.#routes.get(route.name)];
    // A spider that drives the page may do its own paging.
    if (!tab || !looked || tab.actions?.count || route.interact) return;
    // Scrolling takes time.
    const mayScroll = !looked.hasScrolled;
    looked.hasScrolled = true;
    if (tab.hidden) await tab.call(showPage);
    const hint = (await pagingHints(tab, { rows, mayScroll })).map((line) => line.trim()).join(' ');
    const isNumbered = findPosition(attempt.info, false).number !== undefined;
    if (hint) clues.push({ kind: 'unreadRows', hint, isNumbered });
  }
}

/** It matters only beside a selector that missed. A search with `$` would count as the handler's. */
function hasNextLink({ response, searches }: HandledPage): boolean {
  if (!response || searches.every(({ matched }) => matched)) return false;
  const links = DomUtils.getElementsByTagName('a', pageDom(response).$.root().toArray());
  return links.some((link) => {
    const [{ href = '#', rel }, label] = [link.attribs, DomUtils.textContent(link).trim()];
    return !/^(#|javascript:)/i.test(href) && (rel === 'next' || (label !== '' && NEXT_LABEL.test(label)));
  });
}
