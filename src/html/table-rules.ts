import { UnsupportedMarkup } from './limits.js';
import type { Attributes, OpenElements } from './open-elements.js';
import { Group, Rule, type Tag, tagNamed } from './tags.js';

const COLGROUP = tagNamed('colgroup');
const TBODY = tagNamed('tbody');
const TR = tagNamed('tr');

/** Closes what a row, cell or other part of a table ends, and opens the parents that it implies. */
export function startTablePart(open: OpenElements, tag: Tag, attributes: Attributes): void {
  const table = open.find(Rule.Table, Group.TableScope);
  if (!table) throw new UnsupportedMarkup('a table part outside a table');
  const { name } = tag;
  if (name === 'col') {
    if (open.current.name !== 'colgroup') replace(open, table + 1, COLGROUP, {});
    open.add(tag, attributes);
  } else if (name === 'tr' || name === 'td' || name === 'th') {
    if (!((open.at(table + 1)?.groups ?? 0) & Group.TableSection)) replace(open, table + 1, TBODY, {});
    if (name !== 'tr' && open.depth === table + 1) open.push(TR, {});
    replace(open, name === 'tr' ? table + 2 : table + 3, tag, attributes);
  } else replace(open, table + 1, tag, attributes);
}

export function endTablePart(open: OpenElements, { name }: Tag): void {
  const depth = open.find(name, Group.TableScope);
  // parse5 lets the end tag of any section end a row, and looks for a table beyond a template.
  if (!depth && (open.current.groups & Group.TableStructure || open.find(Rule.Template, Group.TableScope))) {
    throw new UnsupportedMarkup('a stray end tag of a table part');
  }
  open.close(depth);
}

/** Whether an element may stand between a table's rows. A browser moves any other to before the table. */
export function staysInTable({ name, rule }: Tag, { type }: Attributes): boolean {
  if (name === 'input') return type?.toLowerCase() === 'hidden';
  return name === 'script' || name === 'style' || rule === Rule.Form;
}

function replace(open: OpenElements, depth: number, tag: Tag, attributes: Attributes): void {
  open.close(depth);
  open.push(tag, attributes);
}
