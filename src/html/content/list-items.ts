import { type AnyNode, type Element, isTag, isText } from 'domhandler';

export interface ListItem {
  /** Absent in a list with no numbers. */
  number?: number;
  /** The `li`, and whatever stands between it and the next. Pages put nested lists there. */
  nodes: AnyNode[];
}

const numberIn = (text = ''): number | undefined => (/^\d{1,9}$/.test(text) ? Number(text) : undefined);

/** A list's items, with the numbers that a browser shows. */
export function readListItems(list: Element, isShown: (element: Element) => boolean): ListItem[] {
  const items: ListItem[] = [];
  const visit = (node: AnyNode): void => {
    if (isTag(node) ? !isShown(node) : !(isText(node) && node.data.trim())) return;
    const name = isTag(node) ? node.name : '';
    const last = items.at(-1);
    if (isTag(node) && name === 'div') node.children.forEach(visit);
    else if (last && name !== 'li') last.nodes.push(node);
    else items.push({ nodes: [node], number: isTag(node) ? numberIn(node.attribs.value) : undefined });
  };
  list.children.forEach(visit);
  if (list.name !== 'ol') return items.map(({ nodes }) => ({ nodes }));
  const step = 'reversed' in list.attribs ? -1 : 1;
  let next = numberIn(list.attribs.start) ?? (step < 0 ? items.length : 1);
  return items.map(({ nodes, number = next }) => {
    next = number + step;
    return { nodes, number };
  });
}
