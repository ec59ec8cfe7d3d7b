import { createRequire } from 'node:module';
import type { AnyNode } from 'domhandler';
import { escapeUTF8 } from 'entities';
import type Turndown from 'turndown';
import { keepOutermost } from '../select.js';
import { EMPHASIS_TAGS, markEmphasis, withoutMarks, writeEmphasis } from './emphasis.js';
import { SimpleHtml } from './simple-html.js';

let turndown: Turndown | undefined;

const oneLine = (markdown: string, gap: string): string =>
  markdown
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean)
    .join(gap);

/** Turndown knows CommonMark. This adds GitHub's tables, struck text and check boxes. */
function createTurndown(): Turndown {
  const Service: typeof Turndown = createRequire(import.meta.url)('turndown');
  const service = new Service({
    headingStyle: 'atx',
  });
  const rule = (filter: Turndown.Filter, replacement: Turndown.ReplacementFunction): unknown =>
    service.addRule(String(filter), { filter, replacement });
  rule(
    ['h1', 'h2', 'h3', 'h4', 'h5', 'h6'],
    (content, { nodeName }) =>
      `\n\n${'#'.repeat(Number(nodeName[1]))} ${oneLine(content, ' ').replace(/(?<= )#+$/, '\\$&')}\n\n`,
  );
  // After an item's own dash, more dashes would make the item a rule.
  rule('hr', (_, line) => `\n\n${line.closest('li') ? '***' : '---'}\n\n`);
  // Only a list that starts with a dash or at 1 may follow a line of text directly.
  rule('ul', (content, list) => `${list.closest('li') && /^(-|1\.) +\S/.test(content) ? '\n' : '\n\n'}${content}\n\n`);
  rule('li', (content, item) => {
    const marker = item.hasAttribute('value') ? `${item.getAttribute('value')}. ` : '- ';
    return `${marker}${content.trim().replace(/\n(?=.)/g, `\n${' '.repeat(marker.length)}`)}\n`;
  });
  // Code has no escapes, and `]:` in a link's text would make its line a link definition.
  rule(
    (node) => node.localName === 'a' && !!node.querySelector('code') && !!node.textContent?.includes(']:'),
    (content, link) => `<a href="${escapeUTF8(link.getAttribute('href') ?? '')}">${content}</a>`,
  );
  rule('var', (_, { textContent }) => textContent ?? '');
  rule(EMPHASIS_TAGS, (content, { localName }) => markEmphasis(localName, content));
  // Without these tags, ten squared would read 102.
  rule(['sub', 'sup'], (content, { localName }) => `<${localName}>${content}</${localName}>`);
  rule('input', (_, box) => (box.hasAttribute('checked') ? '[x]' : '[ ]'));
  rule('td', (content) => ` ${oneLine(content, '<br>').replaceAll('|', '\\|')} |`);
  rule(
    'tr',
    (content, row) => `|${content}\n${row.previousSibling ? '' : `|${' --- |'.repeat(row.childNodes.length)}\n`}`,
  );
  rule('tbody', (content) => content);
  rule('pre', (_, pre) => {
    const code = pre.textContent ?? '';
    if (pre.closest('td'))
      return code
        .split('\n')
        .map((line) => `${service.escape(line)}\n`)
        .join('');
    const fence = (code.match(/`{3,}/g) ?? []).reduce(
      (longest, run) => (run.length < longest.length ? longest : `${run}\``),
      '```',
    );
    return `\n\n${fence}${pre.firstElementChild?.className.replace('language-', '')}\n${code}\n${fence}\n\n`;
  });
  const escapeMarkdown = service.escape;
  const escapeWords = (text: string): string =>
    escapeMarkdown(text)
      // Text must not turn into a tag, an entity or struck text.
      .replace(/<(?![\s\d=])|&(?=#?\w+;)|(?<!\\)~(?=~)/g, '\\$&')
      // Nor into a list or a heading, which need nothing after their marker.
      .replace(/^(\d+)(\)(?= |$)|\.$)/, '$1\\$2')
      .replace(/^(\+|#{1,6})$/, '\\$1')
      // Within a word it marks nothing, and a search for snake_case should find it.
      .replace(/(?<=[\p{L}\p{N}])\\_(?=[\p{L}\p{N}])/gu, '_');
  // The words may come to begin or end a line, since items and blocks are trimmed.
  service.escape = (text) => text.replace(/\S(?:.*\S)?/s, escapeWords);
  return service;
}

export function loadTurndown(): Turndown {
  turndown ??= createTurndown();
  return turndown;
}

/** These nodes as markdown, with absolute links. A node that is inside another of them is not repeated. */
export function toMarkdown(nodes: readonly AnyNode[], baseUrl: string): string {
  const simple = new SimpleHtml(baseUrl);
  const html = keepOutermost(nodes).map((node) => simple.of(node));
  return writeEmphasis(loadTurndown().turndown(withoutMarks(html.join(''))));
}
