import { type CheerioAPI, load } from 'cheerio/slim';
import type { Document } from 'domhandler';
import { mediaType, type Response } from '../response.js';
import { parseHtml, parseXml } from './parse.js';
import { createXPath, type XPath } from './xpath.js';

export interface PageDom {
  $: CheerioAPI;
  xpath: XPath;
}

// cheerio.load builds a class on each call, which makes every selection slow. All pages share these two instead.
const forHtml = load('', { xml: { xmlMode: false, encodeEntities: 'utf8' } });
const forXml = load('', { xml: true });

/** `$` and `xpath` over a response, which is parsed when either is first used. */
export function pageDom(response: Response): PageDom {
  const isXml = /(?<!xhtml)[/+]xml$/.test(mediaType(response));
  const shared = isXml ? forXml : forHtml;
  let parsed: Document | undefined;
  const root = (): Document => {
    parsed ??= (isXml ? parseXml : parseHtml)(response.text());
    return parsed;
  };
  const select: (...args: Parameters<CheerioAPI>) => unknown = (selector, context, within = root(), options) =>
    shared(selector, context, within, options);
  // `$.html()`, `$.root()` and the like are inherited, and find the document through `_root`.
  const $: CheerioAPI = Object.defineProperty(Object.setPrototypeOf(select, shared), '_root', { get: root });
  return { $, xpath: createXPath(root) };
}
