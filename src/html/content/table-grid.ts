import { type Element, isTag } from 'domhandler';
import { FailRequest } from '../../util/errors.js';
import { getOrCreate } from '../../util/maps.js';
import { childElements, elementsIn } from './elements.js';
import { isShown } from './visibility.js';

const MAX_CELLS = 1_000_000;
/** HTML's own limit. */
const MAX_COLSPAN = 1000;
const CELL_ROLES = /^(cell|gridcell|columnheader|rowheader)$/;

export interface GridRow {
  /** By column. A cell is in each place that it spans. */
  cells: (Element | undefined)[];
  isInHead: boolean;
}

/** Rows, each a list of its cells. No cell spans past its group. */
interface RowGroup {
  rows: Element[][];
  isHead: boolean;
}

export const isTable = ({ name, attribs }: Element): boolean =>
  name === 'table' || /^(table|grid|treegrid)$/.test(attribs.role ?? '');

export const isHeaderCell = ({ name, attribs }: Element): boolean => name === 'th' || attribs.role === 'columnheader';

/** A table that arranges a page, or holds what a cell of markdown can't. */
export function isLayoutTable(table: Element): boolean {
  const inside = elementsIn(table).slice(1);
  const hasHeader = inside.some(({ name }) => name === 'th');
  return (
    /^(presentation|none)$/.test(table.attribs.role ?? '') ||
    inside.filter(({ name }) => name === 'td' || name === 'th').length < 2 ||
    inside.some(({ name }) => name === 'table' || (!hasHeader && /^(pre|h[1-6])$/.test(name)))
  );
}

/** The outermost shown elements below `parent` that pass a test, without those of nested tables. */
export function findParts(parent: Element, test: (element: Element) => boolean): Element[] {
  const found: Element[] = [];
  const pending = parent.children.toReversed();
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (!isTag(node) || !isShown(node)) continue;
    if (test(node)) found.push(node);
    else if (!isTable(node)) for (const child of node.children.toReversed()) pending.push(child);
  }
  return found;
}

const isRow = ({ name, attribs }: Element): boolean => name === 'tr' || attribs.role === 'row';
const cellsOf = (row: Element): Element[] =>
  findParts(row, ({ name, attribs }) => name === 'td' || name === 'th' || CELL_ROLES.test(attribs.role ?? ''));

function htmlGroups(table: Element): RowGroup[] {
  const [head, body, foot] = ['thead', 'tbody', 'tfoot'].map((name) => childElements(table, name).filter(isShown));
  return [head, [table], body, foot]
    .flatMap((sections = []) => sections)
    .map((section) => ({
      rows: findParts(section, (part) => isRow(part) || /^t(head|body|foot)$/.test(part.name))
        .filter(isRow)
        .map(cellsOf),
      isHead: section === head?.[0],
    }));
}

/** A grid with pinned columns has each row in several parts, and one that scrolls has its rows in any order. */
function ariaGroups(grid: Element): RowGroup[] {
  const parts = findParts(grid, isRow);
  const isNumbered = parts.every(({ attribs }) => Number(attribs['aria-rowindex']) > 0);
  const rows = new Map<number, Element[]>();
  for (const [at, part] of parts.entries()) {
    const row = getOrCreate(rows, isNumbered ? Number(part.attribs['aria-rowindex']) : at, () => []);
    for (const cell of cellsOf(part)) row.push(cell);
  }
  return [{ rows: [...rows].sort(([a], [b]) => a - b).map(([, cells]) => cells), isHead: false }];
}

const countIn = (text = ''): number => Math.max(1, Number.parseInt(text, 10) || 1);

/** The rows of a table or an ARIA grid, all of one length. */
export function buildGrid(table: Element): GridRow[] {
  const groups = table.name === 'table' ? htmlGroups(table) : ariaGroups(table);
  const height = groups.reduce((sum, { rows }) => sum + rows.length, 0);
  // As in a browser, a span adds no column in which no cell starts.
  const starts = new Set<number>();
  let filled = 0;
  const grid = groups.flatMap(({ rows, isHead }) => {
    const placed = rows.map((): GridRow => ({ cells: [], isInHead: isHead }));
    for (const [y, row] of rows.entries()) {
      let x = 0;
      for (const cell of row) {
        const { attribs } = cell;
        const [colspan, rowspan] = ['colspan', 'rowspan'].map((name) => attribs[name] ?? attribs[`aria-${name}`]);
        if (attribs['aria-colindex']) x = Math.min(countIn(attribs['aria-colindex']), MAX_CELLS) - 1;
        while (placed[y]?.cells[x]) x++;
        const across = Math.min(countIn(colspan), MAX_COLSPAN);
        const spanned = placed.slice(y, rowspan === '0' ? undefined : y + countIn(rowspan));
        filled += across * spanned.length;
        if (Math.max(filled, starts.add(x).size * height) > MAX_CELLS)
          throw new FailRequest(
            `the page has a table of more than ${MAX_CELLS} cells, too many to convert; read it with $`,
          );
        for (const { cells } of spanned) for (let at = 0; at < across; at++) cells[x + at] = cell;
        x += across;
      }
    }
    return placed;
  });
  const columns = [...starts].sort((a, b) => a - b);
  return grid.map(({ cells, isInHead }) => ({ cells: columns.map((x) => cells[x]), isInHead }));
}
