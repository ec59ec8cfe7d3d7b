import type { CheerioAPI } from 'cheerio';
import { type AnyNode, type Document, type Element, isText } from 'domhandler';
import { distance } from 'fastest-levenshtein';
import { linkTarget } from '../html/link-target.js';
import { unlessThrown } from '../util/errors.js';
import { COST, listHooks, splitWords, tagHook } from './hooks.js';
import { learnSelectorOfFirst } from './learn-selector.js';
import { listAncestors } from './page-index.js';

const MAX_SUGGESTIONS = 5;
/** Each is tried on the whole page. */
const MAX_TRIED = 60;
const MAX_SAMPLE_LENGTH = 60;
/** The likeness from which two names are taken to mean the same. */
const ALIKE = 0.6;
/** A repair keeps the rest of what the author wrote, so it goes before a label that is a little more alike. */
const REPAIR_LEAD = 0.25;

/** A class, an id or an attribute test. Quoted text is matched too, so that a dot in it is left alone. */
const HOOK = /[.#][\p{L}_-][\p{L}\p{N}_-]*|\[[^\]]*\]|"[^"]*"|'[^']*'/gu;
const FURNITURE = /^(nav|header|footer|aside|head)$/;

export interface Suggestion {
  selector: string;
  matches: number;
  /** The text of the first match, or its link. */
  sample: string;
}

export interface Near {
  /** False if no name on the page is like the selector's, and the suggestions are merely what the page has. */
  alike: boolean;
  suggestions: Suggestion[];
}

interface Search {
  /** The elements whose descendants are searched. Left out, the page. */
  within?: AnyNode[];
  /** Only what leads to a link is of use. */
  links?: boolean;
}

interface Candidate {
  selector: string;
  likeness: number;
  /** Orders those that are equally alike. */
  promise: number;
  /** An element that has no name of its own, so that its tag may match much else. */
  nameless?: Element;
}

/** The selectors that match on a page and that the author of `selector` may have meant, best first. */
export function nearSelectors($: CheerioAPI, selector: string, { within, links }: Search = {}): Near {
  // Cheerio's own search within many elements takes time by the square of their number.
  const holders = new Set<AnyNode>(within);
  const select = (text: string): Element[] =>
    $<Element, string>(text)
      .toArray()
      .filter((element) => !within || listAncestors(element).some((holder) => holders.has(holder)));
  const elements = select(':not(html, head, body, script, style, link)');
  const candidates = [...repairs(selector, elements), ...labels(selector, elements, links)];
  const page = { root: $.root()[0] as Document };
  const shown: { found: Element[]; suggestion: Suggestion; alike: boolean }[] = [];
  candidates.sort((a, b) => b.likeness - a.likeness || b.promise - a.promise);
  for (const candidate of candidates.slice(0, MAX_TRIED)) {
    const alike = candidate.likeness > 0;
    if (shown.length === MAX_SUGGESTIONS || (shown[0]?.alike && !alike)) break;
    const css = (!within && candidate.nameless && learnSelectorOfFirst(page, candidate.nameless)) || candidate.selector;
    const found = unlessThrown(() => select(css)) ?? [];
    const [first] = found;
    if (!first || (links && !found.some((element) => leadsToLink($, element)))) continue;
    if (shown.some((other) => other.found.length === found.length && other.found[0] === first)) continue;
    const suggestion = { selector: css, matches: found.length, sample: excerpt($, first, links) };
    shown.push({ found, suggestion, alike });
  }
  return { alike: shown[0]?.alike ?? false, suggestions: shown.map(({ suggestion }) => suggestion) };
}

/** Nothing if the selector is not CSS, as Playwright's own and XPath are not. */
export function countMatches($: CheerioAPI, selector: string): number | undefined {
  return unlessThrown(() => $(selector).length);
}

/** Whether `follow` would find a link at an element. */
export function leadsToLink($: CheerioAPI, element: Element): boolean {
  return linkTarget(element) !== undefined || $(element).find('a[href]').length > 0;
}

/** The selector with one slip fixed: a name for a similar one on the page, or a child for a descendant. */
function repairs(selector: string, elements: Element[]): Candidate[] {
  const hooks = [...new Set(elements.flatMap(listHooks).map(({ css }) => css))];
  const renamed = [...selector.matchAll(HOOK)].flatMap(({ 0: written, index }) =>
    hooks.flatMap((hook) => {
      const likeness = hook === written ? 0 : scoreLikeness(written, hook);
      const repaired = selector.slice(0, index) + hook + selector.slice(index + written.length);
      return likeness ? { selector: repaired, likeness: likeness + REPAIR_LEAD, promise: 0 } : [];
    }),
  );
  const loosened = { selector: selector.replace(/\s*>\s*/g, ' ').trim(), likeness: 1 + REPAIR_LEAD, promise: 0 };
  return [loosened, ...renamed];
}

/** A short selector for each kind of element, weighed against the last step of `selector`. */
function labels(selector: string, elements: Element[], links?: boolean): Candidate[] {
  const lastStep = selector
    .match(/(?:\[[^\]]*\]|\([^)]*\)|[^\s>+~/[(])+/g)
    ?.findLast((step) => !/^@|^text\(/.test(step));
  const tag = /^[a-z][\w-]*/i.exec(lastStep ?? '')?.[0].toLowerCase();
  const names = lastStep?.match(HOOK) ?? [];
  const candidates = new Map<string, Candidate>();
  for (const element of elements) {
    const sameTag = element.name === tag || (/^h\d$/.test(element.name) && /^h\d$/.test(tag ?? ''));
    const hasOwnText = element.children.some((child) => isText(child) && child.data.trim() !== '');
    const holdsData = links ? 'href' in element.attribs : hasOwnText;
    const hooks = listHooks(element);
    if (!hooks.length && !sameTag && !holdsData) continue;
    const around = listAncestors(element).map(({ name }) => name);
    // An article's own header holds its title.
    const place = around.includes('main') ? 1 : around.some((name) => FURNITURE.test(name)) ? -4 : 0;
    for (const { css: hook, cost } of hooks.length ? hooks : [{ css: '', cost: COST.position }]) {
      const promise = place + (sameTag ? 2 : 0) + (holdsData ? 3 : 0) - Math.floor(cost);
      const label = tagHook(element).css + hook;
      const known = candidates.get(label);
      if (known && known.promise >= promise) continue;
      // A class is often written without its dot.
      const likeness =
        known?.likeness ??
        Math.max(0, ...(names.length ? names : [tag ?? '']).map((name) => scoreLikeness(name, hook)));
      candidates.set(label, { selector: label, likeness, promise, nameless: hook ? undefined : element });
    }
  }
  return [...candidates.values()];
}

/** From ALIKE to 1 for names that differ by a slip or share words, as `.prodcut` and `#productTitle` do with `.product`. Else 0. */
function scoreLikeness(written: string, hook: string): number {
  const [ours, theirs] = [splitWords(written), splitWords(hook)];
  if (!ours.length || !theirs.length) return 0;
  const shared = ours.filter((word) => word.length > 2 && theirs.some((other) => spelling(word, other) > 0.7)).length;
  const byWords = shared && ALIKE + (0.3 * shared) / Math.max(ours.length, theirs.length);
  const likeness = Math.max(spelling(ours.join(''), theirs.join('')), byWords);
  return likeness >= ALIKE ? likeness : 0;
}

function spelling(one: string, other: string): number {
  const edits = distance(one, other);
  // Two letters that have changed places are one slip, but two edits.
  const swapped = edits === 2 && [...one].sort().join() === [...other].sort().join();
  return 1 - (swapped ? 1 : edits) / Math.max(one.length, other.length);
}

function excerpt($: CheerioAPI, element: Element, links?: boolean): string {
  const { href, content, src, value } = element.attribs;
  const link = href ?? $(element).find('a[href]').attr('href');
  const text = (links && link) || $(element).text().trim() || (content ?? src ?? value ?? href ?? '');
  return text.replace(/\s+/g, ' ').slice(0, MAX_SAMPLE_LENGTH);
}
