import type { Element } from 'domhandler';
import { DomUtils } from 'htmlparser2';
import { pageDom, type Query } from '../../../../spider/page-dom.js';
import type { Response } from '../../../../spider/response.js';
import { hasSite, registrableDomain } from '../../../session/site.js';

const AD_WORDS =
  /(?<![a-z])(ads?|adv|advert[a-z]*|ad(?:s?(?:by)?google|serv|slot|unit|frame|nxs|system)[a-z]*|sponsor[a-z]*|doubleclick|googlesyndication|googletagmanager|safeframe|taboola|outbrain|criteo)(?![a-z]|\d[a-f\d])/i;
/** The standard sizes of banners, and those of tracking pixels. */
const AD_SIZES = /^(300x(250|600)|336x280|728x90|970x(90|250)|1[26]0x600|320x(50|100)|468x60|[01]x[01])$/;
const ANY_LINK_OR_IMAGE = /(^|[\s>/])(a|img)(\[@?(href|src)\]|\/@\w+)?$/;

/** A frame that may hold some of the page's own content. */
export interface ContentFrame {
  /** A selector for its element, and for the same frame on the route's other pages. */
  kind: string;
  url: string;
  /** Whether another site serves it. */
  isForeign: boolean;
}

export const hasFrames = (response: Response): boolean => /<i?frame[\s>]/i.test(response.text());

/** The page's frames, but for advertisements and trackers. One that a query names is never taken for those. */
export function findContentFrames(response: Response, queries: Query[]): ContentFrame[] {
  if (!hasFrames(response)) return [];
  const { $ } = pageDom(response);
  const isAd = (frame: Element): boolean => {
    const { src, name, title, width, height } = frame.attribs;
    const around = [frame, ...$(frame).parents().slice(0, -2).slice(0, 2)];
    const labels = around.flatMap(({ attribs }) => [attribs.id, attribs.class, attribs['aria-label']]);
    return AD_SIZES.test(`${width}x${height}`) || AD_WORDS.test([src?.split('?')[0], name, title, ...labels].join());
  };
  const isNamed = ({ attribs: { id } }: Element): boolean =>
    !!id && queries.some(({ text }) => text.includes(`#${id}`));
  // Unlike `$`, this is not taken for one of the handler's searches.
  return DomUtils.findAll(({ name }) => name === 'iframe' || name === 'frame', $.root().toArray())
    .filter((frame) => isNamed(frame) || !isAd(frame))
    .map((frame) => {
      const url = URL.parse(frame.attribs.src || 'about:blank', response.url);
      const isForeign = !!url?.host && nameSite(url) !== nameSite(new URL(response.url));
      return { kind: nameKind(frame), url: url?.href ?? '', isForeign };
    });
}

/** Nearly every frame has links and images, so finding them in another site's says nothing. */
export function fitsAnyFrame({ text }: Query): boolean {
  return ANY_LINK_OR_IMAGE.test(text) && !/\bi?frame\b/.test(text);
}

function nameSite({ hostname, host }: URL): string {
  return hasSite(hostname) ? registrableDomain(hostname) : host;
}

/** By its id, or else by its URL up to the first part that may name this one page. */
function nameKind({ attribs: { id, src = '' } }: Element): string {
  const quote = (value: string): string =>
    `"${value.replace(/["\\\n\r\f]/g, (it) => `\\${it.charCodeAt(0).toString(16)} `)}"`;
  if (id && !/\d/.test(id)) return `[id=${quote(id)}]`;
  if (!src) return ':is(:not([src]), [src=""])';
  const prefix = /^(?:(?:\w+:)?\/\/[^/?#]+|[./]*(?=[a-z]))\/?[^\d/?#]*\/?/i.exec(src)?.[0];
  return prefix ? `[src^=${quote(prefix)}]` : `[src=${quote(src)}]`;
}
