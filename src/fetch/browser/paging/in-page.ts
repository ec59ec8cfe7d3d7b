// These functions run inside the page, from their source text, so each must stand alone.
import type { Activity } from '../work/activity.js';

export interface ScreenState {
  /** A hash of the text, links and pictures of the rows. */
  rows: number;
  rowCount: number;
  /** The same of the whole page. */
  page: number;
  /** How many spinners and placeholders it shows. */
  spinners: number;
  /** Whether it is still being parsed, or has a timer due. */
  working: boolean;
  /** How often it has changed its DOM, other than by a clock. */
  changes: number;
  /** Whether it has a socket, a worker or a database, whose answers can't be awaited. */
  hasOtherSources: boolean;
}

/** Describes the screen. The rows are what `selector` matches, or the whole page if it is null or not CSS. */
export async function screenState(activity: Activity, selector: string | null): Promise<ScreenState> {
  const SPINNER =
    '[aria-busy=true], [role=progressbar]:not([aria-valuenow]), [class*=skeleton i], [class*=spinner i], .loading';
  const CLOCK = /\d:\d\d:\d\d|\b\d{13}\b/;
  // Calls are followed from outside, where those of scripts, frames and workers show too.
  const idle = await activity.idle(30, { harmless: [], endless: activity.report().calls.map(({ kind }) => kind) });
  const state = { rows: 0, rowCount: 0, page: 0, spinners: 0 };
  const add = (text: string, inRow: boolean): void => {
    // Where the rows are known, a time in one of them is data.
    if ((!inRow || rowSelector === 'body') && CLOCK.test(text)) return;
    let hash = 0;
    for (let at = 0; at < text.length; at++) hash = (Math.imul(hash, 16777619) + text.charCodeAt(at)) | 0;
    state.page = (Math.imul(state.page, 1000003) + hash) | 0;
    if (inRow) state.rows = (Math.imul(state.rows, 1000003) + hash) | 0;
  };
  const rowSelector = selector !== null && CSS.supports(`selector(:is(${selector}))`) ? `:is(${selector})` : 'body';
  const visit = (parent: Node | null | undefined, inRow: boolean): void => {
    for (let node = parent?.firstChild; node; node = node.nextSibling) {
      if (node.nodeType === Node.TEXT_NODE) add(node.nodeValue ?? '', inRow);
      if (node.nodeType !== Node.ELEMENT_NODE || /^(script|style|head)$/i.test(node.nodeName)) continue;
      const element = node as Element & Partial<Pick<HTMLIFrameElement, 'contentDocument'>>;
      const isRow = element.matches(rowSelector);
      if (isRow) state.rowCount++;
      if (element.matches(SPINNER) && element.checkVisibility()) state.spinners++;
      const address = element.getAttribute('href') ?? element.getAttribute('src');
      if (address) add(address, inRow || isRow);
      for (const inner of [element, element.shadowRoot, element.contentDocument]) visit(inner, inRow || isRow);
    }
  };
  visit(document, false);
  const working = !idle || document.readyState !== 'complete';
  return { ...state, working, changes: activity.changes(), hasOtherSources: activity.report().hasOtherSources };
}

/** How far down its list each match is, wherever that is scrolled to. */
export function measureTops(selector: string): number[] {
  if (!CSS.supports(`selector(:is(${selector}))`)) return [];
  const scrolled = (box: Element | null): number => (box ? box.scrollTop + scrolled(box.parentElement) : 0);
  return [...document.querySelectorAll(selector)].map(
    (row) => row.getBoundingClientRect().top + scrolled(row.parentElement),
  );
}

/** Moves in a grid that draws only the rows in view. Says whether it had more below. */
export async function scrollVirtualGrid(distance: 'none' | 'one viewport' | 'back to the top'): Promise<boolean> {
  const isVirtual = (box: Element): boolean => {
    if (box.scrollHeight <= box.clientHeight + 1 || !/auto|scroll/.test(getComputedStyle(box).overflowY)) return false;
    const rows = [...box.querySelectorAll('[role=row], tr')].map((row) => row.getBoundingClientRect());
    const drawn = Math.max(...rows.map(({ bottom }) => bottom)) - Math.min(...rows.map(({ top }) => top));
    return rows.length > 0 && drawn < box.scrollHeight - (rows.at(-1)?.height ?? 0) / 2;
  };
  const box = [...document.querySelectorAll('[role$=grid], [role$=grid] *')].find(isVirtual);
  if (!box) return false;
  const hasMore = box.scrollTop + box.clientHeight < box.scrollHeight - 1;
  if (distance === 'none') return hasMore;
  box.scrollTo({ top: distance === 'one viewport' ? box.scrollTop + 0.9 * box.clientHeight : 0, behavior: 'instant' });
  await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
  return hasMore;
}

/** The index of the first of `elements` that a user could click, or -1. */
export function firstEnabled(elements: Element[]): number {
  const OFF = ':disabled, [disabled]:not([disabled=false]), [aria-disabled=true], [inert]';
  const isMarkedOff = (element: Element | null): boolean =>
    [...(element?.classList ?? [])].some((name) => /^([\w-]*[-_])?disabled$/i.test(name) && !/not?[-_]/i.test(name));
  return elements.findIndex(
    (element) =>
      element.checkVisibility({ visibilityProperty: true }) &&
      !element.closest(OFF) &&
      !isMarkedOff(element) &&
      !isMarkedOff(element.parentElement) &&
      getComputedStyle(element).pointerEvents !== 'none',
  );
}
