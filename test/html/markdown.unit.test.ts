import { expect, test } from 'vitest';
import { toMarkdown } from '../../src/html/content/markdown.js';
import { parseHtml } from '../../src/html/parse.js';

const convert = (html: string) => toMarkdown([parseHtml(html)], 'https://docs.example/guide/start');

test.each([
  [
    'a link that would read as a definition',
    '<a href=/a><code>]:b</code></a>',
    '<a href="https://docs.example/a">`]:b`</a>',
  ],
  ['a marker after a space that is trimmed', '<ul><li>&nbsp;&gt;a<li>1.&nbsp;</ul>', '- \\>a\n- 1\\.'],
  ['headings, with no permalinks', '<h1>A <em>b</em><a href="#a">¶</a></h1><h3>c<br>d</h3>', '# A *b*\n\n### c d'],
  ['nested and numbered lists', '<ol start="3"><li>a<ul><li>b</ul><li>c</ol>', '3. a\n   - b\n4. c'],
  [
    'a sloppy list',
    '<ol><div><li>a</li></div><ul><li>b</ul><li value=10><p>c<pre>d\n\ne</pre></ol>',
    '1. a\n   - b\n10. c\n\n    ```\n    d\n\n    e\n    ```',
  ],
  [
    'formulas',
    `<math><msup><mi>x</mi><mn>2</mn></msup><mo>+</mo><mfrac><mn>1</mn><mn>2</mn></mfrac></math>, <script type="math/tex">a_1<b</script>,
     <math><semantics><mi>π</mi><annotation encoding="application/x-tex">\\pi</annotation></semantics></math>`,
    '$x^{2}+\\frac{1}{2}$, $a_1< b$, $\\pi$',
  ],
  [
    'lines that are numbered in other ways',
    '<pre><span class="code-line line-number">42\n</span><span style="user-select:none">2</span>x<span hidden>y</span></pre>',
    '```\n42\nx\n```',
  ],
  [
    'words that only look apart',
    'use<code> a </code>now <kbd>Ctrl</kbd><kbd>C</kbd> <label>C</label><label>Go</label> Wow!<a href="/law#s5">§</a>',
    'use `a` now `Ctrl` `C` C Go Wow\\![§](https://docs.example/law#s5)',
  ],
  [
    'a tick in a cell',
    '<table><tr><th>a<th>b<tr><td>1<td><svg aria-label="Yes"></svg></table>',
    '| a | b |\n| --- | --- |\n| 1 | Yes |',
  ],
  [
    'absolute links and images',
    '<a href="../a b(1)">x</a> <img alt="y" src="data:," data-src="/y.png"> <a href="javascript:go()">z</a>',
    '[x](https://docs.example/a%20b\\(1\\)) ![y](https://docs.example/y.png) z',
  ],
  [
    'a link around blocks',
    '<a href="/p"><h2>Lamp</h2><p>Cheap</p></a>',
    '## [Lamp](https://docs.example/p)\n\n[Cheap](https://docs.example/p)',
  ],
  ['a link in code', '<code><a href="#f">f_*</a>()</code>', '[`f_*()`](https://docs.example/guide/start#f)'],
  [
    'highlighted code with no <code>',
    '<div class="highlight-python"><div><pre><span class="linenos">1</span><span>if</span> a &lt; b:\n    ```</pre></div></div>',
    '````python\nif a < b:\n    ```\n````',
  ],
  [
    'code with an element for each line',
    '<pre class="language-js"><code><div>a<br></div><div><br></div><div>  b</div><div>c</div></code><button>Copy</button></pre>',
    '```js\na\n\n  b\nc\n```',
  ],
  [
    'a table with spans, pipes and paragraphs',
    '<table><caption>T</caption><tr><th colspan=2>a<th>b<tr><td rowspan=2>x|y<td><p>1<p>2<td><tr><td>3<td>4</table>',
    'T\n\n| a |  | b |\n| --- | --- | --- |\n| x\\|y | 1<br>2 |  |\n| x\\|y | 3 | 4 |',
  ],
  ['a table with no header', '<table><tr><th>Size<td>9</table>', '|  |  |\n| --- | --- |\n| Size | 9 |'],
  ['a table that only arranges', '<table><tr><td><h2>Menu</h2><td><p>Text</table>', '## Menu\n\nText'],
  ['what changes a number', '<s>$20</s> $10<sup>99</sup>', '~~$20~~ $10<sup>99</sup>'],
  [
    'text that looks like markup',
    '<p>1) &lt;img src=x&gt; &amp;amp; *a* [b](c) snake_case, 1 &lt; 2</p>',
    '1\\) \\<img src=x> \\&amp; \\*a\\* \\[b\\](c) snake_case, 1 < 2',
  ],
  [
    'only what a reader can see',
    `<title>t</title><script>s</script><style>c</style><p hidden>h<p style="display: none">n</p>
     <div aria-hidden="true">page<span aria-hidden="true">icon</span></div><div role="tabpanel" hidden>tab</div>`,
    'page\n\ntab',
  ],
  [
    'images that load late',
    `<img alt="a" data-original="/a.jpg"> <img alt="b" src="/blank.gif" data-lazy-src="/b.jpg"><noscript><img src="/b.jpg"></noscript>
     <img alt="c" src="data:," data-srcset="/c.jpg 800w, /d.jpg 1600w">`,
    '![a](https://docs.example/a.jpg) ![b](https://docs.example/b.jpg) ![c](https://docs.example/c.jpg)',
  ],
  [
    'emphasis whose asterisks would be shown',
    '<p><b>Open<br></b><b>Daily</b><p><b>Del</b><b>ivery</b><p><b>Weight:</b>2 kg<p><b>Size:</b> <i><b>9</b></i>',
    '**Open**  \n**Daily**\n\n**Delivery**\n\n<strong>Weight:</strong>2 kg\n\n**Size:** ***9***',
  ],
  [
    'folded answers, but no closed menu',
    `<h3><button aria-expanded="false" aria-controls="a">Returns?</button></h3><div id="a" hidden>Thirty days.</div>
     <button aria-expanded="false" aria-controls="m">More</button><div id="m" role="menu" hidden>Log out</div>`,
    '### Returns?\n\nThirty days.\n\nMore',
  ],
])('%s', (_, html, markdown) => {
  expect(convert(html)).toBe(markdown);
});

test('a page past a limit is refused', () => {
  expect(() => convert('<div>'.repeat(600))).toThrow(/nests more than 512/);
  expect(() => convert(`<table>${'<tr><td colspan=1000 rowspan=0>a<td>b'.repeat(2000)}`)).toThrow(
    /more than 1000000 cells/,
  );
});
