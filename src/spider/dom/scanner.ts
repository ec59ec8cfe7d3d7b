import { Comment, ProcessingInstruction } from 'domhandler';
import { decodeHTML, decodeHTMLAttribute } from 'entities/decode';
import { Lexicon } from './lexicon.js';
import { type Kind, kindOf, type TreeBuilder } from './tree-builder.js';

const BANG = 0x21;
const DOUBLE_QUOTE = 0x22;
const SINGLE_QUOTE = 0x27;
const SLASH = 0x2f;
const LESS = 0x3c;
const EQUALS = 0x3d;
const GREATER = 0x3e;
const QUESTION = 0x3f;

const isSpace = (code: number): boolean => code === 0x20 || code === 0x0a || code === 0x09 || code === 0x0c;
const isLetter = (code: number): boolean => (code | 0x20) >= 0x61 && (code | 0x20) <= 0x7a;
const NAME_ENDERS = ' \n\t\f/>';

const tags = new Lexicon(NAME_ENDERS, kindOf);
const attributeNames = new Lexicon(`${NAME_ENDERS}=`, (name) => name);

/**
 * Reads HTML into a tree. Parsing is most of what a static page costs, and a general tokenizer steps through every
 * character; this one leaps over text and attribute values with indexOf, which makes it several times faster.
 */
export class Scanner {
  #at = 0;
  /** The first "&" that has not been passed, so that text without one is not searched again. */
  #ampersand = -1;

  constructor(
    private readonly html: string,
    private readonly tree: TreeBuilder,
  ) {}

  scan(): void {
    const { html, tree } = this;
    while (this.#at < html.length) {
      const tag = html.charCodeAt(this.#at) === LESS ? this.#at : this.#find('<', this.#at);
      if (tag > this.#at) tree.text(this.#decoded(this.#at, tag, decodeHTML));
      if (tag === html.length) return;
      this.#at = tag + 1;
      const next = html.charCodeAt(tag + 1);
      if (isLetter(next)) this.#startTag();
      else if (next === SLASH && isLetter(html.charCodeAt(tag + 2))) this.#endTag();
      else if (next === BANG || next === QUESTION || next === SLASH) this.#declaration();
      else tree.text('<');
    }
  }

  #startTag(): void {
    const { html, tree } = this;
    const kind = this.#kind();
    const attributes: Record<string, string> = {};
    let selfClosing = false;
    for (let code = html.charCodeAt(this.#at); code !== GREATER; code = html.charCodeAt(this.#at)) {
      // A tag that the document ends in is dropped.
      if (this.#at >= html.length) return;
      selfClosing = code === SLASH;
      if (selfClosing || isSpace(code)) this.#at++;
      else this.#attribute(attributes);
    }
    this.#at++;
    const holdsText = kind.text !== undefined && !tree.foreign;
    tree.start(kind, attributes, selfClosing);
    if (holdsText) this.#textOf(kind);
  }

  #attribute(attributes: Record<string, string>): void {
    const { html } = this;
    const name = attributeNames.read(html, this.#at);
    let at = attributeNames.end;
    while (isSpace(html.charCodeAt(at))) at++;
    this.#at = at;
    const value = html.charCodeAt(at) === EQUALS ? this.#value(at + 1) : '';
    if (typeof attributes[name] !== 'string') attributes[name] = value;
  }

  #value(from: number): string {
    const { html } = this;
    let start = from;
    while (isSpace(html.charCodeAt(start))) start++;
    const quote = html.charCodeAt(start);
    if (quote === DOUBLE_QUOTE || quote === SINGLE_QUOTE) {
      const end = this.#find(quote === DOUBLE_QUOTE ? '"' : "'", start + 1);
      this.#at = end + 1;
      return this.#decoded(start + 1, end, decodeHTMLAttribute);
    }
    let end = start;
    while (end < html.length && !isSpace(html.charCodeAt(end)) && html.charCodeAt(end) !== GREATER) end++;
    this.#at = end;
    return this.#decoded(start, end, decodeHTMLAttribute);
  }

  #endTag(): void {
    this.#at++;
    this.tree.end(this.#kind());
    this.#at = (this.html.charCodeAt(this.#at) === GREATER ? this.#at : this.#find('>', this.#at)) + 1;
  }

  /** The content of a script, a title or the like, in which only its own end tag counts. */
  #textOf({ name, text }: Kind): void {
    const { html } = this;
    const closes = (at: number): boolean => {
      const after = at + 2 + name.length;
      return NAME_ENDERS.includes(html[after] ?? '<') && html.slice(at + 2, after).toLowerCase() === name;
    };
    let end = this.#find('</', this.#at);
    while (end < html.length && !closes(end)) end = this.#find('</', end + 2);
    if (end > this.#at)
      this.tree.text(text === 'raw' ? html.slice(this.#at, end) : this.#decoded(this.#at, end, decodeHTML));
    this.#at = end;
  }

  #declaration(): void {
    const { html, tree } = this;
    const start = this.#at;
    if (html.startsWith('!--', start)) {
      // Searching from the opening dashes lets "<!-->" end at once, as in a browser.
      const end = this.#find('-->', start + 1);
      tree.add(new Comment(html.slice(start + 3, end)));
      this.#at = end + 3;
    } else if (tree.foreign && html.startsWith('![CDATA[', start)) {
      const end = this.#find(']]>', start);
      tree.text(html.slice(start + 8, end));
      this.#at = end + 3;
    } else {
      const end = this.#find('>', start);
      const data = html.slice(start, end);
      tree.add(
        /^!doctype/i.test(data) ? new ProcessingInstruction('!doctype', data) : new Comment(data.replace(/^[!/]/, '')),
      );
      this.#at = end + 1;
    }
  }

  #kind(): Kind {
    const kind = tags.read(this.html, this.#at);
    this.#at = tags.end;
    return kind;
  }

  #decoded(start: number, end: number, decode: (text: string) => string): string {
    if (this.#ampersand < start) this.#ampersand = this.#find('&', start);
    const text = this.html.slice(start, end);
    return this.#ampersand < end ? decode(text) : text;
  }

  /** Where `text` next stands, or else the end of the document. */
  #find(text: string, from: number): number {
    const at = this.html.indexOf(text, from);
    return at < 0 ? this.html.length : at;
  }
}
