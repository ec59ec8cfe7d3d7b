import { Comment, Document, Element, isTag, isText, type ParentNode, ProcessingInstruction, Text } from 'domhandler';
import { MAX_DEPTH, tooDeep } from './limits.js';
import { type Attributes, append } from './open-elements.js';
import type { Tag } from './tags.js';
import { Tokenizer, type TokenSink } from './tokenizer.js';

/**
 * Begins the HTML of a flattened page. Such a page nests in ways that HTML's parsing rules would undo: a frame's
 * `<div>` inside a `<p>`, or a component between a table and its rows. So it closes every tag, and is read literally.
 */
export const FLATTENED_MARK = '<!DOCTYPE html><!--crawl-cluster: flattened-->';

/** Ends the HTML of a page whose shadow roots were left out, so that a stored copy says so too. */
export const SHADOW_MARK = '<!--crawl-cluster: has shadow roots-->';

export const hasShadowRoots = (html: string): boolean => html.endsWith(SHADOW_MARK);

/**
 * In a flattened page, what follows this is the page without its shadow roots. Flattening puts a component's own elements
 * between it and its children, so only there does a selector such as `x-card > h1` still match.
 */
export const LIGHT_MARK = '<!--crawl-cluster: without shadow roots-->';

export function findLightPage(html: string): string | undefined {
  return html.startsWith(FLATTENED_MARK) ? html.split(LIGHT_MARK)[1] : undefined;
}

export const VOID_ELEMENTS = 'area base br col embed hr img input link meta param source track wbr'.split(' ');

/** `parseMarkup` reads the content of a noscript, which a browser holds as text. */
export function parseFlattened(html: string, parseMarkup: (html: string) => Document): Document {
  const builder = new LiteralBuilder(parseMarkup);
  builder.doctype('!DOCTYPE html');
  const [flat = ''] = html.split(LIGHT_MARK, 1);
  new Tokenizer(flat.slice(FLATTENED_MARK.length).replace(/\r\n?/g, '\n'), builder).run();
  return builder.root;
}

/** Nests elements just as their tags do. */
class LiteralBuilder implements TokenSink {
  readonly root = new Document([]);
  #open: ParentNode = this.root;
  #depth = 0;

  constructor(private readonly parseMarkup: (html: string) => Document) {}

  start({ name }: Tag, attributes: Attributes): Element | undefined {
    const element = new Element(name, attributes, []);
    append(this.#open, element);
    if (name === 'script' || name === 'style') return element;
    if (VOID_ELEMENTS.includes(name)) return undefined;
    if (++this.#depth > MAX_DEPTH) throw tooDeep();
    this.#open = element;
    return undefined;
  }

  end({ name }: Tag): void {
    const element = this.#open;
    if (!isTag(element) || element.name !== name) return;
    if (name === 'noscript') this.#parseContent(element);
    this.#open = element.parent ?? this.root;
    this.#depth--;
  }

  text(data: string): void {
    append(this.#open, new Text(data));
  }

  comment(data: string): void {
    append(this.#open, new Comment(data));
  }

  doctype(data: string): void {
    append(this.#open, new ProcessingInstruction('!doctype', data));
  }

  allowsCdata(): boolean {
    return false;
  }

  finish(): void {}

  #parseContent(noscript: Element): void {
    const [text, ...others] = noscript.children;
    if (!text || !isText(text) || others.length) return;
    const body = this.parseMarkup(`<body>${text.data}`).children.find(isTag)?.children.findLast(isTag);
    noscript.children = body?.children ?? [];
    for (const child of noscript.children) child.parent = noscript;
  }
}
