import { type Element, isTag } from 'domhandler';
import { getOrCreate } from '../../util/maps.js';
import { elementsIn } from '../content/elements.js';
import { buildGrid, findParts, type GridRow, isHeaderCell, isTable } from '../content/table-grid.js';
import { iconLabel, readableText } from '../content/text.js';
import { keepOutermost } from '../select.js';

/** A row of a table, by its headers. An empty cell is null. */
export type TableRow = Record<string, string | null>;

const SORT_ARROWS = /^[▲▼△▽▴▾↑↓↕⇅]+ ?| ?[▲▼△▽▴▾↑↓↕⇅]+$/g;

/** The rows of the tables and ARIA grids that a selector matched, or that are inside what it matched. */
export function readTable(matches: readonly Element[]): TableRow[] {
  const texts = new Map<Element, string>();
  const textsOf = ({ cells }: GridRow): string[] =>
    cells.map((cell) => (cell ? getOrCreate(texts, cell, () => cellText(cell)) : ''));
  let waiting: string[][] = [];
  return findTables(matches).flatMap((table) => {
    const grid = buildGrid(table).filter((row) => textsOf(row).some(Boolean));
    const all = grid.map(textsOf);
    const own = all.slice(0, countHeaderRows(grid));
    const width = all[0]?.length ?? 0;
    // A header that stays in view while the rows scroll is often a table of its own.
    const header = own.length || (waiting[0]?.length ?? 0) < width ? own : waiting;
    waiting = own.length === all.length ? own : [];
    const names = nameColumns(header, width);
    const repeats = new Set(header.map((row) => row.join('\n')));
    return all
      .filter((row) => !repeats.has(row.join('\n')))
      .map((row) => Object.fromEntries(names.map((name, x) => [name, row[x] || null])));
  });
}

function findTables(matches: readonly Element[]): Element[] {
  const within = (element: Element): Element[] => {
    // Some grids only wrap real tables.
    const inner = element.name === 'table' ? [] : findParts(element, (part) => isTable(part) || isAriaRow(part));
    const isOwn = isTable(element) && (!inner.length || inner.some(isAriaRow));
    return isOwn ? [element] : inner.filter(isTable).flatMap(within);
  };
  const owners = matches.map((match) => {
    const { name, parent } = match;
    return /^t(head|body|foot)$/.test(name) && parent && isTag(parent) ? parent : match;
  });
  return keepOutermost(owners).filter(isTag).flatMap(within);
}

const isAriaRow = ({ attribs }: Element): boolean => attribs.role === 'row';

const cellText = (cell: Element): string => readableText(cell) || controlValue(cell) || iconLabel(cell);

function controlValue(cell: Element): string | undefined {
  for (const element of elementsIn(cell)) {
    const { name, attribs } = element;
    if (name === 'option' && 'selected' in attribs) return readableText(element);
    if (name === 'input' && /^(text|number|date|email|tel|url)$/.test(attribs.type ?? 'text')) return attribs.value;
  }
  return undefined;
}

function countHeaderRows(grid: GridRow[]): number {
  const inHead = grid.filter(({ isInHead }) => isInHead).length;
  if (inHead) return inHead;
  let count = 0;
  for (const [y, row] of grid.entries()) {
    const above = count ? grid[y - 1] : undefined;
    // Above the header, one cell across the table is its title. Below, it heads a section.
    if (isBanner(row) && !count) continue;
    const goesOn = !above || above.cells.some((cell, x) => cell && cell === above.cells[x + 1]);
    if (isBanner(row) || !goesOn || !isHeaderRow(row, grid[y + 1])) break;
    count = y + 1;
  }
  return count;
}

const isBanner = ({ cells }: GridRow): boolean => cells.length > 1 && cells.every((cell) => cell === cells[0]);

function isHeaderRow(row: GridRow, next: GridRow | undefined): boolean {
  const filled = ({ cells }: GridRow): Element[] =>
    cells.filter((cell): cell is Element => !!cell && (isHeaderCell(cell) || !!readableText(cell)));
  const cells = filled(row);
  // A label and its missing value are no header.
  if (cells.every(isHeaderCell)) return cells.length > 1 || cells[0] === row.cells.at(-1);
  return cells.length > 1 && cells.every(isBold) && !!next && !filled(next).every(isBold);
}

const isBold = (cell: Element): boolean =>
  isHeaderCell(cell) ||
  findParts(cell, ({ name }) => name === 'b' || name === 'strong')
    .map(readableText)
    .join(' ') === readableText(cell);

/** A name for each column, no two the same. */
function nameColumns(header: string[][], width: number): string[] {
  const named = header.filter((row) => header.length === 1 || new Set(row).size > 1 || width === 1);
  const taken = new Set<string>();
  const counts = new Map<string, number>();
  return Array.from({ length: width }, (_, x) => {
    const parts = new Set(named.map((row) => row[x]?.replace(SORT_ARROWS, '')).filter(Boolean));
    const base = [...parts].join(' ') || `column ${x + 1}`;
    let [name, count] = [base, counts.get(base) ?? 1];
    while (taken.has(name)) name = `${base} ${++count}`;
    counts.set(base, count);
    taken.add(name);
    return name;
  });
}
