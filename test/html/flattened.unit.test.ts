import { load } from 'cheerio/slim';
import { expect, test } from 'vitest';
import { FLATTENED_MARK } from '../../src/html/flattened.js';
import { parseHtml } from '../../src/html/parse.js';

test.each([
  '<p><iframe><div>a</div><p>b</p></iframe>c</p>',
  '<table><x-rows><tr><td>a</td></tr></x-rows></table>',
  '<a href="1"><x-card><a href="2">a</a></x-card></a>',
  '<form><x-card><form><input></form></x-card></form>',
  '<select><x-group><option>a</option></x-group></select>',
])('a flattened page keeps the nesting of %s', (body) => {
  const bodyOf = (html: string) => {
    const $ = load(parseHtml(html));
    return { html: $('body').html(), elements: $('body *').length };
  };
  const literal = { html: body, elements: body.match(/<\w/g).length };
  const html = `<html><body>${body}</body></html>`;
  expect(bodyOf(FLATTENED_MARK + html)).toEqual(literal);
  expect(bodyOf(html)).not.toEqual(literal);
});

test('a page that only claims to be flattened is still bound in depth', () => {
  expect(() => parseHtml(FLATTENED_MARK + '<i>'.repeat(30_001))).toThrow('nested elements');
});
