import { type Element, isTag } from 'domhandler';
import { DomUtils } from 'htmlparser2';
import { readableText } from '../../html/content/text.js';
import { COST, listAddressHooks, listHooks, splitWords } from '../hooks.js';
import { listAncestors } from '../page-index.js';
import { nameProperty } from './declared.js';

/** Words that say how a thing is built or shown, and not what it is. */
const EMPTY_WORD = new RegExp(
  `^(${[
    'wp|js|ui|data|module|styles?|block|group|box|wrap|wrapper|container|inner|outer|layout|section|main|page|site|root',
    'product|post|entry|article|item|items|card|details?|single|meta|info|field|value|text|list|links?|row|col|cell|color',
  ].join('|')})$`,
);

/** Of an element's several names, these say most. */
const USUAL_NAME =
  /^(author|published|price|category|tag|brand|sku|rating|stock|availability|status|state|location)s?$/;

export const isUsualName = (name = ''): boolean => USUAL_NAME.test(name.replace(/ies$/, 'y'));

export const toCamelCase = (words: string[]): string =>
  words.map((word, at) => (at ? word.charAt(0).toUpperCase() + word.slice(1) : word)).join('');

export const toPlural = (name: string): string =>
  /s$|[^a-z]$/.test(name) ? name : `${name.replace(/(?<=[^aeiou])y$/, 'ie')}s`;

/** What the page calls an element: by its own names, by its column or heading, or by the names of what wraps it. */
export function nameElement(element: Element, count: number): string | undefined {
  const size = readableText(element).length;
  const wrappers = listAncestors(element)
    .slice(0, 3)
    .filter((outer, height) => (count > 1 && !height) || readableText(outer).length <= size * count * 1.5 + 12);
  const line = [element, ...wrappers];
  const names = [...line.flatMap(fromHooks), ...line.map(fromHeading), fromAddress(element)].filter(Boolean);
  const own = fromHooks(element);
  return (own.length ? own : names).find(isUsualName) ?? names[0];
}

function fromHooks(element: Element): string[] {
  if (element.attribs.itemprop) return [nameProperty(element.attribs.itemprop.replace(/\s.*/s, ''))];
  return listHooks(element)
    .filter(({ css, cost }) => cost < COST.weakName && !/^\[(rel|name)=/.test(css))
    .map(({ css }) => splitWords(css.replace(/^\.\w[\w-]*__|(?<=\[class\*=")[A-Z][^_]*_(?=[^_])/, '')))
    .map((words) => toCamelCase(words.filter((word) => !EMPTY_WORD.test(word)).slice(-2)))
    .filter(Boolean);
}

function fromHeading(element: Element): string | undefined {
  const before = DomUtils.prevElementSibling(element);
  const heading = element.name === 'td' ? findColumnHeader(element) : /^h[2-6]$/.test(before?.name ?? '') && before;
  const words = heading ? splitWords(readableText(heading)) : [];
  const isOwn = element.name === 'td' || /^(ul|ol)$/.test(element.name);
  return isOwn && words.length < 5 ? toCamelCase(words) : undefined;
}

function findColumnHeader(cell: Element): Element | undefined {
  const table = listAncestors(cell).find(({ name }) => name === 'table');
  const headers = table && DomUtils.findOne(({ name }) => name === 'tr', table.children)?.children.filter(isTag);
  const header = headers?.[cell.parent?.children.filter(isTag).indexOf(cell) ?? -1];
  return header?.name === 'th' ? header : undefined;
}

/** A link to `/tag/…` is a tag. */
const fromAddress = (element: Element): string | undefined =>
  toCamelCase(splitWords(listAddressHooks(element).at(-1)?.css.replace(/^a/, '').replace('mailto', 'email') ?? ''));
