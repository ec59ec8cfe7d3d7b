// Rewrites a part of a page as HTML that has only what markdown can say.
import { type AnyNode, type Element, hasChildren, isTag, isText } from 'domhandler';
import { escapeUTF8 } from 'entities';
import { getOrCreate } from '../../util/maps.js';
import { BLOCKS, childElements, elementsIn, rawText } from './elements.js';
import { imageSource } from './image-source.js';
import { readListItems } from './list-items.js';
import { renderFormula } from './math.js';
import { isStyledAway, readStyledAway } from './styled-away.js';
import { buildGrid, isHeaderCell, isLayoutTable } from './table-grid.js';
import { extractCode, extractText, iconLabel } from './text.js';
import { isShown } from './visibility.js';

const KEPT = /^(h[1-6]|p|blockquote|em|strong|del|code|sub|sup)$/;
const SAME_AS = new Map(
  Object.entries({ b: 'strong', i: 'em', s: 'del', strike: 'del', kbd: 'code', samp: 'code', tt: 'code' }),
);
const PERMALINK = /^[¶#§🔗\u200b]?$/u;
const LANGUAGE = /(?:^|\s)(?:language|lang|highlight(?:-source)?)-(?!default|none)([\w+#-]+)/;

const tagged = (name: string, html: string, attributes = ''): string => `<${name}${attributes}>${html}</${name}>`;

const EDGE = /^(?:\s|<br>)*/;

/** Markdown's inline marks can't begin or end with a space or a line break, so these go outside. */
function inline(name: string, html: string, attributes = ''): string {
  const start = EDGE.exec(html)?.[0].length ?? 0;
  if (start === html.length) return html;
  let end = html.trimEnd().length;
  while (html.endsWith('<br>', end)) end = html.slice(0, end - '<br>'.length).trimEnd().length;
  // A blank line would end the paragraph.
  const content = html.slice(start, end).replace(/<br>(\s*<br>)+/g, '<br>');
  return html.slice(0, start) + tagged(name, content, attributes) + html.slice(end);
}

/** Side by side, two of one emphasis are one. Two code spans would read as one, and `!` before a link as an image. */
function mendJoints(html: string): string {
  const merged = html.replace(/<\/(strong|em|del)><\1>/g, '');
  if (merged !== html) return mendJoints(merged);
  // `var` holds markdown that is to stay as it is.
  return html.replaceAll('</code><code>', '</code> <code>').replaceAll('!<a ', '<var>\\!</var><a ');
}

/** Highlighters name it on the block, on its `code`, or on what wraps the block. */
function detectLanguage(pre: Element): string {
  const candidates = [...childElements(pre, 'code'), pre, pre.parent, pre.parent?.parent];
  const names = candidates.map((candidate) => {
    const attribs = candidate && isTag(candidate) ? candidate.attribs : {};
    return LANGUAGE.exec(attribs.class ?? '')?.[1] ?? /^[\w+#-]+$/.exec(attribs['data-language'] ?? '')?.[0];
  });
  return names.find(Boolean) ?? '';
}

export class SimpleHtml {
  #styledAway = new Set<string>();
  readonly #isShown = (element: Element): boolean => isShown(element) && !isStyledAway(element, this.#styledAway);

  constructor(private readonly baseUrl: string) {}

  /** The node is written even if it is hidden, since it was asked for. */
  of(node: AnyNode): string {
    elementsIn(node);
    this.#styledAway = new Set(readStyledAway(node));
    const html = isTag(node) ? tagged('div', this.#element(node)) : this.#children(node);
    return mendJoints(html);
  }

  #children(parent: AnyNode, link?: string): string {
    return (hasChildren(parent) ? parent.children : []).map((node) => this.#node(node, link)).join('');
  }

  /** `link` is that of an anchor around blocks. Markdown has no such link, so each piece of text in them gets it. */
  #node(node: AnyNode, link?: string): string {
    if (!isText(node)) return isTag(node) && this.#isShown(node) ? this.#element(node, link) : '';
    const text = escapeUTF8(node.data.replace(/\s{2,}/g, ' '));
    return link && text.trim() ? inline('a', text, link) : text;
  }

  #element(element: Element, link?: string): string {
    const name = SAME_AS.get(element.name) ?? element.name;
    if (name === 'pre') {
      const code = tagged('code', escapeUTF8(extractCode(element)), ` class="language-${detectLanguage(element)}"`);
      return tagged('pre', code);
    }
    if (name === 'code' && !childElements(element, 'pre').length) return this.#inlineCode(element, link);
    const formula = renderFormula(element);
    if (formula) return tagged('var', escapeUTF8(formula));
    if (name === 'ul' || name === 'ol' || name === 'menu') return this.#list(element, link);
    if (name === 'a') return this.#link(element);
    if (name === 'img') return this.#image(element, link);
    if (name === 'table' && !isLayoutTable(element)) return this.#table(element);
    if (name === 'input')
      return element.attribs.type === 'checkbox' ? `<input${'checked' in element.attribs ? ' checked' : ''}>` : '';
    if (name === 'br' || name === 'hr') return `<${name}>`;
    const html = this.#children(element, link);
    if (name === 'label' || name === 'button') return ` ${html} `;
    if (BLOCKS.has(name)) return tagged(KEPT.test(name) ? name : 'div', html);
    // Emphasis can't cross blocks, nor hold a code block.
    if (!KEPT.test(name) || /<(div|p|pre|h\d|hr|ul|ol|table|blockquote)\b/.test(html)) return html;
    const isEmphasis = name !== 'sub' && name !== 'sup';
    return inline(name, isEmphasis ? html.replaceAll(`<${name}>`, '').replaceAll(`</${name}>`, '') : html);
  }

  /** Nothing is marked up inside code, so a link in it goes around it. */
  #inlineCode(element: Element, outer?: string): string {
    const code = inline('code', escapeUTF8(extractCode(element).trim().replace(/\s+/g, ' ')));
    const [before, after] = [0, -1].map((at) => (/\s/.test(rawText(element).at(at) ?? '') ? ' ' : ''));
    const [inner, other] = childElements(element, 'a');
    const link = outer ?? (inner && !other ? this.#attribute('href', inner.attribs.href) : undefined);
    return `${before}${link ? inline('a', code, link) : code}${after}`;
  }

  #link(anchor: Element): string {
    const inside = elementsIn(anchor);
    const { href } = anchor.attribs;
    const link = this.#attribute('href', href);
    const isOnPage = href?.startsWith('#') || link?.includes(`"${escapeUTF8(this.baseUrl.replace(/#.*/, ''))}#`);
    const isPlain = !inside.some(({ name }) => name === 'img' || name === 'code');
    if (isOnPage && isPlain && PERMALINK.test(extractText(anchor))) return '';
    if (!link || inside.some(({ name }) => BLOCKS.has(name))) return this.#children(anchor, link);
    return inline('a', this.#children(anchor), link);
  }

  #image(image: Element, link?: string): string {
    const source = this.#attribute('src', imageSource(image));
    const alt = escapeUTF8(image.attribs.alt?.replace(/\s+/g, ' ') ?? '');
    const html = source ? `<img${source} alt="${alt}">` : alt;
    return link && html ? tagged('a', html, link) : html;
  }

  #list(list: Element, link?: string): string {
    const items = readListItems(list, this.#isShown).map(({ nodes, number }) => {
      const html = nodes.map((node) =>
        isTag(node) && node.name === 'li' ? this.#children(node, link) : this.#node(node, link),
      );
      return tagged('li', html.join(''), number === undefined ? '' : ` value="${number}"`);
    });
    return tagged('ul', items.join(''));
  }

  /** A cell that shows only an icon, such as a tick, gives the icon's label. */
  #cell(cell: Element): string {
    const html = this.#children(cell);
    if (/<(img|input)/.test(html) || html.replace(/<[^>]*>/g, '').trim()) return html;
    return escapeUTF8(iconLabel(cell));
  }

  #table(table: Element): string {
    const grid = buildGrid(table);
    const last = grid[0]?.cells.findLast(Boolean);
    const hasHeader = grid[0]?.isInHead || (last && isHeaderCell(last));
    const converted = new Map<Element, string>();
    // A cell that spans rows is repeated in each. One that spans columns is in the first.
    const rows = grid.map(({ cells }) =>
      cells.map((cell, x) =>
        cell && cell !== cells[x - 1] ? getOrCreate(converted, cell, () => this.#cell(cell)) : '',
      ),
    );
    const [first] = rows;
    // Markdown's tables must have a header.
    const all = hasHeader || !first ? rows : [first.map(() => ''), ...rows];
    const body = all.map((cells) => tagged('tr', cells.map((cell) => tagged('td', cell)).join('')));
    const captions = childElements(table, 'caption').map((caption) => this.#element(caption));
    return captions.join('') + (first?.length ? tagged('table', body.join('')) : '');
  }

  /** Nothing for a script or for embedded data. */
  #attribute(name: string, written: string | undefined): string | undefined {
    const url = written === undefined ? null : URL.parse(written, this.baseUrl);
    if (!url || /^(javascript|vbscript|data|blob):/.test(url.protocol)) return undefined;
    return ` ${name}="${escapeUTF8(url.href.replace(/[\\`]/g, encodeURIComponent))}"`;
  }
}
