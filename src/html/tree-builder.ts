import { Comment, type Element, isTag, type ParentNode, ProcessingInstruction } from 'domhandler';
import { BodyBuilder, NOT_SPACE } from './body-builder.js';
import { UnsupportedMarkup } from './limits.js';
import { type Attributes, append, OpenElements } from './open-elements.js';
import { Group, Rule, type Tag, tagNamed } from './tags.js';

/** The standard's insertion modes up to the body, in the order that every page passes through them. */
enum Mode {
  Initial,
  BeforeHtml,
  BeforeHead,
  InHead,
  AfterHead,
  InBody,
}

const HTML = tagNamed('html');
const HEAD = tagNamed('head');
const BODY = tagNamed('body');

/**
 * Builds cheerio's tree from tokens by the rules of the HTML standard, and throws `UnsupportedMarkup` where it has no
 * rule. This class places html, head and body, and `BodyBuilder` their content.
 */
export class TreeBuilder {
  readonly #open: OpenElements;
  readonly #content: BodyBuilder;
  #mode = Mode.Initial;
  #html: Element | undefined;
  #head: Element | undefined;
  #body: Element | undefined;
  /** Where comments go after `</body>` or `</html>`, until more content takes the parser back into the body. */
  #afterBody: ParentNode | undefined;

  /** A `root` that is an element is filled with a fragment. */
  constructor(readonly root: ParentNode) {
    this.#open = new OpenElements(root);
    this.#content = new BodyBuilder(this.#open);
    if (isTag(root)) {
      this.#mode = Mode.InBody;
      this.#content.quirks = undefined;
    }
  }

  doctype(data: string): void {
    if (this.#mode !== Mode.Initial) {
      if (this.#afterBody || this.#open.current.name === 'colgroup') throw new UnsupportedMarkup('a late doctype');
      return;
    }
    append(this.root, new ProcessingInstruction('!doctype', data));
    this.#content.quirks = /^!doctype html *$/i.test(data) ? false : undefined;
    this.#mode = Mode.BeforeHtml;
  }

  comment(data: string): void {
    append(this.#afterBody ?? this.#open.node, new Comment(data));
  }

  /** Whether a CDATA section is text here, and not a comment. */
  allowsCdata(): boolean {
    if (!this.#content.foreignDepth) return false;
    if (this.#open.current.groups & Group.IntegrationPoint)
      throw new UnsupportedMarkup('CDATA in an integration point');
    return true;
  }

  text(data: string): void {
    if (this.#beforeBody()) this.#textBeforeBody(data);
    else {
      if (this.#afterBody && NOT_SPACE.test(data)) this.#afterBody = undefined;
      this.#content.text(data);
    }
  }

  /** Returns the element if text up to its end tag is to follow. */
  start(tag: Tag, attributes: Attributes, selfClosing: boolean): Element | undefined {
    if (tag.rule === Rule.Frame) {
      this.#startFrame(tag, attributes);
      return undefined;
    }
    if (this.#beforeBody()) {
      const inHead = tag.groups & Group.Head || (tag.name === 'noscript' && this.#mode <= Mode.InHead);
      this.#advanceTo(inHead ? Mode.InHead : Mode.InBody);
      if (this.#mode === Mode.AfterHead) return this.#addToClosedHead(tag, attributes);
    }
    this.#afterBody = undefined;
    return this.#content.start(tag, attributes, selfClosing);
  }

  end(tag: Tag): void {
    if (this.#beforeBody()) {
      if (tag.name === 'head') this.#advanceTo(Mode.AfterHead);
      else this.#advanceTo(tag.rule === Rule.Frame || tag.name === 'br' ? Mode.InBody : Mode.BeforeHtml);
      if (this.#mode !== Mode.InBody) return;
    }
    this.#afterBody = undefined;
    if (tag.rule !== Rule.Frame) this.#content.end(tag);
    else {
      this.#checkFrameTag();
      if (tag.name === 'head' || !this.#open.find('body', Group.Scope)) return;
      this.#afterBody = tag.name === 'body' ? this.#html : this.root;
    }
  }

  finish(): void {
    if (this.#mode === Mode.InHead) while (this.#open.node !== this.#head) this.#open.pop();
    this.#advanceTo(Mode.InBody);
  }

  /** What a template in the head holds is read as if it were in the body. */
  #beforeBody(): boolean {
    return this.#mode !== Mode.InBody && this.#open.depth <= 2;
  }

  #textBeforeBody(data: string): void {
    const content = data.search(NOT_SPACE);
    if (content !== 0 && this.#mode >= Mode.InHead) this.#open.addText(content < 0 ? data : data.slice(0, content));
    if (content < 0) return;
    this.#advanceTo(Mode.InBody);
    this.#open.addText(data.slice(content));
  }

  #startFrame({ name }: Tag, attributes: Attributes): void {
    this.#checkFrameTag();
    if (name !== 'html') this.#afterBody = undefined;
    this.#advanceTo(name === 'body' ? Mode.InBody : Mode.BeforeHead);
    if (name === 'head') {
      if (this.#head) return;
      this.#advanceTo(Mode.InHead);
    }
    const { attribs } = (name === 'html' ? this.#html : name === 'head' ? this.#head : this.#body) as Element;
    for (const [key, value] of Object.entries(attributes)) if (!Object.hasOwn(attribs, key)) attribs[key] = value;
  }

  /** The tags of html, head and body have rules of their own in these places. */
  #checkFrameTag(): void {
    const open = this.#open;
    if (
      isTag(this.root) ||
      !this.#content.inPlainHtml ||
      open.current.name === 'colgroup' ||
      open.find('template', 0)
    ) {
      throw new UnsupportedMarkup('a misplaced html, head or body tag');
    }
  }

  #addToClosedHead(tag: Tag, attributes: Attributes): Element | undefined {
    if (tag.rule === Rule.Template) throw new UnsupportedMarkup('a template between head and body');
    const element = new OpenElements(this.#head as Element).add(tag, attributes);
    return tag.rule === Rule.RawText ? element : undefined;
  }

  /** Opens and closes the elements that the page has left out before `mode`. */
  #advanceTo(mode: Mode): void {
    const open = this.#open;
    for (; this.#mode < mode; this.#mode++) {
      if (this.#mode === Mode.BeforeHtml) this.#html = open.push(HTML, {});
      else if (this.#mode === Mode.BeforeHead) this.#head = open.push(HEAD, {});
      else if (this.#mode === Mode.InHead) open.pop();
      else if (this.#mode === Mode.AfterHead) this.#body = open.push(BODY, {});
    }
  }
}
