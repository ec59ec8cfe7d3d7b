import type { ScrollOptions } from '../../../spider/context.js';
import type { Tab } from '../tab.js';
import { scrollToBottom } from './in-page.js';
import type { Traffic } from './traffic.js';

const STEP_QUIET_MS = 100;
/** A feed has ended when a scroll brings nothing even after this long. */
const LAST_QUIET_MS = 750;
const STEP_LIMIT_MS = 5000;

/** Scrolls until nothing more loads. It stops at `deadline`, which leaves time to read what did load. */
export async function scrollToEnd(
  tab: Tab,
  traffic: Traffic,
  deadline: number,
  options: ScrollOptions = {},
): Promise<void> {
  const { maxScrolls = 50, container = null, onStep } = options;
  const settle = (quietMs: number): Promise<void> =>
    traffic.settle(quietMs, Math.min(deadline, Date.now() + STEP_LIMIT_MS));
  let before: string | undefined;
  let stalled = false;
  for (let step = 1; step <= maxScrolls && Date.now() < deadline; step++) {
    const extent = await tab.call(scrollToBottom, container);
    if (extent === before && stalled) return;
    stalled = extent === before;
    before = extent;
    await settle(stalled ? LAST_QUIET_MS : STEP_QUIET_MS);
    if ((await onStep?.(step)) === false) return;
  }
}
