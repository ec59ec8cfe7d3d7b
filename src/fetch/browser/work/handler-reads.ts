import { type AnyNode, hasChildren, isTag, isText } from 'domhandler';
import { NOT_TEXT } from '../../../html/content/elements.js';
import { extractText } from '../../../html/content/text.js';
import { pageDom, type Search } from '../../../spider/page-dom.js';
import { createResponse } from '../../../spider/response.js';
import { unlessThrown } from '../../../util/errors.js';
import { getOrCreate } from '../../../util/maps.js';

const MAX_SELECTORS = 100;
const MAX_MATCHES = 30;
const MAX_SHORT_NODES = 20;
const PLACEHOLDER =
  /^(?:(?:loading|fetching|please wait|lädt|wird geladen|chargement|cargando|caricamento|carregando)(?:\b.{0,25}(?:\.{3}|…))?|\.{3}|…)$/i;
const ERROR = /\b(?:error|went wrong|failed|unavailable|try again|could ?n.?t|unable to)\b/i;

/**
 * How finished a page looks, by what the handler's selectors find:
 * - `whole`: each finds something;
 * - `lacking`: some don't, as on any page with optional fields;
 * - `poor`: half of them or more don't;
 * - `blank`: none does, or one finds a placeholder.
 */
export type Looks = 'whole' | 'lacking' | 'poor' | 'blank';

/** The text of a match. It is absent if it is long, or the element is no holder of text. */
type SelectorText = [selector: string, text: string | undefined];

/** What a handler has read of its page. Other states of that page are judged by it, without running the handler. */
export class HandlerReads {
  readonly #selectors: string[];
  readonly #texts: SelectorText[];
  readonly #signatures = new Map<string, string>();

  constructor(
    searches: Search[],
    /** It read in a way that its selectors don't cover, as with `xpath`, `parent()` or `page`. */
    readonly isWhole: boolean,
  ) {
    this.#selectors = [...new Set(searches.map(({ selector }) => selector))].slice(0, MAX_SELECTORS);
    this.#texts = searches.flatMap(({ selector, matched, found }): SelectorText[] => {
      const nodes = Array.from({ length: Math.min(found.length, MAX_MATCHES) }, (_, index) => found[index] as AnyNode);
      return matched && !nodes.length ? [[selector, undefined]] : nodes.map((node) => [selector, readShortText(node)]);
    });
  }

  /** The same reading, of the page as it is later. */
  on(html: string): HandlerReads {
    return new HandlerReads(this.#search(html, this.#selectors), this.isWhole);
  }

  /** Whether the handler would get something else. A clock is part of a whole page, so digits can be left out. */
  differ(one: string, other: string, butForDigits = false): boolean {
    if (one === other) return false;
    const [before, after] = [this.#sign(one), this.#sign(other)];
    return butForDigits && this.isWhole ? before.replace(/\d+/g, '') !== after.replace(/\d+/g, '') : before !== after;
  }

  get looks(): Looks {
    if (this.hasPlaceholder) return 'blank';
    const finding = new Set(this.#texts.flatMap(([selector, text]) => (text === '' ? [] : selector)));
    if (finding.size >= this.#selectors.length) return 'whole';
    if (!finding.size) return 'blank';
    return finding.size > this.#selectors.length / 2 ? 'lacking' : 'poor';
  }

  get hasPlaceholder(): boolean {
    return this.#texts.some(([, text]) => text && PLACEHOLDER.test(text));
  }

  get showsError(): boolean {
    return this.#texts.some(([, text]) => text && ERROR.test(text));
  }

  #sign(html: string): string {
    return getOrCreate(this.#signatures, html, () => {
      const { $ } = parse(html);
      const found = this.#search(html, this.#selectors, $).map((search) => $.html(Array.from(search.found)));
      if (!this.isWhole) return found.join('\n');
      // A shadow root is written as a template, whose text counts too.
      const page = parse(html.replaceAll(/<(\/?)template\b/g, '<$1div')).$;
      const links = page('[href], [src]').map((_, { attribs }) => attribs.href ?? attribs.src);
      return [...found, ...page.root().toArray().map(extractText), ...links].join('\n');
    });
  }

  #search(html: string, selectors: string[], $ = parse(html).$): Search[] {
    return selectors.map((selector) => {
      // One that only makes sense within an element is taken to match.
      const found = unlessThrown(() => $(selector.replace(/^\s*[>+~]/, '')).toArray());
      return { selector, matched: !found || found.length > 0, found: found ?? [] };
    });
  }
}

const parse = (html: string): ReturnType<typeof pageDom> =>
  pageDom(createResponse({ url: '', status: 200, headers: {} }, html));

function readShortText(root: AnyNode): string | undefined {
  const parts: string[] = [];
  let left = MAX_SHORT_NODES;
  for (const open = [root]; open.length; ) {
    const node = open.pop() as AnyNode;
    if (--left < 0 || (isTag(node) && /^(img|meta|input|link|a|iframe|script)$/.test(node.name) && node === root))
      return undefined;
    if (isText(node)) parts.push(node.data);
    else if (hasChildren(node) && !(isTag(node) && NOT_TEXT.has(node.name))) open.push(...node.children.toReversed());
  }
  return parts.join('').trim();
}
