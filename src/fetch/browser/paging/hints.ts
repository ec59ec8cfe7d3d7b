import { setTimeout as sleep } from 'node:timers/promises';
import type { Tab } from '../tab.js';
import { Columns } from './columns.js';
import { scrollDown } from './scroll.js';

const VIEWPORTS = 4;
const DRAWN_MS = 300;
/** Fewer changed texts may be a clock or a sticky header. */
const MIN_ROWS = 3;

export const NEXT_LABEL =
  /^((go to )?(the )?next( page)?|(load|show|view) more( results| items| products)?)?\s*[›»>→]?$/i;

interface HintOptions {
  /** The selectors of the rows that matter. Without them, any part of the page does. */
  rows?: string[];
  /** A virtual list shows itself only when it is scrolled. */
  mayScroll?: boolean;
}

/** A button that leads on from the rows, and the setting that would click it. */
export async function suggestNext(
  tab: Tab,
  rows?: string[],
): Promise<{ label: string; selector: string; line: string } | undefined> {
  const next = await tab.call(nextButton, NEXT_LABEL.source, rows ?? null);
  return next && { ...next, line: `paginate: { next: ${quote(next.selector)} }` };
}

/** What suggests that the page shows only part of its list, with the line to add. */
export async function pagingHints(tab: Tab, { rows, mayScroll = true }: HintOptions = {}): Promise<string[]> {
  const next = await suggestNext(tab, rows);
  if (next) return [`"${next.label}" has no href, so follow can't take it; add to the route:`, `  ${next.line}`];
  if (!mayScroll) return [];
  const part = (await hasVirtualRows(tab, rows)) ? 'rows' : (await hasVirtualColumns(tab)) && 'columns';
  if (!part) return [];
  return [
    `a virtual list: only the ${part} in view are in the page; add to the route:`,
    '  paginate: { scroll: true }',
  ];
}

/** If the page has rows that only a click can follow, their selector and the call that would. */
export async function suggestClicks(tab: Tab): Promise<{ selector: string; line: string } | undefined> {
  const selector = await tab.call(findClickableRows);
  return selector ? { selector, line: `await followClicks(${quote(selector)})` } : undefined;
}

const quote = (selector: string): string => `'${selector.replace(/['\\]/g, '\\$&')}'`;

async function hasVirtualRows(tab: Tab, rows?: string[]): Promise<boolean> {
  const before = await tab.call(textsAfter, 0, rows ?? null);
  let moves = 0;
  while (moves < VIEWPORTS && (await tab.call(scrollDown, null, 'one viewport'))?.hasMore) moves++;
  if (!moves) return false;
  const after = await tab.call(textsAfter, DRAWN_MS, rows ?? null);
  // Auto mode may draw its next page in this very document.
  await tab.call(scrollDown, null, 'back to the top');
  const onlyIn = (texts: string[], others: Set<string>): number => texts.filter((text) => !others.has(text)).length;
  return onlyIn(before, new Set(after)) >= MIN_ROWS && onlyIn(after, new Set(before)) >= MIN_ROWS;
}

async function hasVirtualColumns(tab: Tab): Promise<boolean> {
  const columns = new Columns(tab, () => sleep(DRAWN_MS / 3));
  await columns.readWhole(async () => {});
  return !!columns.areVirtual;
}

// These run inside the page.

/** The selector of the longest list of like elements that invite a click, and hold no link. */
function findClickableRows(): string | undefined {
  const CONTROL = 'a[href], button, input, select, label, summary, th, nav *, [role=tab], [role*=menu], [role$=header]';
  const hasPointer = (element: Element | null): boolean => !!element && getComputedStyle(element).cursor === 'pointer';
  const invitesClick = (element: Element): boolean =>
    element.matches('[onclick], [role=link], [routerlink], [tabindex="0"]') ||
    (hasPointer(element) && !hasPointer(element.parentElement));
  const lists = new Map<string, number>();
  for (const element of document.querySelectorAll('body *')) {
    if (!invitesClick(element) || element.matches(CONTROL) || element.querySelector('a[href]')) continue;
    if (!element.textContent?.trim() || !element.checkVisibility()) continue;
    const [name] = element.classList;
    const selector = name
      ? `${element.localName}.${CSS.escape(name)}`
      : `${element.parentElement?.localName} > ${element.localName}`;
    lists.set(selector, (lists.get(selector) ?? 0) + 1);
  }
  return [...lists].filter(([, count]) => count > 1).sort(([, a], [, b]) => b - a)[0]?.[0];
}

async function textsAfter(ms: number, rows: string[] | null): Promise<string[]> {
  await new Promise((resolve) => setTimeout(resolve, ms));
  if (rows) {
    const found = rows.flatMap((row) =>
      CSS.supports(`selector(:is(${row}))`) ? [...document.querySelectorAll(row)] : [],
    );
    return found.map(({ textContent }) => textContent ?? '');
  }
  const walker = document.createTreeWalker(document, NodeFilter.SHOW_TEXT);
  const texts = new Set<string>();
  while (walker.nextNode()) texts.add(walker.currentNode.nodeValue ?? '');
  return [...texts];
}

function nextButton(labels: string, rows: string[] | null): { label: string; selector: string } | undefined {
  /** A pager may have a few words of its own, such as "Rows per page". */
  const MAX_LETTERS_BETWEEN = 80;
  const NEXT = new RegExp(labels, 'i');
  const readLabel = (element: Element): string =>
    (element.getAttribute('aria-label') || element.getAttribute('title') || element.textContent || '').trim();
  const isNext = (element: Element): boolean =>
    readLabel(element) !== '' &&
    NEXT.test(readLabel(element)) &&
    element.checkVisibility() &&
    !element.closest(':disabled, [aria-disabled=true], [class*=carousel i], [class*=swiper i], [class*=slider i]');
  const found = [...document.querySelectorAll('a, button, [role=button], [onclick]')].filter(isNext);
  const hasHref = (element: Element): boolean => !/^(#?|javascript:.*)$/i.test(element.getAttribute('href') ?? '');
  const isBeside = (element: Element, selector: string): boolean => {
    const all = CSS.supports(`selector(:is(${selector}))`) ? [...document.querySelectorAll(selector)] : [];
    const before = all.filter((row) => row.compareDocumentPosition(element) & Node.DOCUMENT_POSITION_FOLLOWING);
    const [from, to] = before.length ? [before.at(-1), element] : [element, all[0]];
    // Each card may have a "Show more" of its own.
    if (!from || !to || (before.length && before.length < all.length) || from.contains(to)) return false;
    const between = new Range();
    between.setStartAfter(from);
    between.setEndBefore(to);
    const hasHeading = between.cloneContents().querySelector('h1, h2, h3, h4');
    return !hasHeading && `${between}`.replace(/\P{L}/gu, '').length <= MAX_LETTERS_BETWEEN;
  };
  const button = found.find((each) => rows?.some((row) => isBeside(each, row)) ?? true);
  if (!button || found.some(hasHref)) return undefined;
  const tag = button.localName;
  const candidates = [
    ...(button.id ? [`#${CSS.escape(button.id)}`] : []),
    ...['aria-label', 'title', 'data-testid'].flatMap((name) =>
      button.hasAttribute(name) ? `${tag}[${name}=${JSON.stringify(button.getAttribute(name))}]` : [],
    ),
    ...[...button.classList].map((name) => `${tag}.${CSS.escape(name)}`),
  ];
  const label = readLabel(button);
  const exact = candidates.find((each) => [...document.querySelectorAll(each)].every(isNext));
  return { label, selector: exact ?? `${tag}:has-text(${JSON.stringify(label)})` };
}
