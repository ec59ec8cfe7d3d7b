// Tells the rows that two screens of a list share from rows that are merely equal.
import { getOrCreate } from '../../util/maps.js';

/** How far a row may seem to move between two screens, by rounding. */
const SLACK_PX = 2;

/** An item of one screen, with what is known of the element that it was read from. */
export interface Row {
  type: string;
  /** A hash of the item. */
  content: string;
  text?: string;
  /** How far down the scrolled list it is, in pixels. */
  top?: number;
}

/** Those of `rows` that the screen before gave too. `isSameList`: the list was scrolled, or only went on drawing. */
export function findOverlap(before: Row[], rows: Row[], isSameList: boolean): Set<Row> {
  const overlap = [...new Set(rows.map(({ type }) => type))].flatMap((type) => {
    const [earlier, now] = [before, rows].map((all) => all.filter((row) => row.type === type)) as [Row[], Row[]];
    return isSameList ? findAfterScroll(earlier, now) : findAfterClick(earlier, now);
  });
  return new Set(overlap);
}

function findAfterScroll(before: Row[], rows: Row[]): Row[] {
  const inPlace = findInPlace(before, rows);
  if (inPlace) return inPlace;
  const run = countContents(rows) < rows.length ? findRun(before, rows) : [];
  return run.length ? run : findEqual(before, rows);
}

function findAfterClick(before: Row[], rows: Row[]): Row[] {
  const equal = findEqual(before, rows);
  const hasGrown = rows.length > before.length && equal.length > before.length / 2;
  if (hasGrown) return equal;
  const run = findRun(before, rows);
  const isSameScreen = run.length === before.length && run.every(({ text }, index) => text === before[index]?.text);
  // One value at the end of a page and at the start of the next may well be two rows.
  return isSameScreen || (run.length < before.length && countContents(run) > 1) ? run : [];
}

const countContents = (rows: Row[]): number => new Set(rows.map(({ content }) => content)).size;

/** The rows that are where they were. Gives nothing if places are unknown, or the list has shifted. */
function findInPlace(before: Row[], rows: Row[]): Row[] | undefined {
  if (![...before, ...rows].every(({ top }) => top !== undefined)) return undefined;
  const top = (row: Row): number => row.top ?? 0;
  const end = before.reduce((lowest, row) => Math.max(lowest, top(row)), Number.NEGATIVE_INFINITY);
  const same = findEqual(before, rows, (earlier, row) => Math.abs(top(earlier) - top(row)) <= SLACK_PX);
  const isBelow = (row: Row): boolean => top(row) > end + SLACK_PX;
  const hasShifted = same.length + rows.filter(isBelow).length < rows.length;
  return hasShifted ? undefined : same;
}

/** The rows that have an equal in `before`, where each serves once. */
function findEqual(before: Row[], rows: Row[], fits = (_earlier: Row, _row: Row): boolean => true): Row[] {
  const unused = new Map<string, Row[]>();
  for (const row of before) getOrCreate(unused, row.content, () => []).push(row);
  return rows.filter((row) => {
    const equals = unused.get(row.content) ?? [];
    const index = equals.findIndex((earlier) => fits(earlier, row));
    return index >= 0 && equals.splice(index, 1);
  });
}

/** The longest start of `rows` with which `before` ends. */
function findRun(before: Row[], rows: Row[]): Row[] {
  const startsRun = (start: number): boolean => {
    for (let at = start; at < before.length; at++) if (before[at]?.content !== rows[at - start]?.content) return false;
    return true;
  };
  let start = 0;
  while (!startsRun(start)) start++;
  return rows.slice(0, before.length - start);
}
