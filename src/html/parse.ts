import { Document, DomHandler } from 'domhandler';
import { Parser } from 'htmlparser2';
import { FLATTENED_MARK, parseFlattened } from './flattened.js';
import { MAX_DEPTH, tooDeep, UnsupportedMarkup } from './limits.js';
import { parseWithParse5 } from './standard-parser.js';
import { Tokenizer } from './tokenizer.js';
import { TreeBuilder } from './tree-builder.js';

class DepthBoundHandler extends DomHandler {
  override onopentag(name: string, attributes: Record<string, string>): void {
    if (this.tagStack.length > MAX_DEPTH) throw tooDeep();
    super.onopentag(name, attributes);
  }
}

export function parseHtml(html: string): Document {
  return html.startsWith(FLATTENED_MARK) ? parseFlattened(html, parseStandardHtml) : parseStandardHtml(html);
}

function parseStandardHtml(html: string): Document {
  return parseCommonHtml(html) ?? parseWithParse5(html);
}

/** Gives parse5's tree many times faster, or undefined if the page needs a rule that only parse5 has. */
export function parseCommonHtml(html: string): Document | undefined {
  if (html.includes('\0')) return undefined;
  const root = new Document([]);
  try {
    // A browser reads every line ending as a line feed.
    new Tokenizer(html.includes('\r') ? html.replace(/\r\n?/g, '\n') : html, new TreeBuilder(root)).run();
    return root;
  } catch (error) {
    if (error instanceof UnsupportedMarkup) return undefined;
    throw error;
  }
}

export function parseXml(xml: string): Document {
  const handler = new DepthBoundHandler(null, { xmlMode: true });
  new Parser(handler, { xmlMode: true }).end(xml);
  return handler.root;
}
