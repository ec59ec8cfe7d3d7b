import { createRequire } from 'node:module';
import { type Document, Element, type ParentNode, type Text } from 'domhandler';
import type { Token, TokenizerMode } from 'parse5';
import type { Htmlparser2TreeAdapterMap } from 'parse5-htmlparser2-tree-adapter';
import { tooMuchWork } from './limits.js';
import { RowFragment } from './row-fragment.js';
import { createAdapter } from './tree-adapter.js';
import { WorkLimit } from './work-limit.js';

/** parse5 closes open templates by recursion. */
const MAX_OPEN_TEMPLATES = 500;

// Few pages need parse5, so it loads on first use.
const lazily = createRequire(import.meta.url);
let parse: typeof parseWithParse5 | undefined;

/** Reads any HTML as a browser does. `formOwners` is given, for each element, the form whose end tag was still to come. */
export function parseWithParse5(html: string, formOwners?: Map<Element, Element>): Document {
  parse ??= loadParser();
  return parse(html, formOwners);
}

function loadParser(): typeof parseWithParse5 {
  const { Parser, Tokenizer, html: names }: typeof import('parse5') = lazily('parse5');
  const { adapter }: typeof import('parse5-htmlparser2-tree-adapter') = lazily('parse5-htmlparser2-tree-adapter');
  const cheerioAdapter = createAdapter(adapter);

  class LimitedTokenizer extends Tokenizer {
    protected override _leaveAttrName(): void {
      // Each name is compared with all before it.
      (this.handler as PageParser).work?.search((this.currentToken as Token.TagToken).attrs.length * 4);
      super._leaveAttrName();
    }
  }

  class PageParser extends Parser<Htmlparser2TreeAdapterMap> {
    work: WorkLimit | undefined;
    formOwners: Map<Element, Element> | undefined;
    readonly noscripts: Element[] = [];
    readonly #rows = new RowFragment(this, names.TAG_ID);

    read(html: string, work: WorkLimit): void {
      this.work = work;
      this.#rows.possible = !this.fragmentContext;
      this.tokenizer = new LimitedTokenizer(this.options, this);
      this.tokenizer.write(html, true);
    }

    override onDoctype(token: Token.DoctypeToken): void {
      this.#rows.possible = false;
      super.onDoctype(token);
    }

    override onStartTag(token: Token.TagToken): void {
      this.#spendOnTag();
      this.#rows.start(token);
      super.onStartTag(token);
      if (this.openElements.tmplCount > MAX_OPEN_TEMPLATES) throw tooMuchWork();
    }

    override onEndTag(token: Token.TagToken): void {
      this.#spendOnTag();
      if (!this.#rows.end(token)) super.onEndTag(token);
    }

    override onItemPush(node: ParentNode, id: number, isTop: boolean): void {
      this.work?.search(this.openElements.stackTop >> 3);
      super.onItemPush(node, id, isTop);
    }

    override _attachElementToTree(element: Element, location: Token.LocationWithAttributes | null): void {
      if (this.formElement) this.formOwners?.set(element, this.formElement);
      super._attachElementToTree(element, location);
    }

    override _reconstructActiveFormattingElements(): void {
      if (this.activeFormattingElements.entries.length) this.work?.search(this.openElements.stackTop >> 3);
      super._reconstructActiveFormattingElements();
    }

    override _switchToTextParsing(token: Token.TagToken, mode: (typeof TokenizerMode)['DATA']): void {
      super._switchToTextParsing(token, mode);
      if (token.tagName === 'noscript') this.noscripts.push(this.openElements.current as Element);
    }

    /** parse5 moves children one at a time, each from the front of an array. */
    override _adoptNodes(donor: ParentNode, recipient: ParentNode): void {
      recipient.children = donor.children;
      donor.children = [];
      for (const child of recipient.children) child.parent = recipient;
    }

    #spendOnTag(): void {
      this.work?.search(this.openElements.stackTop + this.activeFormattingElements.entries.length);
    }
  }

  /** To a browser that runs scripts, a noscript holds text. Spiders want its elements, such as images. */
  function parseContent(noscript: Element, work: WorkLimit): void {
    const { treeAdapter } = work;
    const context = new Element('div', {});
    context.namespace = names.NS.HTML;
    const parser = PageParser.getFragmentParser(context, { treeAdapter, scriptingEnabled: false }) as PageParser;
    parser.read((noscript.children[0] as Text | undefined)?.data ?? '', work);
    parser._adoptNodes(parser.getFragment(), noscript);
  }

  return (html, formOwners) => {
    const work = new WorkLimit(cheerioAdapter);
    const parser = new PageParser({ treeAdapter: work.treeAdapter });
    parser.formOwners = formOwners;
    parser.read(html, work);
    for (const noscript of parser.noscripts) parseContent(noscript, work);
    return parser.document;
  };
}
