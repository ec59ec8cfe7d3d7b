import type { AnyNode, Element } from 'domhandler';
import { DomUtils } from 'htmlparser2';
import { imageSource } from '../content/image-source.js';
import { readableText } from '../content/text.js';
import { linkTarget } from '../link-target.js';

const targetOf = (element: Element): string | undefined =>
  linkTarget(element) ?? imageSource(element) ?? element.attribs.src;

/** Where a node leads: its own link or source, the first that it holds, or else its text if that is an address. */
export function findUrl(node: AnyNode): string | undefined {
  const link = DomUtils.findOne((element) => targetOf(element) !== undefined, [node]);
  return link ? targetOf(link) : /^(?:https?:)?\/\S*$/i.exec(readableText(node))?.[0];
}

/** A link that only runs a script leads nowhere. */
export function resolveUrl(text: string, base: string): string | null {
  const url = text === '#' ? null : URL.parse(text, base);
  return url && url.protocol !== 'javascript:' ? url.href : null;
}
