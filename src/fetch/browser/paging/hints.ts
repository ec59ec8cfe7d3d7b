import type { Tab } from '../tab.js';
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

/** What suggests that the page shows only part of its list, with the line to add. */
export async function pagingHints(tab: Tab, { rows, mayScroll = true }: HintOptions = {}): Promise<string[]> {
  const next = await tab.call(nextButton, NEXT_LABEL.source, rows ?? null);
  if (next) {
    const line = `paginate: { next: '${next.selector.replace(/['\\]/g, '\\$&')}' }`;
    return [`"${next.label}" has no href, so follow can't take it; add to the route:`, `  ${line}`];
  }
  if (!mayScroll) return [];
  const before = await tab.call(textsAfter, 0, rows ?? null);
  let moves = 0;
  while (moves < VIEWPORTS && (await tab.call(scrollDown, null, 'one viewport'))?.hasMore) moves++;
  if (!moves) return [];
  const after = await tab.call(textsAfter, DRAWN_MS, rows ?? null);
  const onlyIn = (texts: string[], others: Set<string>): number => texts.filter((text) => !others.has(text)).length;
  if (onlyIn(before, new Set(after)) < MIN_ROWS || onlyIn(after, new Set(before)) < MIN_ROWS) return [];
  return ['a virtual list: only the rows in view are in the page; add to the route:', '  paginate: { scroll: true }'];
}

// These two run inside the page.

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
