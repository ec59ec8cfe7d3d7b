import { type AnyNode, cloneNode, type Element, isTag, Text } from 'domhandler';
import { DomUtils } from 'htmlparser2';
import { rawText } from '../content/elements.js';
import { readableText } from '../content/text.js';

const isStruck = ({ name }: Element): boolean => name === 'del' || name === 's' || name === 'strike';

const isRaised = ({ name, attribs }: Element): boolean =>
  name === 'sup' || /cents|fraction|decimal/i.test(attribs.class ?? '');

/** A node's text for reading a number: with no price that is struck out, and a mark before cents that are only raised. */
export function readNumberText(node: AnyNode): string {
  const isSpecial = (element: Element): boolean => isStruck(element) || isRaised(element);
  if (!isTag(node) || !DomUtils.existsOne(isSpecial, node.children)) return readableText(node);
  const copy = cloneNode(node, true);
  for (const element of DomUtils.findAll(isSpecial, copy.children)) {
    const digits = rawText(element).trim();
    if (isStruck(element)) DomUtils.removeElement(element);
    else if (/^\d\d$/.test(digits)) DomUtils.replaceElement(element, new Text(`\0${digits}`));
    // A footnote's number or a power is no digit of the number before it.
    else if (element.name === 'sup' && /^\d$/.test(digits)) DomUtils.removeElement(element);
  }
  const text = readableText(copy).replace(/(\d)\s?[.,]?\s?\0/g, (_, last, at, whole: string) => {
    // The mark must differ from the one that groups the thousands.
    return last + (/\.\d\d$/.test(whole.slice(0, at)) ? ',' : '.');
  });
  return /\p{Nd}/u.test(text) ? text.replaceAll('\0', '') : readableText(node);
}
