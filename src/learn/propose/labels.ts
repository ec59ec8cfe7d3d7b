import { type Element, isTag, isText, type ParentNode } from 'domhandler';
import { foldSpaces, readableText } from '../../html/content/text.js';
import { findLabelled, type Labelled } from '../../html/fields/label.js';
import { isFurniture } from './slots.js';

const MAX_LABELS = 60;
const WORDS = /^\p{L}[\p{L}\p{M}\d ()./&'#%-]{0,30}$/u;

/** The labels that stand once in at least half of the pages or rows, with what follows them in each. */
export function findLabels(roots: ParentNode[]): { label: string; found: Labelled[] }[] {
  const written = roots.map(listLabels);
  const needed = Math.max(Math.min(2, roots.length), roots.length / 2);
  return [...new Set(written.flat())]
    .filter((label) => written.filter((labels) => labels.includes(label)).length >= needed)
    .slice(0, MAX_LABELS)
    .flatMap((label) => {
      const places = roots.map((root) => findLabelled(label, root));
      // One that is repeated belongs to the entries of a list.
      const isOnce = places.filter(({ length }) => length === 1).length >= needed;
      return isOnce ? { label, found: places.flat() } : [];
    });
}

function listLabels(root: ParentNode): string[] {
  const labels: string[] = [];
  for (const open = root.children.toReversed(); open.length; ) {
    const node = open.pop();
    if (node && isText(node)) labels.push(/^([^:：]+)[:：](?!\/|\d\d)/.exec(foldSpaces(node.data))?.[1]?.trim() ?? '');
    if (!node || !isTag(node) || isFurniture(node) || /^(h1|pre|label)$/.test(node.name)) continue;
    if (isTerm(node)) labels.push(readableText(node).replace(/\s*[:：]$/, ''));
    else for (const child of node.children.toReversed()) open.push(child);
  }
  return labels.filter((label) => WORDS.test(label) && label.split(' ').length < 5);
}

/** A `<dt>`, or the first of a row's two cells. */
function isTerm(element: Element): boolean {
  if (element.name !== 'th' && element.name !== 'td') return element.name === 'dt';
  const [first, second, third] = element.parent?.children.filter(isTag) ?? [];
  return first === element && second?.name === 'td' && !third;
}
