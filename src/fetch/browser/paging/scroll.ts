import type { ScrollOptions } from '../../../spider/context.js';
import type { FetchContext } from '../../fetch-context.js';
import { maxDomLength } from '../page/reader.js';
import type { Tab } from '../tab.js';

const STEP_QUIET_MS = 100;
/** A feed has ended when a scroll brings nothing even after this long. */
const LAST_QUIET_MS = 750;
const STEP_LIMIT_MS = 5000;
/** A feed that still grows after this many times `timeoutMs` is taken for endless. */
const MAX_TIMEOUTS = 5;

type Distance = 'none' | 'one viewport' | 'to the bottom' | 'back to the top';

interface ScrollPosition {
  hasMore: boolean;
  /** Where the viewport ends, and where the content does. */
  seenTo: number;
  height: number;
}

/** Each call gives the position, and then scrolls down. `setting` is what named the container. */
export function createScroller(tab: Tab, container: string | null, setting: string) {
  return async (distance: Distance): Promise<ScrollPosition> => {
    const position = await tab.call(scrollDown, container, distance);
    if (!position) throw new Error(`${setting} "${container}" is not on the page; correct the selector`);
    return position;
  };
}

/**
 * Scrolls until nothing more loads, with `timeoutMs` for each scroll. Returns false if the page still grew when it had
 * to stop: after `MAX_TIMEOUTS`, or before it got too large to be read.
 */
export async function scrollToEnd(tab: Tab, context: FetchContext, options: ScrollOptions = {}): Promise<boolean> {
  const { maxScrolls, container = null, onStep } = options;
  const { attempt, route } = context;
  const deadline = Date.now() + MAX_TIMEOUTS * route.timeoutMs;
  const isFull = async (): Promise<boolean> =>
    (await tab.call(() => document.documentElement.outerHTML.length)) > maxDomLength(route) / 2;
  const { work } = tab;
  const scroll = createScroller(tab, container, 'scrollToEnd: container');
  const awaitQuiet = (quietMs: number): Promise<boolean> => {
    const until = Date.now() + Math.min(STEP_LIMIT_MS, route.timeoutMs / 3);
    return work.wait({ until, quietMs, calls: (call) => !work.isLongPoll(call) });
  };
  let { height: bottom } = await scroll('none');
  let scrolls = 0;
  let goesOn = true;
  for (let step = 1; (await onStep?.(step)) !== false; step++) {
    attempt.signal.throwIfAborted();
    attempt.renewTimeout(route.timeoutMs);
    if (scrolls === maxScrolls) break;
    if (Date.now() >= deadline || (scrolls && (await isFull()))) return !goesOn;
    const before = await scroll('none');
    if (!before.hasMore) await awaitQuiet(LAST_QUIET_MS);
    // A virtual list holds only the rows in view, so `onStep` must see each viewport.
    const from = await scroll(onStep ? 'one viewport' : 'to the bottom');
    // A feed may grow above a footer that stays in view.
    if (!from.hasMore && from.height === before.height) break;
    await awaitQuiet(STEP_QUIET_MS);
    const { seenTo, height, hasMore } = await scroll('none');
    goesOn = hasMore || height > before.height;
    // Reaching the bottom is one scroll.
    if (onStep && seenTo < bottom - 1) continue;
    scrolls++;
    bottom = height;
  }
  return true;
}

/**
 * Runs in the page, from its source text. It moves nearly a viewport at a time, so that each part is seen.
 * With no container it is the page that scrolls or, if that fits its window, the largest element that does.
 */
export async function scrollDown(container: string | null, distance: Distance): Promise<ScrollPosition | null> {
  const MAX_STEPS = 20;
  const root = document.scrollingElement ?? document.documentElement;
  const scrolls = (element: Element): boolean =>
    element.scrollHeight > element.clientHeight + 1 &&
    (element === root || /auto|scroll/.test(getComputedStyle(element).overflowY));
  const within = (parent: ParentNode): Element[] =>
    [...parent.querySelectorAll('*')].flatMap((each) => (each.shadowRoot ? [each, ...within(each.shadowRoot)] : each));
  const area = ({ clientWidth, clientHeight }: Element): number => clientWidth * clientHeight;
  let element: Element | null | undefined = root;
  if (container !== null) {
    element = document.querySelector(container) ?? within(document).find((each) => each.matches(container));
    if (!element) return null;
    // The selector may name the list, and not the box around it.
    while (element && !element.scrollTop && !scrolls(element)) element = element.parentElement;
  } else if (root.scrollHeight < 1.25 * innerHeight) {
    // A margin often makes the page scroll a little, around the box that really does.
    [element] = within(document)
      .filter(scrolls)
      .sort((a, b) => area(b) - area(a));
    if (element && area(element) < (innerWidth * innerHeight) / 4 && scrolls(root)) element = root;
  }
  element ??= root;
  const height = element.clientHeight;
  const seenTo = element.scrollTop + height;
  const position = { hasMore: seenTo < element.scrollHeight - 1, seenTo, height: element.scrollHeight };
  if (distance === 'back to the top') element.scrollTo({ top: 0, behavior: 'instant' });
  if (!position.hasMore || distance === 'none' || distance === 'back to the top') return position;
  const viewport = Math.ceil(0.9 * Math.min(height, innerHeight));
  const total = distance === 'one viewport' ? viewport : position.height - seenTo;
  const step = Math.max(viewport, Math.ceil(total / MAX_STEPS));
  for (let left = total; left > 0; left -= step) {
    element.scrollBy({ top: step, behavior: 'instant' });
    await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
  }
  return position;
}
