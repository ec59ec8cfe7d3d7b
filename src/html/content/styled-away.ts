// Only a browser knows what style sheets hide. It lists that in a comment after the page, so a stored copy has it too.
import { type AnyNode, type Element, isComment, isTag } from 'domhandler';
import { rootOf } from './elements.js';
import { mayUnfold } from './visibility.js';

const LABEL = 'crawl-cluster: hidden by style ';

export const styledAwayMark = (signatures: string[]): string =>
  signatures.length ? `<!--${LABEL}${signatures.join(' ')}-->` : '';

/** The signatures of what style sheets hid on a node's page. */
export function readStyledAway(node: AnyNode): string[] {
  const root = rootOf(node);
  const comments = 'children' in root ? root.children.filter(isComment) : [];
  const mark = comments.findLast(({ data }) => data.startsWith(LABEL));
  return mark?.data.slice(LABEL.length).split(' ') ?? [];
}

/** Unlike a position, a signature outlasts a handler's edits. `listStyledAway` writes the same in the browser. */
export function isStyledAway(element: Element, signatures: ReadonlySet<string>): boolean {
  if (!signatures.size || !element.parent || !isTag(element.parent)) return false;
  const parts = [element.parent, element].map(
    ({ name, attribs }) => `${name}#${attribs.id ?? ''}.${attribs.class ?? ''}`,
  );
  return signatures.has(parts.join('/').replace(/[\s>]/g, '.')) && !mayUnfold(element);
}
