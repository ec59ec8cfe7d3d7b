import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseCommonHtml, parseHtml } from '../../src/html/parse.js';
import { parseWithParse5 } from '../../src/html/standard-parser.js';
import { FULL, SEED } from '../support/size.js';
import { outline, referenceOutline } from './reference.js';
import { tagSoup } from './tag-soup.js';

test.each([
  '<div><table><tr><td>a</div></td><td>b</td></tr></table></div>',
  '<h1>T</h2><p>body',
  '<span><div>12</span>.50</div>',
  '<p><b>one<p>two',
  '<!-- x --!><a>',
  '<table>before<tr><td>a</table>',
  '<p>quirks<table></table>',
  '<!doctype html><p>no quirks<table></table>',
  '<b id=x><b><b><b><b>a</b></b></b></b>b',
  '<script><!-- write("<script></script>") --></script>a',
  '<html a=1><body b=1><html a=2 c=2><body b=2 d=2>',
  '<pre>\n\na</pre><textarea>&#10;b</textarea>',
  '<p>a\0b<svg>c\0d',
  '<table><td><object><b></td></table>a',
  '',
])("%j gives parse5's tree", (html) => {
  expect(outline(parseHtml(html))).toEqual(referenceOutline(html));
});

test("generated tag soup gives parse5's tree on both paths, and both are well used", () => {
  const pages = fc.sample(tagSoup, { seed: SEED, numRuns: FULL ? 100_000 : 5000 });
  let fast = 0;
  for (const html of pages) {
    const expected = referenceOutline(html).join('\n');
    const common = parseCommonHtml(html);
    if (common) fast++;
    for (const tree of [common ?? parseHtml(html), parseWithParse5(html)]) {
      expect(outline(tree).join('\n'), JSON.stringify(html)).toBe(expected);
    }
  }
  expect(fast / pages.length).toBeGreaterThan(0.4);
  expect(fast / pages.length).toBeLessThan(0.9);
}, 600_000);

test.each([
  '<ul><li>a<li><p>b</ul><dl><dt>a<dd>b</dl></div></p></span>',
  '<table><form><input type=hidden><col><tr><td><b>a<td>b</form></table>',
  '<head><noscript><img src=pixel></noscript><template><p>a</template></head>',
  '<svg viewBox="0 0 1 1"><title>a</title><path/></svg><select><option>a<option>b</select>',
  '<body></body></html><!-- cached --><script>late()</script>',
])('%j, which is common, needs no second parse', (html) => {
  expect(parseCommonHtml(html)).toBeDefined();
});

const numbered = (count: number, write: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => write(index)).join('');
const MISNESTED = '<b><p></b></p>';

test.each([
  ['nesting', '<div>'.repeat(30_001), /limit of 30000 nested elements/],
  ['nesting after a misnested tag', MISNESTED + '<span>'.repeat(30_001), /too much work/],
  ['stray end tags under deep nesting', '<span>'.repeat(20_000) + '</x>'.repeat(100_000), /too much work/],
  ['attributes', `${MISNESTED}<a ${numbered(100_000, (index) => `a${index} `)}>`, /too much work/],
  ['reopened elements', `<p>${numbered(500, (index) => `<b id=${index}>`)}${'<p>a'.repeat(50_000)}`, /too much work/],
  ['different formatting elements', numbered(15_000, (index) => `<b id=${index}>`), /too much work/],
  ['open templates', MISNESTED + '<template>'.repeat(10_000), /too much work/],
])('a page with too much of this is refused: %s', (_, html, message) => {
  expect(() => parseHtml(html)).toThrow(message);
});

test.each([
  ['moved out of a table', `<table>${'<br>a'.repeat(100_000)}`],
  ['moved into a formatting element', `<b><p>${'<br>a'.repeat(100_000)}</b>`],
])('200,000 nodes can be %s', (_, html) => {
  const sizes = (node) => [node.children?.length ?? 0, ...(node.children ?? []).flatMap(sizes)];
  expect(sizes(parseHtml(html)).some((size) => size >= 200_000)).toBe(true);
});
