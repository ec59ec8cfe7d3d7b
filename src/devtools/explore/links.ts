import { type Element, isTag } from 'domhandler';
import { DomUtils } from 'htmlparser2';
import { coveringDomains } from '../../fetch/scope.js';
import { getOrCreate } from '../../util/maps.js';
import type { LoadedPage } from './loader.js';
import { identify } from './url-shape.js';

export const FILE_URL =
  /\.(pdf|zip|gz|tar|dmg|exe|docx?|xlsx?|pptx?|csv|txt|xml|rss|jpe?g|png|gif|svg|webp|mp[34])(\?|$)/i;
/** Links that sign in or out, change something, or show the same content in another order. */
export const ACTION_URL =
  /\/(log|sign)[-_]?(in|out|up)(\.\w+)?([/?]|$)|\/(cart(\/.*)?|checkout|register|feed|delete|unsubscribe)\/?(\?|$)|[?&](sort|order(by)?|replytocom|add-to-cart)=[^&]/i;

const ORDER_PARAM = /([?&])(sort|order(by)?)=/gi;
const MIN_OWN_SHARE = 0.85;
const FRAME_TAGS = /^(nav|aside)$/;
const FRAME_ROLES = /^(navigation|banner|contentinfo|complementary|menu|menubar)$/;
const FRAME_NAMES = /(^|\s)(site-)?(side-?bar|widget(-area)?|navbar|menu|breadcrumbs?|dropdown|related)(\s|$)/i;
const STATE_CLASS = /\d|^(is-|has-)|active|current|selected|odd|even|first|last|visited/i;

export interface PageLink {
  element: Element;
  /** Without its anchor. */
  url: string;
  label: string;
}

/** Links that have the same place in a page's markup, as the titles of a list's rows do. */
export interface LinkGroup {
  /** The same on other pages of that template. */
  place: string;
  links: PageLink[];
  /** Each once. */
  urls: string[];
  /** Whether it is in the menus, sidebars and footers around the content. */
  isInFrame: boolean;
}

const linksOfPages = new WeakMap<LoadedPage, PageLink[]>();
const groupsOfPages = new WeakMap<LoadedPage, LinkGroup[]>();

/** The links to other pages of the same site. */
export function listLinks(page: LoadedPage): PageLink[] {
  return getOrCreate(linksOfPages, page, () => {
    const base = URL.parse(page.$('base[href]').attr('href') ?? '', page.url)?.href;
    const site = new URL(page.url);
    return page
      .$('a[href], link[rel~=next][href]')
      .toArray()
      .flatMap((element) => {
        const { href = '', title, 'aria-label': spoken, download } = element.attribs;
        const url = URL.parse(href, base);
        if (!url?.protocol.startsWith('http') || url.port !== site.port || download !== undefined) return [];
        if (!coveringDomains(url.hostname).includes(site.hostname)) return [];
        if (!/^#[/!]/.test(url.hash)) url.hash = '';
        if (FILE_URL.test(url.pathname) || identify(url.href) === identify(page.url)) return [];
        const label = DomUtils.textContent(element).replace(/\s+/g, ' ').trim() || spoken || title || '';
        return { element, url: url.href, label };
      });
  });
}

export function groupLinks(page: LoadedPage): LinkGroup[] {
  return getOrCreate(groupsOfPages, page, () => {
    const places = new Map<string, PageLink[]>();
    for (const link of listLinks(page)) {
      // The links of a sorted list may carry its order along.
      const isOwnPath = new URL(link.url).pathname === new URL(page.url).pathname;
      if (link.element.name === 'a' && !ACTION_URL.test(isOwnPath ? link.url : link.url.replace(ORDER_PARAM, '$1')))
        getOrCreate(places, describePlace(link.element), () => []).push(link);
    }
    return Array.from(places, ([place, links]) => ({
      place,
      links,
      urls: [...new Set(links.map(({ url }) => url))],
      isInFrame: links.every(({ element }) => isInFrame(element)),
    }));
  });
}

/** Whether several rows lead to one page, as they do to an author's or a tag's. Two links of one row stand together. */
export function isShared({ links, urls }: LinkGroup): boolean {
  const runs = links.filter(({ url }, at) => url !== links[at - 1]?.url);
  return urls.length < MIN_OWN_SHARE * runs.length;
}

/** How much a group looks like the titles of a list. Tags and authors repeat, and are short. */
export function rateAsList({ links, urls, isInFrame }: LinkGroup): number {
  const share = (test: (link: PageLink) => boolean): number => links.filter(test).length / links.length;
  const letters = links.reduce((sum, { label }) => sum + Math.min(label.length, 40), 0) / links.length;
  const titles = share(({ element }) =>
    [element, ...listAncestors(element).slice(0, 2), ...element.children].some(isHeading),
  );
  const asides = share(({ element }) => /tag|author|nofollow/.test(element.attribs.rel ?? ''));
  const variety = Math.min(1, (2 * urls.length) / links.length);
  return (
    urls.length * variety * Math.sqrt(letters + 4) * (1 + 2 * titles) * (1 - 0.8 * asides) * (isInFrame ? 0.02 : 1)
  );
}

const isHeading = (node: Element['children'][number]): boolean => isTag(node) && /^h[1-5]$/.test(node.name);

/** The nearest first. */
export function listAncestors(element: Element): Element[] {
  const ancestors: Element[] = [];
  for (let at = element.parent; at && isTag(at); at = at.parent) ancestors.push(at);
  return ancestors;
}

export function isFramePart(element: Element): boolean {
  const { name, attribs } = element;
  if (name === 'header' || name === 'footer')
    return !listAncestors(element).some((above) => /^(article|main|section|li)$/.test(above.name));
  if (name === 'body' || name === 'html') return false;
  return (
    FRAME_TAGS.test(name) || FRAME_ROLES.test(attribs.role ?? '') || FRAME_NAMES.test(`${attribs.class} ${attribs.id}`)
  );
}

export const isInFrame = (element: Element): boolean => listAncestors(element).some(isFramePart);

/** An element's tag, and the first of its classes that its like would have too. */
export function describeElement({ name, attribs }: Element): string {
  return `${name}.${attribs.class?.split(/\s+/).find((each) => each && !STATE_CLASS.test(each)) ?? ''}`;
}

export function describePlace(element: Element): string {
  const [parent, ...above] = listAncestors(element);
  const path = above.map((each) => (isFramePart(each) ? `${each.name}!` : each.name));
  return [describeElement(element), parent && describeElement(parent), ...path].join(' ');
}
