import type { CheerioAPI } from 'cheerio';
import { type AnyNode, type Element, isTag } from 'domhandler';
import type { Place } from '../../learn/occurrences.js';

const NOT_CONTENT = /^(script|style|template|noscript)$/;
const NAMING_ATTRIBUTE = /^(itemprop|property|name|rel|data-(test.*|qa|cy|field))$/;
const PLAIN_NAME = /^[\p{L}_][\p{L}\p{N}_-]*$/u;

/** Tells a place on a page from others, and stays the same while the site's design does. */
export function describePlace({ element, attribute = '' }: Place): string {
  const describe = (node: AnyNode | null): string => (node && isTag(node) ? node.name + listNames(node).join('') : '');
  return `${describe(element.parent)} ${describe(element)} ${attribute}`;
}

/** The tags above an element, with its own classes; and the element after it. Unlike a place, it is cheap to find. */
export type Spot = [path: string, next: string];

export function describeSpot(node: AnyNode): Spot {
  let [path, next] = [isTag(node) ? (node.attribs.class ?? '') : '', node.next];
  for (let each: AnyNode | null = node; each && isTag(each); each = each.parent) path = `${each.name} ${path}`;
  while (next && !isTag(next)) next = next.next;
  return [path, next ? `${next.name} ${next.attribs.class ?? ''}` : ''];
}

/** Stands in an outline for a password field anywhere on the page. */
export const SIGN_IN = '(password)';

/** The kinds of element in a page's body, up to the first of `content`. A site's pages share these, and a notice doesn't. */
export function listOutline($: CheerioAPI, content = new Set<AnyNode | undefined>()): string[] {
  const elements = $('body *').toArray();
  const end = elements.findIndex((element) => content.has(element));
  const kinds = (end < 0 ? elements : elements.slice(0, end)).flatMap(({ name, attribs }) =>
    NOT_CONTENT.test(name) ? [] : `${name}.${attribs.class?.split(/\s/, 1)[0] ?? ''}`,
  );
  return [...($('input[type=password]').length ? [SIGN_IN] : []), ...new Set(kinds)];
}

/** An element's classes, id and naming attributes. Places are stored, so their order and form must stay as they are. */
function listNames({ attribs }: Element): string[] {
  const names = (prefix: string, text = ''): string[] =>
    text.split(/\s+/).flatMap((name) => (PLAIN_NAME.test(name) ? prefix + name : []));
  const attributes = Object.entries(attribs).flatMap(([name, value]) =>
    NAMING_ATTRIBUTE.test(name) && /^[\w:.-]+$/.test(value) ? `[${name}='${value}']` : [],
  );
  const hooks = [...names('.', attribs.class), ...attributes];
  const isPlain = (hook: string): boolean => !/\d/.test(hook);
  const plain = [...hooks, ...names('#', attribs.id)].filter(isPlain);
  return [...plain, ...hooks.filter((hook) => !isPlain(hook))].slice(0, 6);
}
