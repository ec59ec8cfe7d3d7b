import type { FetchContext } from '../../fetch-context.js';
import type { Tab } from '../tab.js';

const PLAYWRIGHT_DEFAULT_MS = 30_000;
const UPDATE_EVERY_MS = 100;
const MARGIN_MS = 400;

/**
 * Has the calls that a spider makes on `page` time out just before its attempt does. Playwright's error names the
 * selector that was awaited, and the attempt's can't.
 */
export function limitPageTimeout(tab: Tab, context: FetchContext): void {
  const update = (): void => {
    const leftMs = context.attempt.deadline - Date.now() - MARGIN_MS;
    const isOver = context.tab !== tab || leftMs <= 0;
    if (isOver) clearInterval(timer);
    // A spider that sets a default of its own retires the tab.
    if (tab.reusable && tab.navigation?.context === context)
      tab.unwatched.setDefaultTimeout(isOver ? PLAYWRIGHT_DEFAULT_MS : Math.min(PLAYWRIGHT_DEFAULT_MS, leftMs));
  };
  const timer = setInterval(update, UPDATE_EVERY_MS).unref();
  update();
}
