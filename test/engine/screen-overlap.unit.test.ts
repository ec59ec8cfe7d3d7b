import { expect, test } from 'vitest';
import { findOverlap, type Row } from '../../src/engine/page/screen-overlap.js';

/** A row for each letter. A capital is an item of another type. `from` is the place of the first. */
const toRows = (letters: string, from?: number): Row[] =>
  [...letters].map((content, index) => ({
    type: content < 'a' ? 'heading' : 'item',
    content,
    top: from === undefined ? undefined : (from + index) * 40,
  }));

function keep(before: Row[], rows: Row[], isSameList: boolean): string {
  const overlap = findOverlap(before, rows, isSameList);
  return rows.flatMap((row) => (overlap.has(row) ? [] : row.content)).join('');
}

test.each([
  ['another page with some equal rows', 'abc', 'bda', 'bda'],
  ['one equal row on both sides of the break', 'abc', 'cde', 'cde'],
  ['a value that runs on over the break', 'abb', 'bbc', 'bbc'],
  ['a last page that is filled up from the one before', 'abcd', 'cdef', 'ef'],
  ['more rows, equal to earlier ones', 'ab', 'abab', 'ab'],
  ['more rows, while one has changed', 'abc', 'axcde', 'xde'],
  ['the same screen', 'ab', 'ab', ''],
  ['a heading on each page', 'Hab', 'Hcd', 'cd'],
])('after a click: %s', (_, before, rows, kept) => {
  expect(keep(toRows(before), toRows(rows), false)).toBe(kept);
});

test('after a click, equal items from other rows are kept', () => {
  const screen = (text: string): Row[] => [{ type: 'item', content: 'a', text }];
  expect(keep(screen('Order 1'), screen('Order 2'), false)).toBe('a');
});

test.each([
  ['equal rows in other places', toRows('aaaa', 0), toRows('aaaa', 3), 'aaa'],
  ['rows that repeat in a cycle', toRows('abab', 0), toRows('abab', 2), 'ab'],
  ['a list that has shifted', toRows('abcd', 0), toRows('cdef', 1), 'ef'],
  ['rows in any order, with no places', toRows('abcd'), toRows('efdc'), 'ef'],
  ['equal rows with no places', toRows('abac'), toRows('acab'), 'ab'],
])('after a scroll: %s', (_, before, rows, kept) => {
  expect(keep(before, rows, true)).toBe(kept);
});
