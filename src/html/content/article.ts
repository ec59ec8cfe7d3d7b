import type { Readability } from '@mozilla/readability';
import type { AnyNode } from 'domhandler';
import { FailRequest } from '../../util/errors.js';
import { parseHtml } from '../parse.js';
import { elementsIn } from './elements.js';
import { loadTurndown, toMarkdown } from './markdown.js';
import { extractText } from './text.js';
import { isShownLater } from './visibility.js';

/** With less text than this outside its links, a page is a menu, a form or an empty shell. */
const MIN_CHARACTERS = 80;
const MAX_ELEMENTS = 200_000;

/** A page's main text, without its menus, adverts and comments. */
export interface Article {
  title: string | null;
  author: string | null;
  /** As the page gives it, which is usually ISO 8601. */
  published: string | null;
  text: string;
  markdown: string;
}

const tidied = (text: string | null | undefined): string | null => text?.replace(/\s+/g, ' ').trim() || null;

/** Takes away the marks for which Readability would drop real content. */
function reveal(document: Document): void {
  for (const element of document.querySelectorAll('[hidden], [aria-hidden]')) {
    const attributes = Object.fromEntries([...element.attributes].map(({ name, value }) => [name, value]));
    if (isShownLater(attributes)) element.removeAttribute('hidden');
    // A page is marked so while a dialog is open.
    if (element.querySelector('main, article, h1') || element.matches('main, article'))
      element.removeAttribute('aria-hidden');
  }
  for (const token of document.querySelectorAll('pre [class*="comment"]')) token.removeAttribute('class');
  for (const lineBreak of document.querySelectorAll('pre br')) lineBreak.replaceWith('\n');
}

/** The date that the page's microdata gives, unless it also dates other stories or comments differently. */
function findMarkedDate(document: Document): string | null | undefined {
  const marks = [...document.querySelectorAll('[itemprop~="datePublished"]')].filter(
    (mark) => !mark.closest('aside, nav'),
  );
  const [date, other] = new Set(marks.map((mark) => mark.getAttribute('content') ?? mark.getAttribute('datetime')));
  return other === undefined ? date : undefined;
}

/** Readability's own copy of a larger page could use up the process's memory before its time. */
export function checkArticleSize(root: AnyNode): void {
  if (elementsIn(root).length > MAX_ELEMENTS)
    throw new FailRequest(`the page is past article()'s limit of ${MAX_ELEMENTS} elements; read it with $`);
}

/** Few spiders read articles, so the libraries load on first use. */
export async function loadArticleReader(): Promise<(html: string, baseUrl: string) => Article | null> {
  const [{ default: readability }, { parseHTML }] = await Promise.all([
    import('@mozilla/readability'),
    import('linkedom'),
  ]);
  loadTurndown();
  return (html, baseUrl) => extractArticle(parseHTML(html).document, baseUrl, readability.Readability);
}

function extractArticle(document: Document, baseUrl: string, Reader: typeof Readability): Article | null {
  reveal(document);
  const marked = findMarkedDate(document);
  // Its classes name the languages of code blocks.
  const found = new Reader(document, { keepClasses: true }).parse();
  const content = parseHtml(found?.content ?? '');
  const text = extractText(content);
  const links = elementsIn(content).filter(({ name, attribs }) => name === 'a' && attribs.href);
  const ownLength = links.reduce((rest, link) => rest - extractText(link).length - 1, text.replace(/\s+/g, ' ').length);
  if (!found || ownLength < MIN_CHARACTERS) return null;
  return {
    title: tidied(found.title),
    author: tidied(found.byline),
    published: tidied(found.publishedTime) ?? tidied(marked),
    text,
    markdown: toMarkdown([content], baseUrl),
  };
}
