import { type CheerioAPI, type CheerioOptions, load } from 'cheerio/slim';
import type { Document } from 'domhandler';
import { parseHtml, parseXml } from '../html/parse.js';
import { selectAll } from '../html/select.js';
import { createXPath, type XPath } from '../html/xpath.js';
import { mediaType, type Response } from './response.js';

interface PageDom {
  $: CheerioAPI;
  xpath: XPath;
}

const ROOT = Symbol('root');
const DOM = Symbol('dom');

/** cheerio.load builds a class on each call, which makes every selection slow. All pages share one instead. */
function sharedCheerio(options: CheerioOptions): { shared: CheerioAPI; statics: object } {
  const shared = load('', options);
  // `$.html()`, `$.root()` and the like find the document through `_root`. A getter made for each page would be
  // kept in V8's old generation, and the whole tree with it, which doubles the cost of a page.
  function get(this: { [ROOT](): Document }): Document {
    return this[ROOT]();
  }
  return { shared, statics: Object.create(shared, { _root: { get } }) };
}

const forHtml = sharedCheerio({ xml: { xmlMode: false, encodeEntities: 'utf8' } });
const forXml = sharedCheerio({ xml: true });

/** `$` and `xpath` over a response, which is parsed when either is first used. */
export function pageDom(response: Response): PageDom {
  // Kept on `text`, which a copy of the response shares unless it changes the body. A WeakMap would slow the GC.
  const text: Response['text'] & { [DOM]?: PageDom } = response.text;
  text[DOM] ??= createDom(response);
  return text[DOM];
}

function createDom(response: Response): PageDom {
  const isXml = /(?<!xhtml)[/+]xml$/.test(mediaType(response));
  const { shared, statics } = isXml ? forXml : forHtml;
  let parsed: Document | undefined;
  const root = (): Document => {
    parsed ??= (isXml ? parseXml : parseHtml)(response.text());
    return parsed;
  };
  const select: (...args: Parameters<CheerioAPI>) => unknown = (selector, context, within = root(), options) => {
    const plain = typeof selector === 'string' && !isXml && !context && !options && within === parsed;
    return shared((plain && selectAll(selector, root())) || selector, context, within, options);
  };
  const $: CheerioAPI = Object.setPrototypeOf(Object.assign(select, { [ROOT]: root }), statics);
  return { $, xpath: createXPath(root) };
}
