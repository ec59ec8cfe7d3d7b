import { load } from 'cheerio';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { pageDom } from '../../src/spider/page-dom.js';
import { createResponse } from '../../src/spider/response.js';
import { SEED } from '../support/size.js';

const ours = (html) => pageDom(createResponse({ url: 'http://a.test/', status: 200, headers: {} }, html)).$;
const outline = ($) => ({
  elements: $('body *')
    .toArray()
    .map(({ parent, name, attribs }) => `${parent.name}>${name}${JSON.stringify({ ...attribs })}`.toLowerCase()),
  text: $('body').text().replace(/\s+/g, ''),
});
const inBody = (html) => `<!DOCTYPE html><html><head><title>t</title></head><body>${html}</body></html>`;

test.each([
  '<A HREF=/a?b=1&copy=2 Title = \'x "y"\' hidden data-x="a>b" href="second">&amp; &copy &#x41; &nope;</A >',
  '<p>one<p>two<div>three</div></p><br/></br><img src="x"/><div/>inside',
  '<ul><li>a<li><p>b<li>c</ul><dl><dt>a<dd>b<dt>c</dl><select><option>a<optgroup><option>b<optgroup></select>',
  '<table><tr><td>a<td><p>b<tr><th>c<td>d<tfoot><tr><td>e</table>',
  '<script>if (a < b && "</div>") x = "<p>&amp;"</SCRIPT ><style>a>b{}</style><textarea><b>&lt;</textarea>after',
  '<!-- <b>no</b> --><!--><?php x ?><![CDATA[ y ]]></>a < b <3 </ c><i>z</i></span>',
  '<svg><path d="M0"/><title>a</title><g><![CDATA[<b>]]></g><foreignObject><p>in</p></foreignObject></svg><b>out</b>',
  `<x-é é=1 ${'long'.repeat(20)}=2 ==3 a/b>c</x-é><td-x constructor=1>d</td-x>`,
  '<a href="1">one<a href="2">two</a><b class="cut',
])('%s is read as a standard parser reads it', (html) => {
  expect(outline(ours(inBody(html)))).toEqual(outline(load(inBody(html))));
});

test('a page of thousands of different names is read whole', () => {
  const names = Array.from({ length: 3000 }, (_, index) => `x-${((index + 1) * 2654435761).toString(36)}`);
  const html = inBody(names.map((name) => `<${name} ${name}=1><b>${name}</b></${name}>`).join(''));
  expect(outline(ours(html))).toEqual(outline(load(html)));
});

test('any run of markup is read to its end, and selections agree with cheerio', () => {
  const bits = [
    '<',
    '>',
    '</',
    '/>',
    '"',
    "'",
    '=',
    ' ',
    '<a',
    '<p',
    '<script',
    '<svg',
    '<!--',
    '-->',
    '&',
    'b',
    'class',
    '</a>',
  ];
  const property = fc.property(fc.array(fc.constantFrom(...bits), { maxLength: 30 }), (parts) => {
    const $ = ours(parts.join(''));
    for (const selector of ['a', 'p > a, svg', 'svg, a', 'p a', 'p>a.b', 'A', 'a *', '[class]']) {
      expect($(selector).toArray()).toEqual($.root().find(selector).toArray());
    }
  });
  fc.assert(property, { seed: SEED, numRuns: 500 });
});

test("selections follow a handler's changes, and keep cheerio's own selectors", () => {
  const $ = ours('<ul class="x"><li>a</li><li>b</li></ul>');
  expect([$('.x li').length, $('li:first').text(), $('li:contains("b")').index(), $('<b>new</b>').text()]).toEqual([
    2,
    'a',
    1,
    'new',
  ]);
  $('ul').removeClass('x').append('<li>c</li>');
  $('li').first().remove();
  expect([$('.x li').length, $('ul li').text()]).toEqual([0, 'bc']);
});
