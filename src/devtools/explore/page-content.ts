import { type AnyNode, type Element, hasChildren, isTag, isText } from 'domhandler';
import { describeElement, isFramePart, type LinkGroup, listAncestors } from './links.js';
import type { LoadedPage } from './loader.js';

const UNSEEN = /^(head|script|style|noscript|template)$/;

/** The pieces of text in a part of a page, without its menus, sidebars and footers. */
export function listTexts(root: AnyNode): string[] {
  const texts: string[] = [];
  for (const pending = [root]; pending.length; ) {
    const node = pending.pop() as AnyNode;
    if (isText(node) && node.data.trim()) texts.push(node.data.trim());
    if (hasChildren(node) && !(isTag(node) && (UNSEEN.test(node.name) || isFramePart(node))))
      for (const child of node.children) pending.push(child);
  }
  return texts;
}

export const countLetters = (texts: string[]): number => texts.reduce((sum, { length }) => sum + length, 0);

/** Whether a browser might show more than its HTML has. */
export const mayChange = ({ $, mode }: LoadedPage): boolean =>
  mode === 'static' && $('script:not([type*=json]), meta[http-equiv=refresh i]').length > 0;

/** Each link's row: the largest element around it that leads to no other page of the group. */
export function listRows({ links }: LinkGroup): Element[] {
  const leadsTo = new Map<Element, string | null>();
  const paths = links.map(({ element, url }) => {
    const path = [element, ...listAncestors(element)];
    for (const each of path) leadsTo.set(each, (leadsTo.has(each) ? leadsTo.get(each) : url) === url ? url : null);
    return path;
  });
  return [...new Set(paths.flatMap((path) => path.findLast((each) => leadsTo.get(each)) ?? []))];
}

/** Whether a page has most of the markup by which one of the models differs from the list that led to it. */
export function isBuiltLike(page: LoadedPage, models: LoadedPage[], list: LoadedPage): boolean {
  const describe = ({ $ }: LoadedPage): Set<string> => new Set($('body *').toArray().map(describeElement));
  const [own, common] = [describe(page), describe(list)];
  return models.some((model) => {
    const marks = [...describe(model)].filter((mark) => !common.has(mark));
    return marks.filter((mark) => own.has(mark)).length >= marks.length / 2;
  });
}
