import type { ScrollOptions } from '../../../spider/context.js';
import { type ScrollPosition, scrollViewport } from '../paging/in-page.js';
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
  if (onStep) return scrollByViewport(tab, container, maxScrolls, settle, deadline, onStep);
  let before: string | undefined;
  let stalled = false;
  for (let step = 1; step <= maxScrolls && Date.now() < deadline; step++) {
    const extent = await tab.call(scrollToBottom, container);
    if (extent === before && stalled) return;
    stalled = extent === before;
    before = extent;
    await settle(stalled ? LAST_QUIET_MS : STEP_QUIET_MS);
  }
}

/** A virtual list holds only the rows in view, so `onStep` must see each viewport. Reaching the bottom is one scroll. */
async function scrollByViewport(
  tab: Tab,
  container: string | null,
  maxScrolls: number,
  settle: (quietMs: number) => Promise<void>,
  deadline: number,
  onStep: (step: number) => unknown,
): Promise<void> {
  const scroll = async (move: boolean): Promise<ScrollPosition> => {
    const position = await tab.call(scrollViewport, container, move);
    if (!position) throw new Error(`scrollToEnd: container "${container}" is not on the page`);
    return position;
  };
  let { height: bottom } = await scroll(false);
  let scrolls = 0;
  for (let step = 1; (await onStep(step)) !== false && scrolls < maxScrolls && Date.now() < deadline; step++) {
    if (!(await scroll(false)).hasMore) await settle(LAST_QUIET_MS);
    if (!(await scroll(true)).hasMore) return;
    await settle(STEP_QUIET_MS);
    const { seenTo, height } = await scroll(false);
    if (seenTo < bottom - 1) continue;
    scrolls++;
    bottom = height;
  }
}
