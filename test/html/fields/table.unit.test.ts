import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { selectIn } from '../../../src/html/fields/search.js';
import { readTable } from '../../../src/html/fields/table.js';
import { parseHtml } from '../../../src/html/parse.js';
import { SEED } from '../../support/size.js';

const read = (html: string, selector = 'table') => readTable(selectIn(selector, parseHtml(html)));
const HEAD = '<tr><th>Lamp<th>Price';
const ARC = { Lamp: 'Arc', Price: '5' };
const BELL = { Lamp: 'Bell', Price: '7' };

describe('a table', () => {
  test.each([
    ['a head', `<thead><tr><td>Lamp<td>Price<tbody><tr><td>Arc<td>5`, [ARC]],
    ['bold headers', '<tr><td><b>Lamp</b><td><b>Price</b><tr><td>Arc<td>5', [ARC]],
    ['no headers', '<tr><td>Arc<td>5', [{ 'column 1': 'Arc', 'column 2': '5' }]],
    ['a title above its headers', `<tr><th colspan=2>Stock${HEAD}<tr><td>Arc<td>5`, [ARC]],
    ['repeated headers', `${HEAD}<tr><td>Arc<td>5${HEAD}<tr><td>Bell<td>7`, [ARC, BELL]],
    ['headers for its rows', `${HEAD}<tr><th>Arc<td>5`, [ARC]],
    ['sort arrows', '<tr><th><button>Lamp ▲</button><th>Price<tr><td>Arc<td>5', [ARC]],
    ['hidden and blank rows', `${HEAD}<tr hidden><td>Old<td>1<tr><td> <td><tr><td>Arc<td>5`, [ARC]],
    ['empty and missing cells', `${HEAD}<tr><td>Arc<td>&nbsp;<tr><td>Arc`, Array(2).fill({ ...ARC, Price: null })],
    ['icons and inputs', `${HEAD}<tr><td><img alt=Arc><td><input value=5>`, [ARC]],
    ['its foot first', `<thead>${HEAD}<tfoot><tr><td>Bell<td>7<tbody><tr><td>Arc<td>5`, [ARC, BELL]],
    ['a table in a cell', `${HEAD}<tr><td>Arc<td><table><tr><td>5</table>`, [ARC]],
    ['two columns of one name', '<tr><th>Size<th>Size<tr><td>1<td>2', [{ Size: '1', 'Size 2': '2' }]],
    ['a row span', `${HEAD}<tr><td>Arc<td rowspan=2>5<tr><td>Bell`, [ARC, { ...BELL, Price: '5' }]],
    ['a span past its group', `${HEAD}<tr><td rowspan=9>Arc<td>5<tbody><tr><td>Bell<td>7`, [ARC, BELL]],
    ['a span past its last column', `${HEAD}<tr><td>Arc<td colspan=99>5`, [ARC]],
    [
      'two rows of headers',
      '<tr><th rowspan=2>Lamp<th colspan=2>Price<tr><th>net<th>gross<tr><td>Arc<td>5<td>6',
      [{ Lamp: 'Arc', 'Price net': '5', 'Price gross': '6' }],
    ],
    ['a header named __proto__', '<tr><th>__proto__<tr><td>1', [{ ['__proto__']: '1' }]],
  ])('with %s', (_, html, rows) => expect(read(`<table>${html}</table>`)).toEqual(rows));

  test('is found from its wrapper or its body, and takes the header that stands apart', () => {
    expect(read(`<div><table>${HEAD}</table><table><tr><td>Arc<td>5</table></div>`, 'div')).toEqual([ARC]);
    expect(read(`<table><thead>${HEAD}<tbody><tr><td>Arc<td>5</table>`, 'tbody')).toEqual([ARC]);
    expect(read('<p>No table</p>', 'p')).toEqual([]);
  });

  test('whose spans make too many cells is refused', () => {
    const html = `<table><tr>${'<td colspan=1000 rowspan=0>x'.repeat(20)}${'<tr>'.repeat(100)}</table>`;
    expect(() => read(html)).toThrow(/more than 1000000 cells/);
  });

  test('gives the same rows when equal cells of a column are merged', () => {
    const row = fc.array(fc.constantFrom('x', 'y'), { minLength: 3, maxLength: 3 });
    const property = fc.property(fc.array(row, { minLength: 1, maxLength: 6 }), (rows) => {
      const merged = rows.map((cells, y) =>
        cells.map((text, x) => {
          const span = [...rows.slice(y), []].findIndex((below) => below[x] !== text);
          return rows[y - 1]?.[x] === text ? '' : `<td rowspan=${span}>${text}`;
        }),
      );
      const html = `<table><tr><th>a<th>b<th>c${merged.map((cells) => `<tr>${cells.join('')}`).join('')}</table>`;
      expect(read(html)).toEqual(rows.map(([a, b, c]) => ({ a, b, c })));
    });
    fc.assert(property, { seed: SEED });
  });
});

describe('an ARIA grid', () => {
  const cell = (text: string, more = '', role = 'gridcell'): string => `<div role=${role} ${more}>${text}</div>`;
  const row = (cells: string, more = ''): string => `<div role=row ${more}>${cells}</div>`;
  const header = cell('Lamp', '', 'columnheader') + cell('Price', '', 'columnheader');
  const readGrid = (html: string) => read(`<main><div role=grid>${html}</div></main>`, 'main');

  test('has its spans filled in', () => {
    const rows = row(cell('Arc') + cell('5', 'aria-rowspan=2')) + row(cell('Bell'));
    expect(readGrid(`${row(header)}<div role=rowgroup>${rows}</div>`)).toEqual([ARC, { ...BELL, Price: '5' }]);
  });

  test('has its pinned columns joined, and its rows put in order', () => {
    const part = (y: number, x: number, text: string): string =>
      row(cell(text, `aria-colindex=${x}`), `aria-rowindex=${y}`);
    const parts = part(3, 2, '7') + part(2, 2, '5') + part(3, 1, 'Bell') + part(2, 1, 'Arc');
    expect(readGrid(row(header, 'aria-rowindex=1') + parts)).toEqual([ARC, BELL]);
  });

  test('may only wrap a table', () => {
    expect(readGrid(`<table>${HEAD}<tr><td>Arc<td>5</table>`)).toEqual([ARC]);
  });
});
