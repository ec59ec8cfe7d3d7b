import { expect, expectTypeOf, test } from 'vitest';
import type { Field } from '../../../src/html/fields/field.js';
import { readField, readFields } from '../../../src/html/fields/read.js';
import { selectIn } from '../../../src/html/fields/search.js';
import { parseHtml } from '../../../src/html/parse.js';

const page = (html: string, locale?: string) => ({ root: parseHtml(html), url: 'https://shop.example/a/b', locale });

test.each<[string, Field, unknown]>([
  ['<h1> A <script>x</script><div>lamp</div></h1><h1>B</h1>', 'h1', 'A lamp'],
  ['<p> </p><p>7</p>', { css: 'p', as: 'number' }, null],
  ['<p>a</p><p>b</p>', 'p:last', 'b'],
  ['<p>2 colours</p><p>7 left</p>', { css: 'p', match: /(\d+) left/g, as: 'number' }, 7],
  ['<p>a</p><p></p><p>b</p>', { css: 'p', all: true }, ['a', 'b']],
  ['<html lang="de"><p>1.234</p>', { css: 'p', as: 'number' }, 1234],
  ['<html lang="de"><p content="1.234">x</p>', { css: 'p', as: 'number' }, 1.234],
  ['<html lang="{{lang}}"><p>1,234</p>', { css: 'p', as: 'number' }, 1234],
  ['<p>$19<sup>99</sup></p>', { css: 'p', as: 'number' }, 19.99],
  ['<p>12 m<sup>2</sup></p>', { css: 'p', as: 'number' }, 12],
  ['<p><del>$20</del> <ins>$15</ins></p>', { css: 'p', as: 'number' }, 15],
  ['<p><del>$20</del> <ins>$15</ins></p>', { css: 'del', as: 'number' }, 20],
  ['<p><time datetime="2024-03-04">today</time></p>', { css: 'p', as: 'date' }, '2024-03-04'],
  ['<h2><a href="../c d">x</a></h2>', { css: 'h2', as: 'url' }, 'https://shop.example/c%20d'],
  ['<a href="">x</a>', { css: 'a', attr: 'href', as: 'url' }, null],
  ['<a href="javascript:go()">x</a>', { css: 'a', as: 'url' }, null],
  ['<p>é <b>&lt;</b></p>', { css: 'p', as: 'html' }, 'é <b>&lt;</b>'],
  ['<meta name="a" content="b">', 'meta', 'b'],
  ['<p>Tags: <a href="/x">x</a>, <a>y</a></p>', { after: 'Tags', all: true }, ['x', 'y']],
  ['<dl><dt>By<dd>A<dd>B<dt>On<dd>C</dl>', { after: 'By', all: true }, ['A', 'B']],
  ['<a href="/n">n</a><p>By: Dr <a href="/x">x</a></p>', { after: 'By', css: 'a', attr: 'href' }, '/x'],
  ['<p>Size: S</p><p class="b">Size: L</p>', { after: 'Size', css: '.b' }, 'L'],
])('%s read as %j is %j', (html, field, value) => expect(readField(page(html), field)).toEqual(value));

test.each([
  '<dl><dt>Net size</dt><dd>12 cm</dd><dt>Colour</dt><dd>red</dd></dl>',
  '<table><tr><th>NET SIZE<td>12 cm<td>Colour<td>red</table>',
  '<table><tr><td>Net size<td>:<td>12 cm</table>',
  '<table><thead><tr><th>Colour<th>Net size<tbody><tr><td>red<td>12 cm</table>',
  '<p><b>Net size:</b> 12 <i>cm</i><br>more</p>',
  '<p><b>Net size</b>: 12 cm <b>Colour</b>: red</p>',
  '<p>Colour: red | Net&nbsp;size: 12 cm | Weight: 3 kg</p>',
  '<li><span>Net <!-- -->size &rlm; : &lrm;</span> <span>12 cm</span></li>',
  '<nav><a>Net size</a><a>Other</a></nav><div><div><span>Net size</span></div><div>12 cm</div></div>',
  '<p>Net sizes: many</p><script>"Net size: 1"</script><p>Net size 12 cm</p>',
])('the value after a label is found in %s', (html) => {
  expect(readField(page(html), { after: 'Net size:' })).toBe('12 cm');
});

test.each([
  '<dl><dt>Size</dt><dd></dd><dt>Colour</dt><dd>red</dd></dl>',
  '<table><tr><th>Size<td><tr><th>Colour<td>red</table>',
  '<p><b>Size:</b><br><b>Colour:</b> red</p>',
  '<p>Size:</p><p>Colour: red</p>',
  '<ul><li>Size:<li>red</ul>',
  '<div><div><span>Size</span><span></span></div><div><span>Colour</span><span>red</span></div></div>',
  '<div><span>Size</span><span></span><span>Colour</span><span>red</span></div>',
  '<p>Size guide: none</p>',
])('a blank value is not taken from its neighbour in %s', (html) => {
  expect(readField(page(html), { after: 'Size' })).toBeNull();
});

test('a row gives only what is in it', () => {
  const list = page('<ul><li id="a"><b>A</b></li><li><b>B</b><i>Size: 2</i></li></ul>');
  const fields = { id: { attr: 'id' }, name: '> b', note: 'i', outside: 'ul b', size: { after: 'Size' } };
  const [row] = selectIn('li', list.root);
  expect(readFields(list, fields, row)).toEqual({ id: 'a', name: 'A', note: null, outside: null, size: null });
});

test('the result is typed from the fields, and the locale goes before lang', () => {
  const item = readFields(page('<html lang="en"><p>1.234</p>', 'de'), {
    text: 'p',
    one: { css: 'p', as: 'number', required: true },
    list: { css: 'p', as: 'number', all: true },
  });
  expectTypeOf(item).toEqualTypeOf<{ text: string | null; one: number; list: number[] }>();
  expect(item).toEqual({ text: '1.234', one: 1234, list: [1234] });
});

test('a required field that is missing is named', () => {
  expect(() => readFields(page('<p>'), { isbn: { css: 'p', required: true } })).toThrow(/required field "isbn"/);
});
